#include <cmath>
#include <cstdint>
#include <numeric>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "rectiflow/solver.hpp"
#include "solvers/integrals.hpp"

namespace rectiflow {
namespace {

/// Rate k is e' (dv/dx) e for the row's k-th vector e of random signs, whose expectation is the divergence.
class ProbedTrace {
 public:
  ProbedTrace(VelocityField& field, std::size_t rows, const SolveOptions& options)
      : field_(&field),
        random_(options.seed, "probes"),
        first_row_(options.first_row),
        signs_(rows, field.dimension()),
        product_(rows, field.dimension()) {}

  void operator()(const FieldPoints& at, Rows<double> velocity, Rows<double> rates) {
    const Rows<double> signs = signs_.slice(0, at.x.rows());
    const Rows<double> product = product_.slice(0, at.x.rows());
    for (std::size_t probe = 0; probe < rates.cols(); ++probe) {
      const RandomStream stream = random_.fork(probe);
      for (std::size_t i = 0; i < signs.rows(); ++i) {
        draw_signs(stream, first_row_ + (at.origin.empty() ? i : at.origin[i]), signs.row(i));
      }
      field_->jvp(at, signs, velocity, product);
      for (std::size_t i = 0; i < signs.rows(); ++i) {
        rates(i, probe) = std::inner_product(signs.row(i).begin(), signs.row(i).end(), product.row(i).begin(), 0.0);
      }
    }
  }

 private:
  static void draw_signs(const RandomStream& stream, std::size_t row, std::span<double> signs) {
    constexpr std::size_t kWordBits = 64;
    std::uint64_t word = 0;
    for (std::size_t j = 0; j < signs.size(); ++j, word >>= 1) {
      if (j % kWordBits == 0) word = stream.bits(row * signs.size() + j);
      signs[j] = 1 - 2 * static_cast<double>(word & 1);
    }
  }

  VelocityField* field_;
  RandomStream random_;
  std::size_t first_row_;
  Matrix signs_;
  Matrix product_;
};

}  // namespace

DensityChange solve_with_density(VelocityField& field, Rows<double> x, const SolveOptions& options,
                                 const TraceOptions& trace) {
  constexpr std::size_t kMostProbes = 4096;
  if (trace.probes < 2 || trace.probes > kMostProbes) {
    fail("likelihood: the number of probes is {}.\n  Give from 2, the fewest with a standard error, to {}.",
         trace.probes, kMostProbes);
  }
  const bool exact = trace.trace == Trace::automatic ? x.cols() <= kMostExactDimensions : trace.trace == Trace::exact;
  const auto exact_trace = [&](const FieldPoints& at, Rows<double> velocity, Rows<double> rates) {
    field.divergence(at, velocity, rates.flat());
  };
  const Integrand integrand = exact ? Integrand(exact_trace) : ProbedTrace(field, x.rows(), options);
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
