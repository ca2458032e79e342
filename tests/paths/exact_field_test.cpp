#include "rectiflow/exact_field.hpp"

#include <gtest/gtest.h>
#include <malloc.h>

#include <numbers>

#include "simd/pairwise.hpp"
#include "support/errors.hpp"
#include "support/instruction_sets.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

constexpr ExactFieldOptions kInF64 = {.precision = FieldPrecision::f64};

struct AllFieldValues {
  Matrix velocity, divergence, log_density, score;
};

AllFieldValues all_values(MarginalField& field, const Matrix& x, std::span<const double> t) {
  AllFieldValues all{x, {x.rows(), 1}, {x.rows(), 1}, x};
  field.evaluate({x, t}, {all.velocity, all.divergence.flat(), all.log_density.flat(), all.score});
  return all;
}

AllFieldValues all_values(MarginalField& field, const Matrix& x, double t) {
  return all_values(field, x, std::vector(x.rows(), t));
}

/// The largest difference, as a share of the largest expected value or of 1.
double scaled_error(const Matrix& found, const Matrix& expected) {
  return largest_difference(found, expected) /
         std::max(1.0, largest_difference(expected, Matrix(expected.rows(), expected.cols())));
}

/// Draws x_t, from each row of `source` and `data` in turn.
Matrix points_on_path(const GaussianPath& path, const Matrix& source, const Matrix& data, std::span<const double> t) {
  Matrix x = normal_matrix(t.size(), data.cols(), 77);
  for (std::size_t i = 0; i < x.rows(); ++i) {
    const PathWeights weights = path.position(t[i]);
    for (std::size_t k = 0; k < x.cols(); ++k) {
      x(i, k) = weights.source * source(i % source.rows(), k) + weights.data * data(i % data.rows(), k) +
                weights.noise * x(i, k);
    }
  }
  return x;
}

/// Every kind of field that has a closed form, in two dimensions.
std::vector<std::unique_ptr<MarginalField>> every_marginal_field() {
  const Matrix data = normal_matrix(7, 2, 1, 0.5);
  const Matrix source = normal_matrix(7, 2, 2, -0.5);
  const GaussianPath two_sided{.kind = PathKind::two_sided, .sigma = 0.6};
  const GaussianPath bridge{.kind = PathKind::bridge, .sigma = 1.5};
  const GaussianPath one_sided{.kind = PathKind::one_sided, .sigma_min = 0.1, .start_mean = 0.5, .start_scale = 2};
  const std::vector<WeightedGaussian> mixture = {{1, {1, 0}, {{1, 0.6}, {0.6, 0.5}}}, {3, {-1, 1}, {{0.2, 0}, {0, 0}}}};
  const ComponentPath curved = [](double time) {
    const Dual t = Dual::variable(time);
    return Components{1 - t * t, t * t * t, exp(-t)};
  };
  std::vector<std::unique_ptr<MarginalField>> fields;
  for (const GaussianPath& path : {GaussianPath{}, two_sided, bridge, one_sided}) {
    fields.push_back(std::make_unique<ExactField>(data, path, kInF64));
    fields.push_back(std::make_unique<MixtureField>(mixture, path));
  }
  fields.push_back(std::make_unique<ExactField>(source, data, two_sided, kInF64));
  fields.push_back(std::make_unique<ExactField>(source, data, bridge, kInF64));
  fields.push_back(std::make_unique<ExactField>(source, data, curved, kInF64));
  return fields;
}

/// The derivative at 0 of each entry of `value_at(step)`, to fourth order.
template <class ValueAt>
Matrix slope_of(const ValueAt& value_at) {
  constexpr double kStep = 1e-4;
  const std::array<Matrix, 4> values = {value_at(-2 * kStep), value_at(-kStep), value_at(kStep), value_at(2 * kStep)};
  Matrix slope = values[0];
  for (std::size_t i = 0; i < slope.size(); ++i) {
    slope.flat()[i] =
        (slope.flat()[i] - 8 * (values[1].flat()[i] - values[2].flat()[i]) - values[3].flat()[i]) / (12 * kStep);
  }
  return slope;
}

Matrix moved_along(Matrix x, const Matrix& direction, double step) {
  for (std::size_t i = 0; i < x.size(); ++i) x.flat()[i] += step * direction.flat()[i];
  return x;
}

TEST(MarginalField, SatisfiesTheContinuityEquationWithItsOwnScoreAndDivergence) {
  const Matrix x = normal_matrix(20, 2, 3);
  for (const auto& field : every_marginal_field()) {
    for (const double t : {0.1, 0.5, 0.8}) {
      const AllFieldValues now = all_values(*field, x, t);
      // d log p / dt = -(div u + u . grad log p), with every derivative by differences.
      Matrix outflow(x.rows(), 1);
      Matrix divergence(x.rows(), 1);
      Matrix score = x;
      for (std::size_t k = 0; k < 2; ++k) {
        Matrix axis(x.rows(), 2);
        for (std::size_t i = 0; i < x.rows(); ++i) axis(i, k) = 1;
        const Matrix du = slope_of([&](double h) { return all_values(*field, moved_along(x, axis, h), t).velocity; });
        const Matrix dp =
            slope_of([&](double h) { return all_values(*field, moved_along(x, axis, h), t).log_density; });
        for (std::size_t i = 0; i < x.rows(); ++i) {
          divergence(i, 0) += du(i, k);
          score(i, k) = dp(i, 0);
          outflow(i, 0) += du(i, k) + now.velocity(i, k) * dp(i, 0);
        }
      }
      EXPECT_LT(scaled_error(slope_of([&](double h) { return all_values(*field, x, t - h).log_density; }), outflow),
                1e-8);
      EXPECT_LT(scaled_error(now.divergence, divergence), 1e-8);
      EXPECT_LT(scaled_error(now.score, score), 1e-8);
    }
  }
}

TEST(MarginalField, ItsDensityIntegratesToOne) {
  Matrix grid(80 * 80, 2);
  for (std::size_t i = 0; i < 80; ++i) {
    for (std::size_t j = 0; j < 80; ++j) grid(80 * i + j, 0) = grid(80 * j + i, 1) = 0.2 * i - 8;
  }
  for (const auto& field : every_marginal_field()) {
    const Matrix log_density = all_values(*field, grid, 0.4).log_density;
    double mass = 0;
    for (const double value : log_density.flat()) mass += 0.04 * std::exp(value);
    EXPECT_NEAR(mass, 1, 1e-6);
  }
}

TEST(MarginalField, ItsJvpMatchesDifferences) {
  const Matrix x = normal_matrix(40, 2, 3);
  const Matrix direction = normal_matrix(40, 2, 4);
  for (const auto& field : every_marginal_field()) {
    Matrix velocity = x;
    Matrix product = x;
    field->jvp({x, std::vector(40, 0.6)}, direction, velocity, product);
    const auto velocity_at = [&](double h) { return all_values(*field, moved_along(x, direction, h), 0.6).velocity; };
    EXPECT_LT(scaled_error(product, slope_of(velocity_at)), 1e-7);
    EXPECT_EQ(velocity, velocity_at(0));
  }
}

TEST(ExactField, ParticlesThatFollowItAreDistributedAsThePath) {
  constexpr std::size_t kParticles = 4000;
  constexpr int kSteps = 40;
  constexpr double kEnd = 0.8;
  const Matrix data{{-2}, {1}, {1}, {3}};
  ExactField field(data, GaussianPath{});
  Matrix x = normal_matrix(kParticles, 1, 5);
  const Matrix start = x;
  for (int step = 0; step < kSteps; ++step) {
    const double h = kEnd / kSteps;
    const Matrix midpoint = moved_along(x, all_values(field, x, step * h).velocity, h / 2);
    x = moved_along(x, all_values(field, midpoint, (step + 0.5) * h).velocity, h);
  }
  // On a line a flow keeps order, so each particle keeps its quantile.
  const auto normal_cdf = [](double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; };
  for (std::size_t i = 0; i < kParticles; ++i) {
    double quantile = 0;
    for (const double y : data.flat()) quantile += normal_cdf((x(i, 0) - kEnd * y) / (1 - kEnd)) / 4;
    ASSERT_NEAR(quantile, normal_cdf(start(i, 0)), 2e-3);
  }
}

TEST(ExactField, RegressingOnItOrOnConditionalVelocitiesGivesOneGradient) {
  // For v = w x + c the two gradients differ by E[(conditional - marginal) (x, 1)], taken here by quadrature.
  const Matrix data{{-2}, {0.5}, {3}};
  ExactField field(data, GaussianPath{}, kInF64);
  constexpr double kTime = 0.6;
  std::array<double, 2> difference = {};
  double loss = 0;
  for (const double y : data.flat()) {
    for (int node = -800; node <= 800; ++node) {
      const double noise = node / 100.0;
      const double weight = std::exp(-noise * noise / 2) / std::sqrt(2 * std::numbers::pi) / 300;
      const double x = (1 - kTime) * noise + kTime * y;
      const double gap = y - noise - all_values(field, Matrix{{x}}, kTime).velocity(0, 0);
      difference[0] += weight * gap * x;
      difference[1] += weight * gap;
      loss += weight * gap * gap;
    }
  }
  EXPECT_NEAR(difference[0], 0, 1e-9);
  EXPECT_NEAR(difference[1], 0, 1e-9);
  EXPECT_GT(loss, 0.1);
}

void expect_close_to_f64(ExactField narrow, ExactField wide, const Matrix& x, std::span<const double> t) {
  const AllFieldValues expected = all_values(wide, x, t);
  on_each_instruction_set([&] {
    const AllFieldValues found = all_values(narrow, x, t);
    EXPECT_LT(largest_difference(found.velocity, expected.velocity), 1e-3);
    EXPECT_LT(largest_difference(found.log_density, expected.log_density), 1e-3);
    EXPECT_LT(scaled_error(found.score, expected.score), 1e-3);
    EXPECT_LT(scaled_error(found.divergence, expected.divergence), 1e-3);
  });
}

TEST(ExactField, F32StaysWithinAThousandthOfF64AtAnyTimeAndOffset) {
  const GaussianPath bridge{.kind = PathKind::bridge, .sigma = 0.5};
  std::vector<double> t(70);
  for (std::size_t i = 0; i < t.size(); ++i) t[i] = std::array{0.01, 0.1, 0.5, 0.9, 0.95, 0.97, 0.99}[i % 7];
  for (const auto& [rows, dimension] : {std::pair{7001, 2}, std::pair{1000, 50}, std::pair{200, 784}}) {
    for (const double offset : {0.0, 1e4}) {
      SCOPED_TRACE(::testing::Message() << dimension << " dimensions, offset " << offset);
      const Matrix data = normal_matrix(rows, dimension, 1, offset);
      const Matrix source = normal_matrix(rows, dimension, 2);
      expect_close_to_f64({data, GaussianPath{}, {.threads = 1}}, {data, GaussianPath{}, kInF64},
                          points_on_path({}, source, data, t), t);
      expect_close_to_f64({source, data, bridge, {.threads = 3}}, {source, data, bridge, kInF64},
                          points_on_path(bridge, source, data, t), t);
    }
  }
}

TEST(ExactField, F32IsAsGoodAsItsRowsWhereManyNarrowComponentsOverlap) {
  const std::vector t(70, 0.97);
  for (const std::size_t dimension : {1, 2, 3}) {
    SCOPED_TRACE(dimension);
    const Matrix data = normal_matrix(9001, dimension, 1, 5);
    ExactField narrow(data, GaussianPath{}, {.threads = 1});
    ExactField wide(data, GaussianPath{}, kInF64);
    Matrix x = points_on_path({}, normal_matrix(70, dimension, 2), data, t);
    x(69, 0) = 11.5;  // Far from every row.
    const AllFieldValues expected = all_values(wide, x, t);
    on_each_instruction_set([&] {
      const AllFieldValues found = all_values(narrow, x, t);
      EXPECT_LT(largest_difference(found.velocity, expected.velocity), 3e-5);
      EXPECT_LT(scaled_error(found.log_density, expected.log_density), 1e-6);
      EXPECT_LT(scaled_error(found.divergence, expected.divergence), 1e-4);
    });
  }
}

TEST(ExactField, F32SeparatesNearCopiesWhoseLogitsCancel) {
  Matrix data = normal_matrix(300, 100, 1, 0, 0.002);
  for (std::size_t i = 0; i < data.size(); ++i) data.flat()[i] += i / 100 % 3;
  const std::vector t(10, 0.99);
  const Matrix x = points_on_path({}, normal_matrix(10, 100, 2), data, t);
  expect_close_to_f64({data, GaussianPath{}}, {data, GaussianPath{}, kInF64}, x, t);
}

TEST(ExactField, FarFromTheDataOrAtTheLastMomentItPointsAtTheNearestRow) {
  ExactField field(Matrix{{-1}, {2}}, GaussianPath{});
  EXPECT_NEAR(all_values(field, Matrix{{1e15}}, 0.5).velocity(0, 0), (2 - 1e15) / 0.5, 1);
  EXPECT_NEAR(all_values(field, Matrix{{0}}, 1 - 0x1p-52).velocity(0, 0), -0x1p52, 4);
}

TEST(ExactField, WeightsAreThePosteriorAndTopWeightsTheLargest) {
  const Matrix data = normal_matrix(250, 9, 1);
  const Matrix x = normal_matrix(40, 9, 2);
  const std::vector t(40, 0.5);
  ExactField field(data, GaussianPath{});
  Matrix weights(40, 250);
  field.weights({x, t}, weights);
  const TopWeights top = field.top_weights({x, t}, 3);
  const Matrix doubled = moved_along(x, x, 1);
  for (std::size_t i = 0; i < 40; ++i) {
    std::vector<double> expected(250);
    for (std::size_t k = 0; k < 250; ++k) expected[k] = std::exp(-squared_distance(doubled.row(i), data.row(k)) / 2);
    const double total = std::reduce(expected.begin(), expected.end());
    for (std::size_t k = 0; k < 250; ++k) ASSERT_NEAR(weights(i, k), expected[k] / total, 1e-6);
    std::sort(expected.rbegin(), expected.rend());
    for (std::size_t k = 0; k < 3; ++k) {
      EXPECT_NEAR(top.weights(i, k), expected[k] / total, 1e-6);
      EXPECT_EQ(top.weights(i, k), weights(i, top.rows(i, k)));
    }
  }
  EXPECT_EQ(field.top_weights({x, t}, 1000).rows.cols(), 250);
}

TEST(ExactField, TopWeightsOfManyNarrowRowsTakeLittleMemoryBesideThem) {
  const auto allocated = [] { return static_cast<double>(mallinfo2().uordblks + mallinfo2().hblkhd); };
  double during = 0;
  const ComponentPath watching = [&](double t) {
    during = allocated();
    return Components{0, t, 1 - t};
  };
  ExactField field(Matrix(400'000, 1), watching, {.threads = 1});
  const double before = allocated();
  EXPECT_EQ(field.top_weights({Matrix(32, 1), std::vector(32, 0.5)}, 1).weights(31, 0), 1.0 / 400'000);
  EXPECT_LT(during - before, 50e6);
}

TEST(ExactField, NamesWhatHasNoValue) {
  const Matrix data = normal_matrix(5, 1, 1);
  ExactField field(data, GaussianPath{});
  EXPECT_THAT(message_of([&] { return all_values(field, data, 1); }), HasSubstr("no width at t = 1"));
  EXPECT_THAT(message_of([&] { return all_values(field, data, 1.5); }), HasSubstr("time is 1.5"));
  EXPECT_THAT(message_of([&] { return all_values(field, Matrix{{0}, {NAN}}, 0.5); }), HasSubstr("points, row 2"));
  EXPECT_THAT(message_of([&] { return all_values(field, Matrix{{1e200}}, 0.5); }), HasSubstr("overflows"));
  EXPECT_THAT(message_of([&] { return all_values(field, Matrix(1, 2), 0.5); }), HasSubstr("1 dimensions"));
  EXPECT_THAT(message_of([] { return ExactField(Matrix{{0}, {NAN}}, GaussianPath{}); }), HasSubstr("data, row 2"));
  EXPECT_THAT(message_of([] { return ExactField(Matrix{{0}, {1e20}}, GaussianPath{}); }), HasSubstr("use f64"));
  EXPECT_THAT(message_of([&] { return ExactField(data, data, GaussianPath{}); }), HasSubstr("adds noise"));
}

TEST(MixtureField, EndsOnItsTargetWithTheVelocityOfTheStraightPath) {
  MixtureField field({{2, {3}, {{4}}}}, GaussianPath{});
  const AllFieldValues end = all_values(field, Matrix{{5}}, 1);
  EXPECT_NEAR(end.log_density(0, 0), -0.5 - std::log(8 * std::numbers::pi) / 2, 1e-14);
  EXPECT_NEAR(end.velocity(0, 0), 5, 1e-14);
}

TEST(MixtureField, RefusesWhatIsNotAMixture) {
  const auto refusal = [](const std::vector<WeightedGaussian>& target) {
    return message_of([&] { return MixtureField(target, GaussianPath{}); });
  };
  EXPECT_THAT(refusal({}), HasSubstr("empty"));
  EXPECT_THAT(refusal({{1, {0, 0}, {{1, 2}, {2, 1}}}}), HasSubstr("eigenvalue"));
  EXPECT_THAT(refusal({{1, {0, 0}, {{1, 0}, {0.5, 1}}}}), HasSubstr("symmetric"));
  EXPECT_THAT(refusal({{1, {0}, {{1, 0}, {0, 1}}}}), HasSubstr("one dimension"));
}

}  // namespace
}  // namespace rectiflow::testing
