// Compiled and never run: it shows that the formulas which Highway uses are also valid device code.
#include "graph/ops.hpp"

namespace rectiflow::device {

using Real = float;
#define RECTIFLOW_FORMULA __device__ __forceinline__
RECTIFLOW_FORMULA Real real(double value) { return static_cast<float>(value); }
RECTIFLOW_FORMULA Real multiply_add(Real a, Real b, Real c) { return fmaf(a, b, c); }
RECTIFLOW_FORMULA Real minimum(Real a, Real b) { return fminf(a, b); }
RECTIFLOW_FORMULA Real square_root(Real x) { return sqrtf(x); }
RECTIFLOW_FORMULA Real sine_of_turns(Real x) { return sinpif(2 * x); }
#include "backends/formulas-inl.hpp"

__global__ void use_every_formula(float* v, Rates rates) {
  v[0] = Silu::value(v[0]) + Silu::slope(v[0]) + Sine::slope(v[1]) + InverseRoot::slope(v[2]) + rms_scale(v[3]);
  v[1] = normal_from(v[4], v[5]) + nesterov_direction(v[6], v[7]);
  descend(adam_direction(clipped(v[8], v[9]), rates, v[10], v[11]), rates, v[12], v[13]);
}

}  // namespace rectiflow::device
