#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "rectiflow/solver.hpp"
#include "solvers/integrals.hpp"

namespace rectiflow {
namespace {

void draw_signs(RandomStream stream, std::size_t row, std::span<float> signs) {
  constexpr std::size_t kWordBits = 64;
  for (std::size_t first = 0; first < signs.size(); first += kWordBits) {
    std::uint64_t word = stream.bits(row * signs.size() + first);
    for (float& sign : signs.subspan(first, std::min(kWordBits, signs.size() - first))) {
      sign = static_cast<float>(1 - 2 * static_cast<int>(word & 1));
      word >>= 1;
    }
  }
}

}  // namespace

DensityChange solve_with_density(VelocityField& field, Rows<double> x, const SolveOptions& options,
                                 const TraceOptions& trace) {
  constexpr std::size_t kMostProbes = 4096;
  if (trace.probes < 2 || trace.probes > kMostProbes) {
    fail("likelihood: the number of probes is {}.\n  Give from 2, the fewest with a standard error, to {}.",
         trace.probes, kMostProbes);
  }
  const bool exact = trace.trace == Trace::automatic ? x.cols() <= kMostExactDimensions : trace.trace == Trace::exact;
  const RandomStream random(options.seed, "probes");
  const auto integrand = [&](const FieldPoints& at, Rows<double> velocity, Rows<double> rates) {
    if (exact) return field.divergence(at, velocity, rates.flat());
    // For a vector e of random signs, the expectation of e' (dv/dx) e is the divergence.
    const auto signs = [&](std::size_t probe, std::size_t first, Rows<float> directions) {
      const RandomStream stream = random.fork(probe);
      for (std::size_t i = 0, point = first; i < directions.rows(); ++i, ++point) {
        draw_signs(stream, options.first_row + (at.origin.empty() ? point : at.origin[point]), directions.row(i));
      }
    };
    field.probe(at, signs, velocity, rates);
  };
  Matrix integrals(x.rows(), exact ? 1 : trace.probes);
  DensityChange result{.exact = exact, .counts = solve_with_integrals(field, integrand, x, integrals, options)};

  const auto count = static_cast<double>(integrals.cols());
  for (std::size_t i = 0; i < x.rows(); ++i) {
    const double mean = std::accumulate(integrals.row(i).begin(), integrals.row(i).end(), 0.0) / count;
    double scatter = 0;
    for (const double estimate : integrals.row(i)) scatter += (estimate - mean) * (estimate - mean);
    result.change.push_back(-mean);
    result.standard_error.push_back(exact ? 0 : std::sqrt(scatter / (count - 1) / count));
  }
  return result;
}

}  // namespace rectiflow
