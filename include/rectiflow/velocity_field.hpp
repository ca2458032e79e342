#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "rectiflow/matrix.hpp"

namespace rectiflow {

/// Where a field is evaluated. Each row has its own time, because each row has its own step control.
struct FieldPoints {
  Rows<const double> x;
  std::span<const double> t;
  /// Which of the caller's rows each point is, for fields with a condition per row. Empty means 0, 1, 2, ...
  std::span<const std::size_t> origin = {};
};

/// Writes the direction of one probe at each point from `first` on. Several threads may call it at once.
using ProbeDirections = std::function<void(std::size_t probe, std::size_t first, Rows<float> directions)>;

/// A time-dependent vector field v(x, t). An object holds scratch space, so it serves one caller at a time.
class VelocityField {
 public:
  virtual ~VelocityField() = default;

  [[nodiscard]] virtual std::size_t dimension() const = 0;
  virtual void velocity(const FieldPoints& at, Rows<double> velocity) = 0;
  /// The velocity and (dv/dx) direction. The default takes central differences.
  virtual void jvp(const FieldPoints& at, Rows<const double> direction, Rows<double> velocity, Rows<double> product);
  /// The velocity, and e' (dv/dx) e for the direction e of each probe. `forms` has a column for each. The default takes
  /// one jvp for each.
  virtual void probe(const FieldPoints& at, const ProbeDirections& directions, Rows<double> velocity,
                     Rows<double> forms);
  /// The velocity and the exact trace of dv/dx. The default probes along each axis.
  virtual void divergence(const FieldPoints& at, Rows<double> velocity, std::span<double> divergence);
};

}  // namespace rectiflow
