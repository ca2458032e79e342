// The element-wise formulas, written once for every back end. Include this inside a namespace that supplies the type
// `Real` and, on it, real(), multiply_add(), minimum(), square_root(), exp2(), log() and sine_of_turns(), with
// RECTIFLOW_FORMULA defined as the qualifiers that the compiler wants. It has no guard because each such namespace
// includes it anew.

/// 2^x, or something huge where that would overflow.
RECTIFLOW_FORMULA Real saturating_exp2(Real x) { return exp2(minimum(x, real(120))); }

/// 1 / sigmoid(x).
template <class V>
RECTIFLOW_FORMULA V inverse_sigmoid(V x) {
  return real(1) + saturating_exp2(x * real(-1.4426950408889634));
}

/// It runs on most of what a network computes, so it also takes types that trade precision for speed.
struct Silu {
  template <class V>
  static RECTIFLOW_FORMULA V value(V x) {
    return x / inverse_sigmoid(x);
  }
  template <class V>
  static RECTIFLOW_FORMULA V slope(V x) {
    const V s = real(1) / inverse_sigmoid(x);
    return multiply_add(x * s, real(1) - s, s);
  }
};

struct Sine {
  static RECTIFLOW_FORMULA Real value(Real x) { return sine_of_turns(x); }
  static RECTIFLOW_FORMULA Real slope(Real x) { return real(6.283185307179586) * sine_of_turns(x + real(0.25)); }
};

struct InverseRoot {
  static RECTIFLOW_FORMULA Real value(Real x) { return real(1) / square_root(x); }
  static RECTIFLOW_FORMULA Real slope(Real x) { return real(-0.5) * value(x) / x; }
};

/// Normalisation takes x to scale x + shift, and its Jacobian takes v to scale v + pull x + shift.
struct Normalizer {
  Real scale;
  Real shift;
  Real pull;

  // Spelt out, because what the compiler would make is not built for the instruction set at hand.
  RECTIFLOW_FORMULA Normalizer() : Normalizer(real(1), real(0), real(0)) {}
  RECTIFLOW_FORMULA Normalizer(Real a, Real b, Real c) : scale(a), shift(b), pull(c) {}
};

/// From means over a set. Where the set is not centred, those of x and of v are given as 0.
RECTIFLOW_FORMULA Normalizer normalizer(Real x, Real x_x) {
  // Rounding can take the variance below zero.
  const Real scale = InverseRoot::value(real(graph::Normalize::kEpsilon) - minimum(x * x - x_x, real(0)));
  return {scale, real(0) - scale * x, real(0)};
}

RECTIFLOW_FORMULA Normalizer normalizer(Real x, Real x_x, Real v, Real x_v) {
  const Real scale = normalizer(x, x_x).scale;
  const Real pull = scale * scale * scale * (x * v - x_v);
  return {scale, real(0) - multiply_add(scale, v, pull * x), pull};
}

/// Box-Muller, from two integers below 2^24.
RECTIFLOW_FORMULA Real normal_from(Real first, Real second) {
  const Real unit = real(1.0 / (1 << 24));
  return square_root(real(-2) * log(multiply_add(first, unit, unit))) * sine_of_turns(second * unit);
}

/// The row of numbers that an `Update` takes, in order.
struct Rates {
  Real learning;
  Real decay;
  Real averaging;
  /// 1 / (1 - beta^step) for each of Adam's moments.
  Real mean_correction;
  Real square_correction;
};

/// `clip` is the limit on the gradient's norm over its norm.
RECTIFLOW_FORMULA Real clipped(Real gradient, Real clip) { return gradient * minimum(clip, real(1)); }

/// One step with decoupled weight decay, after which the running average moves towards the new weight.
RECTIFLOW_FORMULA void descend(Real direction, const Rates& rates, Real& weight, Real& average) {
  weight = weight - rates.learning * multiply_add(rates.decay, weight, direction);
  average = multiply_add(rates.averaging, weight - average, average);
}

RECTIFLOW_FORMULA Real adam_direction(Real gradient, const Rates& rates, Real& mean, Real& square) {
  mean = multiply_add(real(1 - graph::Update::kMeanDecay), gradient - mean, mean);
  square = multiply_add(real(1 - graph::Update::kSquareDecay), gradient * gradient - square, square);
  return mean * rates.mean_correction / (square_root(square * rates.square_correction) + real(1e-8));
}

RECTIFLOW_FORMULA Real nesterov_direction(Real gradient, Real& mean) {
  mean = multiply_add(real(graph::Update::kMomentum), mean, gradient);
  return multiply_add(real(graph::Update::kMomentum), mean, gradient);
}
