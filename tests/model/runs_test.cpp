#include <rapidcheck.h>

#include <thread>

#include "model/two_modes.hpp"
#include "rectiflow/metrics.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace rectiflow::testing {
namespace {

Monitor stopping_after(std::size_t polls) {
  return {.should_stop = [left = std::make_shared<std::size_t>(polls)] { return (*left)-- == 0; }};
}

class Runs : public Scratch {};

}  // namespace

TEST_F(Runs, ResumeToTheSameBitsWhereverTheyWereStopped) {
  const Data data = two_modes(2000);
  for (const FitOptions& variant :
       {FitOptions{}, FitOptions{.optimizer = Optimizer::adamw, .coupling = Coupling::ot, .coupling_batch = 96},
        FitOptions{.target = Target::posterior}, FitOptions{.objective = Objective::meanflow}}) {
    FitOptions options = quick(variant);
    options.steps = 60;
    options.threads = 3;
    static_cast<void>(fit(data, options, {}, {path("unbroken.safetensors")}));
    const Destination broken{path("broken.safetensors"), true};
    for (const std::size_t polls : {0, 14, 22}) {
      EXPECT_THROW(static_cast<void>(fit(data, options, {.monitor = stopping_after(polls)}, broken)), Interrupted);
    }
    EXPECT_THAT(message_of([&] { return fit(two_modes(2000, 2), options, {}, broken); }), HasSubstr("other data"));
    EXPECT_EQ(fit(data, {}, {}, broken).history().resumed_from, 39);
    EXPECT_TRUE(read("broken.safetensors") == read("unbroken.safetensors"));
  }
}

TEST_F(Runs, GiveAModelThatIsTheSameAfterSavingAndLoading) {
  const Flow flow =
      fit(two_modes(500),
          quick({.steps = 30, .path = {.schedule = Schedule::polynomial(1.5)}, .predict = Prediction::data}));
  flow.save(path("first.safetensors"));
  const Flow loaded = Flow::load(path("first.safetensors"));
  loaded.save(path("second.safetensors"));
  EXPECT_EQ(loaded.sample(20), flow.sample(20));
  EXPECT_TRUE(read("first.safetensors") == read("second.safetensors"));
}

TEST(Training, GivesTheSameWeightsToRoundingOnAnyNumberOfThreads) {
  const auto samples = [](std::size_t threads) {
    return fit(two_modes(2000), quick({.steps = 10, .threads = threads, .precision = Precision::f32}))
        .sample(50, {.precision = Precision::f32});
  };
  EXPECT_LT(largest_difference(samples(1), samples(5)), 1e-3);
}

TEST(Training, KeepsTheBestWeightsSoThatALongRunOnFewRowsDoesNotMemoriseThem) {
  const Matrix rows = normal_matrix(150, 4, 1);
  const Flow flow = fit(make_data(rows), quick({.steps = 2500}));
  EXPECT_LT(flow.history().best_step, 1000);
  EXPECT_LT(flow.history().held_out_loss(), flow.history().losses.back().held_out);
  const auto nearness = [&](MatrixView queries) {
    double total = 0;
    for (const Neighbour& neighbour : nearest_rows(queries, rows)) total += neighbour.distance;
    return total;
  };
  EXPECT_GT(nearness(flow.sample(500)), 0.8 * nearness(normal_matrix(500, 4, 2)));
}

TEST(Sampling, GivesRowIWhateverTheCountTheChunkAndTheThreads) {
  const Flow flow = fit(make_data(normal_matrix(500, 3, 1)), quick({.steps = 30}));
  const Matrix all = flow.sample(9000, {.steps = 4, .seed = 7});
  EXPECT_TRUE(rc::check([&] {
    const auto count = *rc::gen::inRange<std::size_t>(1, 70);
    const auto first = *rc::gen::inRange<std::size_t>(0, all.rows() - count);
    Matrix part(count, 3);
    Sampler(flow, *rc::gen::inRange<std::size_t>(1, 40), {.steps = 4, .seed = 7, .threads = 1}).draw(first, part);
    RC_ASSERT(largest_difference(part, all.slice(first, count)) < 2e-3);
  }));
  EXPECT_GT(largest_difference(flow.sample(10, {.steps = 4, .seed = 8}), all.slice(0, 10)), 0.1);
}

TEST(Sampling, WorksFromSeveralThreadsOnOneModel) {
  const Flow flow = fit(two_modes(500), quick({.steps = 30}));
  std::vector<Matrix> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (Matrix& result : results) threads.emplace_back([&] { result = flow.sample(600); });
  }
  EXPECT_EQ(results, std::vector(4, flow.sample(600)));
}

TEST(Sampling, NamesTheRowAndTimeWhereItFails) {
  const Flow flow = fit(two_modes(500), quick({.steps = 30}));
  EXPECT_THAT(message_of<Error>([&] {
                return flow.transport(make_data({{0}, {1e300}}));
              }),
              AllOf(HasSubstr("row 1"), HasSubstr("t = 0")));
}

TEST(Options, ReadBackWhatTheyPrint) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed, std::uint16_t width, std::uint32_t rate) {
    const FitOptions options{.seed = seed, .width = width + 1U, .lr = 1.0 / (rate + 1.0), .given = {"a b", "2"}};
    FitOptions copy;
    set_options(copy, option_values(options));
    RC_ASSERT(copy.seed == seed && copy.width == options.width && copy.lr == options.lr && copy.given == options.given);
  }));
}

TEST(Options, TakeTheUsualSpellingsAndHoldCodeToTheSameLimits) {
  FitOptions options;
  set_options(options, {{"budget", "1.5 Min"}, {"steps", "1e5"}, {"path", "Two_Sided"}});
  EXPECT_EQ(options.budget, Seconds(90));
  EXPECT_EQ(options.steps, 100'000);
  EXPECT_EQ(options.path.kind, PathKind::two_sided);
  EXPECT_THAT(message_of([] { return fit(two_modes(100), {.batch = 0}); }), HasSubstr("--batch cannot be"));
  EXPECT_THAT(message_of([] { return fit(two_modes(100), {.lr = NAN}); }), HasSubstr("--lr cannot be"));
}

}  // namespace rectiflow::testing
