#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "rectiflow/matrix.hpp"

namespace rectiflow {

/// Row i of the source goes with row `permutation[i]` of the target.
using Permutation = std::vector<std::size_t>;

/// The most rows that either side of a coupling may have. Memory is 4 bytes a pair (1 GiB at the limit), and up to
/// twice that for Sinkhorn or for more sources than targets.
inline constexpr std::size_t kMostCoupledRows = 16384;

/// What source row i and target row i both carry. Pairing across conditions would make the source depend on them.
struct PairingConditions {
  /// Rows are paired only within their class.
  std::span<const std::size_t> classes = {};
  /// Their squared distance is added to the cost, weighted so that 1% of the pairs whose values differ remain cheaper
  /// than the source row's pair as given.
  MatrixView values = {};
};

struct PairingOptions {
  PairingConditions conditions = {};
  /// 0 means every core. Results do not depend on it.
  std::size_t threads = 0;
  /// Polled often, on the caller's thread. Once it returns true the work throws `Interrupted`.
  std::function<bool()> should_stop = {};
};

/// Pairs each source row with one target row at the least total squared distance.
/// With n sources and m targets, each target is used n / m times, rounded up or down, at the least cost that allows.
/// Points are centred in f64 and each cost is then rounded to f32; the result is the optimum of those costs.
[[nodiscard]] Permutation optimal_pairing(MatrixView source, MatrixView target, const PairingOptions& options = {});

struct SinkhornOptions {
  /// The plan is proportional to exp(-squared distance / epsilon). A bridge of noise sigma needs 2 sigma^2.
  double epsilon = 1;
  /// The largest marginal error to accept. Rounding puts a floor near 1e-6.
  double tolerance = 1e-3;
  std::size_t most_iterations = 10000;
  std::uint64_t seed = 0;
};

struct SinkhornReport {
  /// Every source sends exactly its share. This is the sum over targets of |mass received - 1 / targets|.
  double marginal_error = 0;
  std::size_t iterations = 0;
};

struct EntropicPairing {
  /// A target row for each source row, drawn independently from its row of the plan, so targets may repeat.
  std::vector<std::size_t> partners;
  SinkhornReport report;
};

/// Draws pairs from the entropic transport plan between two sets of any sizes. Throws `Error` if it does not converge.
[[nodiscard]] EntropicPairing entropic_pairing(MatrixView source, MatrixView target, const SinkhornOptions& sinkhorn,
                                               const PairingOptions& options = {});

}  // namespace rectiflow
