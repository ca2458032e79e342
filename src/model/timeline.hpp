#pragma once

#include "model/schema.hpp"
#include "rectiflow/dual.hpp"

// The model's own time runs from 0 to 1 and gives each leg an equal share, however long its gap is.
//
// Where stages have units of their own, x = m + s y at each, and the flow moves y. A straight line in x is then
//   (1 - f) x0 + f x1 = lerp(m0, m1, f) + lerp(s0, s1, f) lerp(y0, y1, u),   u = f s1 / lerp(s0, s1, f),
// so blending the units by f and running the flow to u gives the path that shared units would.
namespace rectiflow {

/// Of a time in the units of the time column, or between 0 and 1 without one. Refuses a time outside the snapshots.
[[nodiscard]] double model_time(const Schema& schema, double time);
/// The way back, with its derivative.
[[nodiscard]] Dual users_time(const Schema& schema, double t);

/// What rows are encoded in at model time t.
[[nodiscard]] Encoding units_at(const Schema& schema, double t);

}  // namespace rectiflow
