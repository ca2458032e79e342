#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/team.hpp"
#include "couplings/assignment.hpp"
#include "couplings/cost_matrix.hpp"
#include "couplings/sinkhorn.hpp"
#include "rectiflow/coupling.hpp"

namespace rectiflow {

/// Solves one coupling after another, as rectiflow/coupling.hpp describes them. It allocates only for a problem that
/// is larger than any before. Each method writes a target row for each source row into `partners`.
class Coupler {
 public:
  /// With one thread it runs on the caller's alone, so each lane of a team can own one.
  explicit Coupler(std::size_t threads = 1, const Stopper& stopper = Stopper())
      : team_(threads), assignment_(stopper), sinkhorn_(stopper) {}

  void pair_optimally(MatrixView source, MatrixView target, const PairingConditions& conditions,
                      std::span<std::size_t> partners, GroundCost cost = GroundCost::squared_distance);
  /// With classes, reports the largest error and the sum of the iterations.
  SinkhornReport pair_entropically(MatrixView source, MatrixView target, const PairingConditions& conditions,
                                   const SinkhornOptions& options, std::span<std::size_t> partners);

 private:
  /// The rows of one side that are being paired, each followed by its condition's values.
  struct Side {
    std::span<const std::size_t> members;
    Rows<double> points;
    MatrixBuffer<double> storage;
    std::vector<double> mean;
    std::vector<double> spread;

    void gather(MatrixView all, std::string_view name, MatrixView values);
    void move(std::span<const double> origin, std::span<const double> scale);
  };

  /// Gathers both sides of each class in turn, and calls `solve()`.
  template <class Solve>
  void each_class(MatrixView source, MatrixView target, const PairingConditions& conditions, const Solve& solve);
  void centre_together();
  void balance_sides(std::size_t dimension);
  void weigh_conditions(std::size_t dimension);

  Team team_;
  std::vector<std::size_t> order_;
  Side source_;
  Side target_;
  std::vector<double> scale_;
  std::vector<double> break_even_weights_;
  CostMatrix costs_;
  Assignment assignment_;
  Sinkhorn sinkhorn_;
};

}  // namespace rectiflow
