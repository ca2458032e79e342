#include <benchmark/benchmark.h>

#include "couplings/coupler.hpp"
#include "inputs.hpp"

namespace rectiflow {
namespace {

/// Batches that follow one another in two arrays, all paired by one solver as in training.
class Batches {
 public:
  /// Calls `solve(source, target, partners)` on each, ending with the first.
  template <class Solve>
  void each(const Solve& solve) {
    for (std::size_t end = source_.values.rows(); end > 0; end -= rows_) {
      solve(source_.values.slice(end - rows_, rows_), target_.values.slice(end - rows_, rows_), partners_);
    }
  }

  [[nodiscard]] double first_cost() const {
    const Matrix source = source_.values.to_matrix();
    const Matrix target = target_.values.to_matrix();
    double cost = 0;
    for (std::size_t i = 0; i < rows_; ++i) cost += squared_distance(source.row(i), target.row(partners_[i]));
    return cost;
  }

 private:
  Data source_ = shared_input("source");
  Data target_ = shared_input("target");
  std::size_t rows_ = static_cast<std::size_t>(shared_number("rows"));
  Permutation partners_ = Permutation(rows_);
};

void exact(benchmark::State& state) {
  Batches batches;
  Coupler coupler;
  while (state.KeepRunning()) {
    batches.each([&](MatrixView source, MatrixView target, Permutation& partners) {
      coupler.pair_optimally(source, target, {}, partners);
    });
  }
  state.counters["cost"] = batches.first_cost();
}
BENCHMARK(exact)->UseRealTime();

void sinkhorn(benchmark::State& state) {
  Batches batches;
  Coupler coupler(available_cores());
  const SinkhornOptions options{.epsilon = shared_number("epsilon"), .tolerance = shared_number("tolerance")};
  SinkhornReport report;
  while (state.KeepRunning()) {
    batches.each([&](MatrixView source, MatrixView target, Permutation& partners) {
      report = coupler.pair_entropically(source, target, {}, options, partners);
    });
  }
  state.counters["iterations"] = static_cast<double>(report.iterations);
}
BENCHMARK(sinkhorn)->UseRealTime();

}  // namespace
}  // namespace rectiflow
