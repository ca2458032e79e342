#include "core/team.hpp"

#include <gtest/gtest.h>
#include <pthread.h>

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

TEST(Team, RunsEveryLaneWhereNoThreadCanStart) {
  pthread_attr_t usual;
  pthread_attr_t impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, std::size_t{1} << 60);
  pthread_setattr_default_np(&impossible);
  std::vector<int> visits(3);
  EXPECT_NO_THROW(Team(3).each_lane([&](std::size_t lane) { ++visits[lane]; }));
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&usual);
  EXPECT_EQ(visits, std::vector<int>(3, 1));
}

}  // namespace rectiflow::testing
