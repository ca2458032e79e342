#include "core/team.hpp"

#include <gtest/gtest.h>

#include "support/errors.hpp"

namespace rectiflow::testing {

TEST(Team, RunsEveryLaneOnceARoundEvenWithMoreLanesThanCores) {
  for (const std::size_t size : {1, 2, 7}) {
    Team team(size);
    std::vector<int> visits(size);
    for (int round = 0; round < 5000; ++round) team.each_lane([&](std::size_t lane) { ++visits[lane]; });
    EXPECT_EQ(visits, std::vector<int>(size, 5000));
  }
}

TEST(Team, RunsEveryTaskOnce) {
  Team team(3);
  for (const std::size_t count : {0, 1, 1000}) {
    std::vector<int> visits(count);
    team.each_task(count, [&](std::size_t task, std::size_t /*lane*/) { ++visits[task]; });
    EXPECT_EQ(visits, std::vector<int>(count, 1));
  }
}

TEST(Team, RethrowsTheLowestLanesFailureAndStaysUsable) {
  Team team(4);
  const auto failing = [](std::size_t lane) {
    if (lane >= 2) throw Error("lane " + std::to_string(lane));
  };
  EXPECT_EQ(message_of<Error>([&] { team.each_lane(failing); }), "lane 2");
  EXPECT_NO_THROW(team.each_lane([](std::size_t /*lane*/) {}));
}

}  // namespace rectiflow::testing
