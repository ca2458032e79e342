#include "core/random.hpp"

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <numeric>

#include "support/matrices.hpp"

namespace rectiflow::testing {

TEST(RandomStream, MatchesThePublishedThreefryVector) { EXPECT_EQ(RandomStream(0).bits(0), 0x99ba4efe6b200159U); }

TEST(RandomStream, NormalDrawsHaveTheRightMomentsAndTails) {
  const Matrix draws = normal_matrix(200'000, 1, 3);
  const Moments moments = column_moments(draws, 0);
  EXPECT_NEAR(moments.mean, 0, 0.01);
  EXPECT_NEAR(moments.variance, 1, 0.01);
  const auto beyond = std::count_if(draws.flat().begin(), draws.flat().end(), [](double x) { return x > 2; });
  EXPECT_NEAR(static_cast<double>(beyond) / draws.size(), 0.02275, 0.001);
}

TEST(RandomStream, SeedsPurposesAndForksGiveDifferentStreams) {
  const RandomStream stream(1, "noise");
  EXPECT_EQ(stream.bits(5), RandomStream(1, "noise").bits(5));
  EXPECT_NE(stream.bits(5), RandomStream(2, "noise").bits(5));
  EXPECT_NE(stream.bits(5), RandomStream(1, "time").bits(5));
  EXPECT_NE(stream.fork(0).bits(5), stream.fork(1).bits(5));
}

TEST(RandomStream, APermutationHoldsEachIndexOnce) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed, std::uint8_t n) {
    std::vector<std::size_t> identity(n);
    std::iota(identity.begin(), identity.end(), 0);
    const auto order = RandomStream(seed, "order").permutation(n);
    RC_ASSERT(std::is_permutation(order.begin(), order.end(), identity.begin(), identity.end()));
  }));
}

}  // namespace rectiflow::testing
