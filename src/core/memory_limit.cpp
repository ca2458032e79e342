#include "core/memory_limit.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "core/cgroup.hpp"

namespace rectiflow {

double memory_limit() {
  double least = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  least = std::min(least, cgroup_limit("memory.max"));
  if (rlimit own{}; getrlimit(RLIMIT_AS, &own) == 0) least = std::min(least, static_cast<double>(own.rlim_cur));
  return least;
}

}  // namespace rectiflow
