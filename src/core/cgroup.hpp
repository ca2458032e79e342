#pragma once

#include <string>

namespace rectiflow {

/// The least that the file `name` allows in this process's cgroup (v2) or any above it, where a container or a batch
/// scheduler sets its limits. A file with two numbers gives their ratio. Infinite if none sets a limit.
[[nodiscard]] double cgroup_limit(const char* name, const std::string& root = "/sys/fs/cgroup",
                                  const std::string& membership = "/proc/self/cgroup");

}  // namespace rectiflow
