#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace rectiflow {

/// A value and the number of rows that have it.
struct ValueRun {
  double value = 0;
  std::size_t rows = 0;
};

[[nodiscard]] inline std::vector<ValueRun> runs_of(std::span<const double> sorted) {
  std::vector<ValueRun> runs;
  for (const double value : sorted) {
    if (runs.empty() || runs.back().value != value) runs.push_back({value, 0});
    ++runs.back().rows;
  }
  return runs;
}

}  // namespace rectiflow
