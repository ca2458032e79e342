#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <set>

#include "core/random.hpp"
#include "model/fitting/balance.hpp"
#include "rectiflow/evaluation.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace rectiflow::testing {
namespace {

using ::testing::Contains;
using ::testing::Each;
using ::testing::MatchesRegex;
using ::testing::Not;
using Cells = std::vector<std::string>;

enum PatientColumn : std::size_t { kEmail, kRegion, kZip, kHeight, kWeight, kCost, kSeen, kSmokes };

/// A fifth live in the north, where people are 20 taller and the zip code differs. Weight is half the height, give or
/// take 1, and is missing only for smokers. Cost is 90% zero.
std::string patients(std::size_t rows) {
  std::string text = "email,region,zip,height,weight,cost,seen,smokes\n";
  for (std::size_t i = 0; i < rows; ++i) {
    const RandomStream random = RandomStream(7).fork(i);
    const bool north = random.uniform(0) < 0.2;
    const bool smokes = random.uniform(1) < 0.4;
    const double height = (north ? 180 : 160) + 5 * random.normal(2);
    text += fmt::format("secret{}@mail.org,{},{},{:.0f},{},{:.2f},{}/03/2021,{}\n", i, north ? "north" : "=south",
                        north ? "00501" : "07030", height,
                        smokes && random.uniform(3) < 0.5 ? "NA" : fmt::format("{:.1f}", height / 2 + random.normal(4)),
                        random.uniform(5) < 0.9 ? 0 : 10 + 90 * random.uniform(6), 10 + random.below(7, 20),
                        smokes ? "yes" : "no");
  }
  return text;
}

template <class Value>
double mean_over_rows(const Matrix& rows, const Value& value) {
  double sum = 0;
  for (std::size_t i = 0; i < rows.rows(); ++i) sum += value(rows.row(i));
  return sum / rows.rows();
}

class TableModel : public Scratch {
 protected:
  [[nodiscard]] Flow train(FitOptions options, const Inputs& inputs = {}, const Destination& destination = {}) const {
    options.threads = 1;
    options.width = 64;
    options.depth = 3;
    options.batch = 256;
    return fit(data, options, inputs, destination);
  }

  [[nodiscard]] std::vector<Cells> impute(const Flow& flow, std::string_view text,
                                          std::optional<std::size_t> draws) const {
    std::vector<Cells> rows;
    flow.impute(read_data(write("gaps.csv", text), {.verbatim = true}), draws, {}, {},
                {[&](const OutputLayout& layout) { rows.push_back(layout.columns); },
                 [&](std::span<const std::string> cells) { rows.emplace_back(cells.begin(), cells.end()); }});
    return rows;
  }

  const Data data = read_data(write("patients.csv", patients(3000)));
};

TEST_F(TableModel, SamplesFollowTheJointDistributionAndEveryConditional) {
  const Flow flow = train({.steps = 900});
  const auto north = [](auto row) { return row[kRegion] == 1; };
  const Matrix rows = flow.sample(3000);
  EXPECT_NEAR(mean_over_rows(rows, north), 0.2, 0.03);
  EXPECT_GT(mean_over_rows(rows, [](auto row) { return row[kRegion] == row[kZip]; }), 0.98);
  EXPECT_NEAR(mean_over_rows(rows, [](auto row) { return row[kCost] == 0; }), 0.9, 0.03);
  EXPECT_NEAR(mean_over_rows(rows, [](auto row) { return std::isnan(row[kWeight]); }), 0.2, 0.03);
  EXPECT_LT(mean_over_rows(rows, [](auto row) { return std::isnan(row[kWeight]) && row[kSmokes] == 0; }), 0.015);
  EXPECT_LT(mean_over_rows(rows, [](auto row) { return std::abs(row[kWeight] - row[kHeight] / 2) > 4; }), 0.03);

  const Matrix northern = flow.sample(1000, {}, {.where = {"region=north"}});
  EXPECT_EQ(mean_over_rows(northern, north), 1);
  EXPECT_NEAR(mean_over_rows(northern, [](auto row) { return row[kHeight]; }), 180, 1.5);
  EXPECT_GT(mean_over_rows(flow.sample(500, {}, {.where = {"height=180"}}), north), 0.9);
  EXPECT_LT(mean_over_rows(flow.sample(500, {}, {.where = {"height=160"}}), north), 0.03);
  EXPECT_GT(mean_over_rows(flow.sample(500, {}, {.where = {"weight="}}), [](auto row) { return row[kSmokes]; }), 0.9);

  const std::vector<Cells> filled = impute(flow, "ward,weight,height,region\nA 1,,180,\n007,80.00,?,=south\n", {});
  EXPECT_THAT(filled[1], ::testing::ElementsAre("A 1", MatchesRegex("(89|90)\\.[0-9]"), "180", "north"));
  EXPECT_THAT(filled[2], ::testing::ElementsAre("007", "80.00", MatchesRegex("159|16[01]"), "=south"));

  const Evaluation evaluation = evaluate(flow, data);
  ASSERT_EQ(evaluation.columns.size(), 7);
  EXPECT_EQ(evaluation.pairs.size(), 21);
  for (const Figure& figure : evaluation.figures)
    EXPECT_NEAR(figure.value, figure.floor.value_or(NAN), figure.name == "shape" || figure.name == "trend" ? 2 : 10)
        << figure.name;
}

TEST_F(TableModel, GivesRowIWhateverTheCountAndTheThreads) {
  const Flow flow = train({.steps = 50});
  const auto heights = [&](std::size_t count, std::size_t threads) {
    const Matrix rows = flow.sample(count, {.steps = 4, .threads = threads, .precision = Precision::f32});
    std::vector<double> column(20);
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = rows(i * count / 700 + 3, kHeight);
    return std::pair{column, rows(19, kHeight)};
  };
  EXPECT_EQ(heights(700, 1), heights(700, 5));
  EXPECT_EQ(heights(700, 2).second, heights(23, 3).second);
}

TEST_F(TableModel, ARunThatIsStoppedWhileItBalancesLosesNoStep) {
  std::string text = "a,b\n";
  for (int i = 0; i < 100; ++i) text += fmt::format("{},{}\n", i % 5 == 0 ? "rare" : "usual", i % 2 == 0 ? "p" : "q");
  const Data words = read_data(write("words.csv", text));
  const FitOptions options{.steps = 1500, .batch = 4096, .width = 4, .depth = 1};
  const Destination destination{path("m.safetensors"), true};
  bool balancing = false;
  const Monitor monitor{.on_progress = [&](const Progress& now) { balancing = now.activity == "balancing"; },
                        .should_stop = [&] { return balancing; }};
  EXPECT_THAT(message_of<Interrupted>([&] { return fit(words, options, {.monitor = monitor}, destination); }),
              HasSubstr("--resume"));
  EXPECT_EQ(fit(words, options, {}, destination).history().resumed_from, 1500);
}

TEST_F(TableModel, BalancingRestoresTheSharesThatANetworkGetsWrong) {
  std::string text = "a,b\n";
  for (int i = 0; i < 100; ++i) text += fmt::format("{},{}\n", i % 5 == 0 ? "rare" : "usual", i % 2 == 0 ? "p" : "q");
  Model model = fit(read_data(write("words.csv", text)), {.steps = 1, .width = 16, .depth = 1, .lr = 1e-9}).model();
  for (const Parameter& parameter : parameters_of(model.network())) {
    if (parameter.name == "logits.bias") model.weights[parameter.offset] = 0.5;
  }
  const auto rare_share = [&] {
    return mean_over_rows(Flow(std::make_shared<Model>(model)).sample(4000), [](auto row) { return row[0]; });
  };
  EXPECT_LT(rare_share(), 0.16);
  model.history.done = 30'000;
  balance_classes(model, {});
  EXPECT_NEAR(rare_share(), 0.2, 0.02);
}

TEST_F(TableModel, OutputIsSpelledLikeTheInputAndHoldsNoIdentifier) {
  Cells notes;
  train({.steps = 2}, {.monitor = {.on_note = [&](std::string_view note) { notes.emplace_back(note); }}})
      .save(path("m"));
  EXPECT_THAT(notes, Contains(HasSubstr("\"email\" holds identifiers")));
  EXPECT_THAT(read("m"), Not(HasSubstr("secret")));

  Sampler sampler(Flow::load(path("m")), 200);
  Matrix rows(200, 8);
  sampler.draw(0, rows);
  RowWriter writer(path("out.csv"), sampler.layout(200));
  writer.write(rows);
  writer.commit();
  EXPECT_THAT(read("out.csv"),
              MatchesRegex("email,region,zip,height,weight,cost,seen,smokes\n(synthetic-[0-9]+@example.invalid,"
                           "(north|'=south),(00501|07030),1[4-9][0-9],(NA|[0-9]+\\.[0-9]),[0-9]+\\.[0-9][0-9],"
                           "[12][0-9]/03/2021,(yes|no)\n)+"));
  EXPECT_THAT(message_of([&] { return RowWriter(path("out.npy"), sampler.layout(1)); }), HasSubstr("only numbers"));
}

TEST_F(TableModel, ASampleDependsOnItsSeedAndNumberAlone) {
  const Flow flow = train({.steps = 20});
  const SampleOptions options{.steps = 4, .seed = 3, .threads = 2, .precision = Precision::f32};
  const Inputs inputs{.where = {"weight=80"}};
  const Matrix all = flow.sample(600, options, inputs);
  Matrix late(5, 8);
  Sampler(flow, 5, options, inputs).draw(590, late);
  EXPECT_EQ(late, Matrix(all.slice(590, 5)));
  EXPECT_NE(flow.sample(5, {.steps = 4}, inputs), Matrix(all.slice(0, 5)));
}

TEST_F(TableModel, AnInterruptedRunResumesToTheSameBytes) {
  static_cast<void>(train({.steps = 40}, {}, {path("whole")}));
  std::size_t polls = 0;
  EXPECT_THROW(static_cast<void>(
                   train({.steps = 40}, {.monitor = {.should_stop = [&] { return ++polls > 20; }}}, {path("broken")})),
               Interrupted);
  EXPECT_GT(train({.steps = 40}, {}, {path("broken"), true}).history().resumed_from, 0);
  EXPECT_EQ(read("whole"), read("broken"));
}

TEST_F(TableModel, GivenColumnsAreRequiredAndComeBackAsGiven) {
  const Flow flow = train({.steps = 2, .given = {"region", "height"}});
  EXPECT_THAT(message_of([&] { return flow.sample(1, {}, {.where = {"region=north"}}); }), HasSubstr("\"height\""));
  const Matrix rows =
      flow.sample(3, {}, {.given = read_data(write("g.csv", "height,region\n150,north\n171,=south\n"))});
  EXPECT_EQ((std::vector{rows(0, kHeight), rows(1, kHeight), rows(2, kHeight), rows(0, kRegion), rows(1, kRegion)}),
            (std::vector<double>{150, 171, 150, 1, 0}));
}

TEST_F(TableModel, SeveralDrawsDifferAndLeaveNoGap) {
  const std::vector<Cells> rows = impute(train({.steps = 2}), "weight,zip\n,00501\n", 20);
  ASSERT_EQ(rows.size(), 21);
  EXPECT_EQ(rows[0], (Cells{"draw", "weight", "zip"}));
  std::set<std::string> weights;
  for (std::size_t k = 1; k < rows.size(); ++k) weights.insert(rows[k][1]);
  EXPECT_GT(weights.size(), 10);
  EXPECT_THAT(weights, Each(MatchesRegex("[0-9]+\\.[0-9]")));
}

TEST_F(TableModel, WhatDoesNotApplyIsRefusedWithTheReason) {
  const Flow flow = train({.steps = 2});
  EXPECT_THAT(message_of([&] { return flow.log_prob(data); }), HasSubstr("--as points"));
  EXPECT_THAT(message_of([&] { return flow.transport(data); }), HasSubstr("--as points"));
  EXPECT_THAT(message_of([&] { return reflow(flow); }), HasSubstr("reflow needs a model of points"));
  EXPECT_THAT(message_of([&] { return flow.sample(1, {.solver = Method::dopri5}); }), HasSubstr("fixed steps"));
  const auto where = [&](const char* clause) {
    return message_of([&] { return flow.sample(1, {}, {.where = {clause}}); });
  };
  EXPECT_THAT(where("region=east"), HasSubstr("one of: \"=south\", \"north\""));
  EXPECT_THAT(where("height=170.5"), HasSubstr("no such value"));
  EXPECT_THAT(where("height="), HasSubstr("no such value"));
  EXPECT_THAT(where("email=a"), HasSubstr("not learnt"));
  EXPECT_THAT(where("age=3"), HasSubstr("no column \"age\""));
  EXPECT_THAT(message_of([&] { return train({.coupling = Coupling::ot}); }),
              AllOf(HasSubstr("line 2, column \"email\""), HasSubstr("leave out --coupling")));
  EXPECT_THAT(message_of([&] { return train({.objective = Objective::meanflow, .as = Modelling::table}); }),
              HasSubstr("--objective is for points"));
  EXPECT_THAT(message_of([&] { return fit(read_data(write("few.csv", patients(9)))); }), HasSubstr("too few"));
}

TEST_F(TableModel, NumbersWithTiesAreATableUnlessAnOptionNeedsPoints) {
  std::string text = "x,y\n";
  for (int i = 0; i < 100; ++i) text += fmt::format("{},{}\n", i % 4, std::sin(i));
  const Data tied = read_data(write("tied.csv", text));
  EXPECT_EQ(fit(tied, {.steps = 1}).options().as, Modelling::table);
  EXPECT_EQ(fit(tied, {.steps = 1, .coupling = Coupling::ot}).options().as, Modelling::points);
  const Flow points = fit(make_data(tied.values.to_matrix()), {.steps = 1});
  EXPECT_THAT(message_of([&] { return impute(points, text, {}); }), HasSubstr("--as table"));
  EXPECT_EQ(fit(make_data(tied.values.to_matrix()), {.steps = 1, .as = Modelling::table}).sample(3).cols(), 2);
}

TEST_F(TableModel, ATableOfCategoriesAloneIsLearnt) {
  std::string text = "a,b\n";
  for (int i = 0; i < 600; ++i) text += i % 3 == 0 ? "p,q\n" : "r,s\n";
  const Matrix rows = fit(read_data(write("words.csv", text)), {.steps = 300, .threads = 1, .depth = 2}).sample(1000);
  EXPECT_GT(mean_over_rows(rows, [](auto row) { return row[0] == row[1]; }), 0.98);
  EXPECT_NEAR(mean_over_rows(rows, [](auto row) { return row[0]; }), 1.0 / 3, 0.05);
}

TEST(PublishedTables, EachTrainsAndSamplesWithNoOptionButALength) {
  const char* folder = std::getenv("RECTIFLOW_TEST_DATA");
  if (folder == nullptr) GTEST_SKIP() << "RECTIFLOW_TEST_DATA is not set";
  for (const auto& entry : std::filesystem::directory_iterator(std::filesystem::path(folder) / "tables")) {
    const Flow flow = fit(read_data(entry.path()), {.steps = 1});
    EXPECT_EQ(flow.options().as, Modelling::table) << entry.path();
    EXPECT_EQ(flow.sample(3).rows(), 3);
  }
}

}  // namespace
}  // namespace rectiflow::testing
