#include "rectiflow/report.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <array>

#include "rectiflow/evaluation.hpp"
#include "report/html.hpp"
#include "report/pictures.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace rectiflow::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::Not;

std::vector<nlohmann::json> embedded_json(const std::string& page) {
  const std::string opening = R"(<script type="application/json">)";
  std::vector<nlohmann::json> found;
  for (std::size_t at = page.find(opening); at != std::string::npos; at = page.find(opening, at)) {
    at += opening.size();
    found.push_back(nlohmann::json::parse(page.substr(at, page.find('<', at) - at)));
  }
  return found;
}

Flow quick_fit(const Data& data, FitOptions options = {}, const Inputs& inputs = {}) {
  options.steps = 20;
  options.threads = 1;
  options.width = 16;
  options.depth = 2;
  return fit(data, options, inputs);
}

class Report : public Scratch {
 protected:
  std::string page_of(const Flow& flow, const Data& data, const Inputs& inputs = {}) {
    write_report(flow, data, path("report.html"), {.threads = 1}, inputs);
    return read("report.html");
  }

  /// Every section is there, and the exact field or the reason for its absence.
  void expect_page(const Flow& flow, const char* about_field, const Inputs& inputs = {}) {
    const std::string page = page_of(flow, moons, inputs);
    EXPECT_THAT(page, AllOf(HasSubstr(about_field), HasSubstr("</dl>"), Not(HasSubstr("null,"))));
    EXPECT_GE(embedded_json(page).size(), 8);
  }

  const Data moons = read_data("builtin:moons:200");
};

TEST_F(Report, ShowsTheFiguresOfEvalAndNeedsNoOtherFile) {
  const Flow flow = quick_fit(moons);
  const std::string page = page_of(flow, moons);
  for (const Figure& figure : evaluate(flow, moons, {.threads = 1}).figures) {
    EXPECT_THAT(page, HasSubstr(fmt::format("<td>{}</td><td>{:.4g}</td>", figure.name, figure.value)));
  }
  for (const char* reference : {"src=", "href=", "url(", "://"}) EXPECT_EQ(page.find(reference), std::string::npos);
  EXPECT_THAT(files(), ElementsAre("report.html"));
}

TEST_F(Report, StaysUnderTwoMegabytesOnLargeDataThatFillsThePicture) {
  const Data board = read_data("builtin:checkerboard:200000");
  EXPECT_LT(page_of(quick_fit(board), board).size(), 2'000'000);
}

TEST_F(Report, UsersTextStaysText) {
  const std::string name = R"(</script><b id="x">'&)";
  const Data data = make_data(moons.values.to_matrix(), {name, "caf\xe9"}, "<i>.csv");
  Inputs inputs{.labels = Labels{{"<u>", "b"}, std::vector<std::size_t>(200)}};
  const std::string page = page_of(quick_fit(data, {}, inputs), data, inputs);
  for (const char* markup : {"<b ", "<i>", "<u>"}) EXPECT_EQ(page.find(markup), std::string::npos) << markup;
  EXPECT_EQ(embedded_json(page).at(0)["x"]["label"], name);
  EXPECT_EQ(report::escaped("<a b=\"c\">'&"), "&#60;a b=&#34;c&#34;&#62;&#39;&#38;");
}

TEST_F(Report, LongTextIsCutBetweenCharacters) {
  std::string text = "a";
  for (int i = 0; i < 1000; ++i) text += "é";
  EXPECT_EQ(report::escaped(text), text.substr(0, 599) + "…");
}

TEST_F(Report, GaussianStartsWithIndependentPairsHaveAnExactSide) {
  expect_page(quick_fit(moons, {.path = {.kind = PathKind::two_sided, .sigma = 0.5}}), "The exact side");
  expect_page(quick_fit(moons, {.path = {.kind = PathKind::one_sided, .start_mean = 0.5}}), "The exact side");
  expect_page(quick_fit(moons, {.objective = Objective::meanflow}), "jumps");
  expect_page(quick_fit(moons, {.given = {"x"}}), "The exact side");
}

TEST_F(Report, OtherModelsSayWhyTheyHaveNone) {
  const Inputs source{.source = read_data("builtin:normal:200")};
  expect_page(quick_fit(moons, {.coupling = Coupling::ot}), "chosen by optimal transport");
  expect_page(quick_fit(moons, {.coupling = Coupling::paired}, source), "rows of a source", source);
  expect_page(quick_fit(moons, {.path = {.kind = PathKind::bridge, .sigma = 0.5}}, source), "rows of a source", source);
  expect_page(reflow(quick_fit(moons), {.steps = 20, .threads = 1, .pairs = 256}), "drawn by its teacher");
  const OwnParts own{.path = conditional_path({})};
  quick_fit(moons, {.own_path = own.path}).save(path("own.safetensors"));
  expect_page(Flow::load(path("own.safetensors"), own), "a path of your own");
}

TEST_F(Report, APictureHasRealRowsOnTheLeftAndGeneratedOnesOnTheRight) {
  write_report(quick_fit(moons), moons, path("moons.png"));
  const Dense<Colour> pixels = decode_png(read("moons.png"));
  std::array<int, 2> bluish{};
  std::array<int, 2> reddish{};
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    const int blue_over_red = static_cast<int>(pixels.flat()[i] & 0xff) - static_cast<int>(pixels.flat()[i] >> 16);
    const std::size_t half = 2 * (i % pixels.cols()) / pixels.cols();
    bluish[half] += blue_over_red > 40 ? 1 : 0;
    reddish[half] += blue_over_red < -40 ? 1 : 0;
  }
  EXPECT_THAT(bluish, ElementsAre(::testing::Gt(1000), 0));
  EXPECT_THAT(reddish, ElementsAre(0, ::testing::Gt(1000)));
}

TEST_F(Report, AFailureLeavesTheEarlierFile) {
  const Flow flow = quick_fit(moons);
  const std::string earlier = write("report.html", "earlier");
  const Inputs stopping{.monitor = {.should_stop = [] { return true; }}};
  EXPECT_THROW(write_report(flow, moons, earlier, {}, stopping), Interrupted);
  EXPECT_THAT(message_of([&] { write_report(flow, moons, path("report.pdf")); }), HasSubstr(".html or .png"));
  EXPECT_THAT(message_of([&] { write_report(flow, moons, path("a.png"), {.probes = 4}); }), HasSubstr("--probes"));
  EXPECT_EQ(read("report.html"), "earlier");
  EXPECT_THAT(files(), ElementsAre("report.html"));
}

}  // namespace
}  // namespace rectiflow::testing
