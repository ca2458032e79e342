#pragma once

#include <optional>
#include <string>
#include <vector>

#include "report/motion.hpp"

namespace rectiflow::report {

/// The marginal path at the nodes of a lattice, with a frame for each of a `Motion`'s.
struct Marginal {
  /// Each is (nodes, 1), and (nodes, dimensions).
  std::vector<Matrix> density;
  std::vector<Matrix> velocity;
};

/// Both sides are blurred by one Gaussian kernel K: the density is K * p, and the velocity (K * p u) / (K * p).
/// So the learnt side, which comes from particles, estimates just what the exact side is, in any projection and over
/// any conditions. The blur also keeps the exact side finite at t = 1.
struct Marginals {
  Marginals(const Subject& subject, const Motion& motion);

  std::vector<Axis> axes;
  /// The centres of `side` cells along each axis. The first coordinate changes fastest.
  std::size_t side;
  Matrix nodes;
  Marginal learnt;
  std::optional<Marginal> exact;
};

/// Why the marginal field is not known in closed form, if it is not.
[[nodiscard]] std::optional<std::string> why_no_exact_field(const Model& model);

}  // namespace rectiflow::report
