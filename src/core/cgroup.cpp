#include "core/cgroup.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>

namespace rectiflow {

double cgroup_limit(const char* name, const std::string& root, const std::string& membership) {
  std::filesystem::path group;
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("0::/")) group = line.substr(4);
  }
  double least = HUGE_VAL;
  for (;; group = group.parent_path()) {
    std::ifstream file(root / group / name);
    double amount = 0;
    double period = 0;
    if (file >> amount) least = std::min(least, file >> period ? amount / period : amount);
    if (!group.has_relative_path()) return least;
  }
}

}  // namespace rectiflow
