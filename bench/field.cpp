#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/stopwatch.hpp"
#include "inputs.hpp"
#include "rectiflow/exact_field.hpp"

namespace rectiflow {
namespace {

void velocity(benchmark::State& state) {
  const Data data = shared_input("data");
  const Matrix x = shared_input("points").values.to_matrix();
  const Matrix expected = shared_input("expected").values.to_matrix();
  const std::vector t(x.rows(), shared_number("t"));
  const Stopwatch stopwatch;
  ExactField field(data.values, GaussianPath{});
  state.counters["set_up"] = stopwatch.seconds();
  Matrix found = x;
  while (state.KeepRunning()) field.velocity({x, t}, found);
  double error = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error = std::max(error, std::abs(found.flat()[i] - expected.flat()[i]));
  }
  state.counters["error"] = error;
}
BENCHMARK(velocity)->UseRealTime();

}  // namespace
}  // namespace rectiflow
