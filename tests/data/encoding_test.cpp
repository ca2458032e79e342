#include "data/encoding.hpp"

#include <array>

#include "support/errors.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

using ::testing::DoubleEq;
using ::testing::ElementsAre;

Encoding encoding_of(const Matrix& values, bool shared_scale = false) {
  return fit_encoding(std::array{MatrixView(values)}, shared_scale);
}

TEST(Encoding, AnyUnitsBecomeStandardAndComeBack) {
  for (const auto& [offset, scale] :
       {std::pair{0.0, 1.0}, {1e6, 1e-6}, {-1e12, 1.0}, {0.0, 1e-200}, {0.0, 1e200}, {1e203, 1e200}}) {
    for (const bool shared : {false, true}) {
      const Matrix values = normal_matrix(20'000, 1, 1, offset, scale);
      const Encoding encoding = encoding_of(values, shared);
      Matrix encoded(values.rows(), 1);
      Matrix decoded(values.rows(), 1);
      encoding.encode(values, encoded);
      encoding.decode(encoded, decoded);
      // The offset is a double, so the mean is off by up to half a unit in its last place.
      const double rounding = 0x1p-53 * std::abs(offset) / scale + 1e-12;
      EXPECT_NEAR(column_moments(encoded, 0).mean, 0, rounding) << offset << " " << scale;
      EXPECT_NEAR(column_moments(encoded, 0).variance, 1, 1e-9) << offset << " " << scale;
      EXPECT_LE(largest_difference(decoded, values) / scale, rounding);
      EXPECT_LE(largest_difference(encoding.encode_all(values), encoded), 1e-6);
    }
  }
}

TEST(Encoding, ConstantColumnsAreLeftOutAndRestoredExactly) {
  const Matrix values{{0.1, 1, -7e300}, {0.1, 5, -7e300}};
  const Encoding encoding = encoding_of(values);
  EXPECT_EQ(encoding.encode_all(values), (Dense<float>{{-1}, {1}}));
  Matrix decoded(1, 3);
  encoding.decode(Matrix{{2}}, decoded);
  EXPECT_EQ(decoded, (Matrix{{0.1, 7, -7e300}}));
  EXPECT_DOUBLE_EQ(encoding.log_stretch(std::array{2.0}), std::log(2));
  EXPECT_EQ(encoding_of({{1, 2}}, true).dimension(), 0);
}

TEST(Encoding, SetsArePooledAndASharedScaleIsTheRootMeanVariance) {
  const Matrix first{{0, 0, 3}};
  const Matrix second{{2, 14, 3}};
  const Encoding encoding = fit_encoding(std::array<MatrixView, 2>{first, second}, true);
  EXPECT_THAT(encoding.offset, ElementsAre(1, 7, 3));
  EXPECT_THAT(encoding.scale, ElementsAre(DoubleEq(5), DoubleEq(5), 0));
}

TEST(Encoding, F32SufficesOnlyWhereItLosesNothingThatMatters) {
  const auto suffices = [](double offset, double scale) { return Encoding{{0, offset}, {1, scale}}.f32_suffices(); };
  EXPECT_TRUE(suffices(100, 1));
  EXPECT_TRUE(suffices(0, 1e-6));
  EXPECT_TRUE(suffices(0.5, 0));
  EXPECT_FALSE(suffices(1e6, 1));
  EXPECT_FALSE(suffices(0, 1e-200));
  EXPECT_FALSE(suffices(0, 1e200));
  EXPECT_FALSE(suffices(0.1, 0));
}

TEST(Encoding, AFarOutlierBendsItsColumnAloneAndLeavesTheBulkItsSpread) {
  for (const double outlier : {-500.0, 1e6, 1e300}) {
    Matrix values = normal_matrix(1000, 2, 1, 5, 1);
    values(7, 1) = outlier;
    const Encoding encoding = bend_tails(encoding_of(values), std::array{MatrixView(values)});
    EXPECT_THAT(encoding.bend, ElementsAre(0, ::testing::Gt(0)));
    Matrix z = values;
    Matrix decoded = values;
    encoding.encode(values, z);
    encoding.decode(z, decoded);
    EXPECT_GT(column_moments(z.slice(8, 992), 1).variance, outlier < 1e9 ? 0.5 : 1e-3);
    for (std::size_t i = 0; i < z.rows(); ++i) EXPECT_NEAR(decoded(i, 1) / values(i, 1), 1, 1e-11);
  }
}

TEST(Encoding, ClustersAndMildSkewsAreNotBent) {
  Matrix values = normal_matrix(1000, 2, 1);
  for (std::size_t i = 0; i < values.rows(); ++i) {
    values(i, 0) += i % 5 == 0 ? 100 : 0;
    values(i, 1) = std::exp(values(i, 1));
  }
  EXPECT_EQ(bend_tails(encoding_of(values), std::array{MatrixView(values)}), encoding_of(values));
}

TEST(Encoding, TheStretchIsTheSlopeOfDecodingAndOverflowIsAnError) {
  const Encoding encoding{{3, 1}, {0, 2}, {0, 1.5}};
  Matrix x(2, 2);
  for (const double z : {-40.0, -0.3, 0.0, 2.0}) {
    encoding.decode(Matrix{{z - 1e-6}, {z + 1e-6}}, x);
    EXPECT_NEAR(encoding.log_stretch(std::array{z}), std::log((x(1, 1) - x(0, 1)) / 2e-6), 1e-7);
  }
  EXPECT_THAT(message_of<Error>([&] { encoding.decode(Matrix{{0}, {1000}}, x); }), HasSubstr("too far out"));
}

TEST(Encoding, UnusableDataIsRefused) {
  EXPECT_THAT(message_of([] { return encoding_of({{1}, {NAN}}); }), HasSubstr("row 2"));
  EXPECT_THAT(message_of([] { return encoding_of({{-1e308}, {1e308}}); }), HasSubstr("overflows"));
  EXPECT_THAT(message_of([] { return encoding_of({{1}, {2}}).encode_all(Matrix(1, 2)); }), HasSubstr("2 columns"));
  EXPECT_THAT(message_of([] { return fit_encoding({}, false); }), HasSubstr("no rows"));
}

}  // namespace
}  // namespace rectiflow::testing
