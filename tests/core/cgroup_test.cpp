#include "core/cgroup.hpp"

#include <cmath>

#include "support/scratch.hpp"

namespace rectiflow::testing {

class Cgroup : public Scratch {};

TEST_F(Cgroup, TheLimitIsTheLeastOfAnyGroupAboveTheProcess) {
  std::filesystem::create_directories(path("root/job/task"));
  const std::string membership = write("cgroup", "4:memory:/other\n0::/job/task\n");
  static_cast<void>(write("root/job/task/memory.max", "max\n"));
  static_cast<void>(write("root/job/memory.max", "4096\n"));
  static_cast<void>(write("root/memory.max", "8192\n"));
  static_cast<void>(write("root/cpu.max", "250000 100000\n"));
  EXPECT_EQ(cgroup_limit("memory.max", path("root"), membership), 4096);
  EXPECT_EQ(cgroup_limit("cpu.max", path("root"), membership), 2.5);
  EXPECT_EQ(cgroup_limit("pids.max", path("root"), membership), HUGE_VAL);
}

}  // namespace rectiflow::testing
