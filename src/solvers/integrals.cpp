#include "solvers/integrals.hpp"

#include "core/fail.hpp"
#include "solvers/methods.hpp"

namespace rectiflow {
namespace {

void join_columns(Rows<const double> left, Rows<const double> right, Rows<double> joined) {
  for (std::size_t i = 0; i < joined.rows(); ++i) {
    for (std::size_t j = 0; j < joined.cols(); ++j)
      joined(i, j) = j < left.cols() ? left(i, j) : right(i, j - left.cols());
  }
}

/// Fills `part` from the columns of `whole` that start at `first`.
void take_columns(Rows<const double> whole, std::size_t first, Rows<double> part) {
  for (std::size_t i = 0; i < part.rows(); ++i) {
    for (std::size_t j = 0; j < part.cols(); ++j) part(i, j) = whole(i, first + j);
  }
}

/// The field on (x, integrals).
class AugmentedField final : public VelocityField {
 public:
  AugmentedField(const Integrand& integrand, std::size_t rows, std::size_t coordinates, std::size_t integrals)
      : integrand_(integrand), x_(rows, coordinates), velocity_(rows, coordinates), rates_(rows, integrals) {}

  [[nodiscard]] std::size_t dimension() const override { return x_.cols() + rates_.cols(); }

  void velocity(const FieldPoints& at, Rows<double> velocity) override {
    const std::size_t rows = at.x.rows();
    take_columns(at.x, 0, x_.slice(0, rows));
    integrand_({x_.slice(0, rows), at.t, at.origin}, velocity_.slice(0, rows), rates_.slice(0, rows));
    join_columns(velocity_, rates_, velocity);
  }

 private:
  const Integrand& integrand_;
  Matrix x_;
  Matrix velocity_;
  Matrix rates_;
};

}  // namespace

SolveCounts solve_with_integrals(const VelocityField& field, const Integrand& integrand, Rows<double> x,
                                 Rows<double> integrals, const SolveOptions& options) {
  if (options.method == Method::stochastic) {
    fail(
        "solver: density and straightness follow smooth trajectories, which the stochastic sampler does not "
        "have.\n  Choose a deterministic solver, such as dopri5.");
  }
  check_problem(field, x, options);
  AugmentedField augmented(integrand, x.rows(), x.cols(), integrals.cols());
  Matrix state(x.rows(), augmented.dimension());
  join_columns(x, integrals, state);
  SolveOptions inner = options;
  if (options.on_time) {
    inner.on_time = [&](std::size_t index, Rows<const double> now) {
      take_columns(now, 0, x);
      options.on_time(index, x);
    };
  }
  const SolveCounts counts = integrate(augmented, state, x.cols(), inner);
  take_columns(state, 0, x);
  take_columns(state, x.cols(), integrals);
  return counts;
}

}  // namespace rectiflow
