#include "model/timeline.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "core/random.hpp"

namespace rectiflow {
namespace {

Schema growing_course(RandomStream random) {
  Schema schema{.time = TimeColumn{"day", 0, {2, 3, 7}}};
  for (std::size_t k = 0; k < 3; ++k) {
    const double size = std::exp(4 * random.normal(k));
    schema.stages.push_back({{{100 * random.normal(k + 3)}, {3 * size}}, size});
  }
  schema.points = schema.stages.back().units;
  return schema;
}

double decoded(const Encoding& units, double y) { return units.offset[0] + units.scale[0] * y; }

TEST(Timeline, AStraightLineInModelSpaceIsStraightAndSteadyInTheUsersUnits) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const RandomStream random(seed);
    const Schema schema = growing_course(random);
    const double share = (random.below(6, 99) + 0.5) / 99;
    const double y1 = random.normal(7);
    const double y2 = random.normal(8);
    const double t = model_time(schema, 3 + 4 * share);
    const double line = std::lerp(decoded(schema.units_of(1), y1), decoded(schema.units_of(2), y2), share);
    const Encoding units = units_at(schema, t);
    EXPECT_NEAR(decoded(units, std::lerp(y1, y2, 2 * t - 1)), line, 1e-6 * units.scale[0]) << seed;
    EXPECT_NEAR(users_time(schema, t).value, 3 + 4 * share, 1e-6) << seed;
  }
}

TEST(Timeline, SnapshotsFallExactlyOnTheirTimesAndUnits) {
  const Schema schema = growing_course(RandomStream(1));
  for (std::size_t k = 0; k < 3; ++k) {
    EXPECT_EQ(model_time(schema, schema.time.value().snapshots[k]), k / 2.0);
    EXPECT_EQ(units_at(schema, k / 2.0), schema.units_of(k));
  }
}

}  // namespace
}  // namespace rectiflow
