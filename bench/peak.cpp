// The machine's limit on every core: the faster of a loop that touches no memory and oneDNN's product in cache.
#include <benchmark/benchmark.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "backends/engine.hpp"
#include "core/aligned.hpp"
#include "core/team.hpp"
#include "simd/product.hpp"

namespace rectiflow {
namespace {

#ifdef __x86_64__
constexpr int kRounds = 1'000'000;

/// Gives the operations done.
template <bool kBf16>
[[gnu::target("avx512f,avx512bf16")]] double multiply_in_registers() {
  constexpr int kChains = 16;
  __m512 sums[kChains] = {};
  __m512 a = _mm512_set1_ps(0.7F);
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 16
    for (__m512& sum : sums) {
      if constexpr (kBf16) {
        asm volatile("vdpbf16ps %1, %1, %0" : "+v"(sum) : "v"(a));
      } else {
        asm volatile("vfmadd231ps %1, %1, %0" : "+v"(sum) : "v"(a));
      }
    }
  }
  return (kBf16 ? 64.0 : 32.0) * kChains * kRounds;
}

[[gnu::target("avx2,fma")]] double multiply_in_avx2_registers() {
  constexpr int kChains = 12;
  __m256 sums[kChains] = {};
  __m256 a = _mm256_set1_ps(0.7F);
  for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
    for (__m256& sum : sums) asm volatile("vfmadd231ps %1, %1, %0" : "+x"(sum) : "x"(a));
  }
  return 16.0 * kChains * kRounds;
}

double multiply_in_widest_registers(bool bf16) {
  if (__builtin_cpu_supports("avx512f") != 0)
    return bf16 ? multiply_in_registers<true>() : multiply_in_registers<false>();
  return __builtin_cpu_supports("avx2") != 0 ? multiply_in_avx2_registers() : 0;
}
#endif

/// Counts nothing on a processor without AVX2, where the product stands alone.
void registers(benchmark::State& state, Precision precision) {
  Team team(0);
  std::vector<double> flops(team.size());
  [[maybe_unused]] const bool bf16 = choose_engine(Device::cpu, precision).hidden == Dtype::bf16;
  while (state.KeepRunning()) {
#ifdef __x86_64__
    team.each_lane([&](std::size_t lane) { flops[lane] = multiply_in_widest_registers(bf16); });
#endif
  }
  state.counters["flops"] = flops[0] * team.size();
}
BENCHMARK_CAPTURE(registers, f32, Precision::f32)->UseRealTime();
BENCHMARK_CAPTURE(registers, best, Precision::automatic)->UseRealTime();

void product(benchmark::State& state, Precision precision) {
  constexpr std::size_t kSide = 256;
  constexpr std::size_t kProducts = 200;
  Team team(0);
  while (state.KeepRunning()) {
    team.each_lane([&](std::size_t /*lane*/) {
      DnnlProduct multiply(
          {.m = kSide, .n = kSide, .k = kSide, .operands = choose_engine(Device::cpu, precision).hidden});
      const AlignedVector<float> operand(kSide * kSide, 1);
      AlignedVector<float> result(kSide * kSide);
      for (std::size_t i = 0; i < kProducts; ++i) multiply(operand.data(), operand.data(), result.data());
    });
  }
  state.counters["flops"] = 2.0 * kSide * kSide * kSide * kProducts * team.size();
}
BENCHMARK_CAPTURE(product, f32, Precision::f32)->UseRealTime();
BENCHMARK_CAPTURE(product, best, Precision::automatic)->UseRealTime();

}  // namespace
}  // namespace rectiflow
