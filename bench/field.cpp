#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/aligned.hpp"
#include "core/stopwatch.hpp"
#include "core/team.hpp"
#include "inputs.hpp"
#include "rectiflow/exact_field.hpp"
#include "simd/product.hpp"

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

/// The machine's limit: oneDNN's f32 product on every core, with operands that stay in cache.
void peak(benchmark::State& state) {
  constexpr std::size_t kSide = 192;
  constexpr std::size_t kProducts = 200;
  Team team(0);
  while (state.KeepRunning()) {
    team.each_lane([](std::size_t /*lane*/) {
      DnnlProduct product({.m = kSide, .n = kSide, .k = kSide, .packed_b = true});
      const AlignedVector<float> operand(product.packed_bytes() / sizeof(float), 1);
      AlignedVector<float> result(kSide * kSide);
      for (std::size_t i = 0; i < kProducts; ++i) product(operand.data(), operand.data(), result.data());
    });
  }
  state.counters["flops"] = 2.0 * kSide * kSide * kSide * kProducts * team.size();
}
BENCHMARK(peak)->UseRealTime();

}  // namespace
}  // namespace rectiflow
