#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "graph/value.hpp"
#include "simd/convolution.hpp"

// Every op has three rules, which stand together in its file under ops/:
//   shape(in)                  the shape of the result
//   jvp(in, tangents)          the tangent of the result; at least one of `tangents` is not empty
//   vjp(in, cotangent, which)  the cotangent of input `which`
namespace rectiflow::graph {

#define RECTIFLOW_OP_RULES                                                 \
  [[nodiscard]] Shape shape(const Values& in) const;                       \
  [[nodiscard]] Value jvp(const Values& in, const Values& tangents) const; \
  [[nodiscard]] Value vjp(const Values& in, Value cotangent, std::size_t which) const

/// The family of ops through which no derivative passes.
struct Opaque {
  [[nodiscard]] static Value jvp(const Values& /*in*/, const Values& /*tangents*/) { return {}; }
  [[nodiscard]] static Value vjp(const Values& /*in*/, Value /*cotangent*/, std::size_t /*which*/) { return {}; }
};

/// Memory that the caller binds. What follows from frozen inputs alone is computed once.
struct Input : Opaque {
  Shape size;
  bool frozen = false;
  [[nodiscard]] Shape shape(const Values& in) const;
};

/// Standard normal draws. Row i depends on the launch's random stream, on `stream` and on i alone.
struct Noise : Opaque {
  std::size_t cols = 1;
  std::uint64_t stream = 0;
  [[nodiscard]] Shape shape(const Values& in) const;
};

/// 1 with probability `keep`, and otherwise 0. Element e, counted through the whole batch, is kept if the 16-bit
/// quarter e % 4 of its stream's word e / 4 is below `threshold()`.
struct Mask : Opaque {
  Shape size;
  double keep = 1;
  std::uint64_t stream = 0;
  [[nodiscard]] std::uint32_t threshold() const;
  [[nodiscard]] Shape shape(const Values& in) const;
};

/// A batch of random rows of a table. Tables of one height that share a `stream` get the same rows.
struct Draw : Opaque {
  std::uint64_t stream = 0;
  [[nodiscard]] Shape shape(const Values& in) const;
};

struct Detach : Opaque {
  [[nodiscard]] Shape shape(const Values& in) const;
};

/// offset + sum of weight * a, or of weight * a * b. An operand's axis of length 1 is broadcast.
struct Mix {
  struct Term {
    double weight = 1;
    bool has_factor = false;
  };
  std::vector<Term> terms;
  double offset = 0;
  Shape size;
  RECTIFLOW_OP_RULES;
};

/// a b for each place of a, plus a bias row if there is a third input; a transposed a is summed over its places too.
/// The flags keep a side in f32 where the rest runs in bf16.
struct Product {
  bool transpose_a = false;
  bool transpose_b = false;
  bool precise_operands = false;
  bool precise_result = false;
  RECTIFLOW_OP_RULES;
};

/// The sum of a, or of a * b, over some axes.
struct Sum {
  bool over_rows = true;
  bool over_cols = true;
  bool over_places = true;
  RECTIFLOW_OP_RULES;
};

/// Matrices side by side.
struct Concat {
  RECTIFLOW_OP_RULES;
};

/// Columns `first` to `first + count`.
struct Slice {
  std::size_t first = 0;
  std::size_t count = 1;
  RECTIFLOW_OP_RULES;
};

/// The numbers of each row, in the same order, as this many places.
struct Reshape {
  std::size_t places = 1;
  RECTIFLOW_OP_RULES;
};

/// How the places of a row lie in an image, line after line.
struct Plane {
  std::size_t height = 1;
  std::size_t width = 1;
  [[nodiscard]] std::size_t places() const { return height * width; }
};

/// Cuts an image into squares, one to a place, with columns in the order (down, across, channel). Square (i, j) starts
/// at pixel (i, j) * stride - padding, and is zero outside the image. Transposed, it adds squares up into an image.
/// With a product after it this shrinks an image, and transposed with a product before it, it enlarges one.
struct Patches {
  Plane image;
  std::size_t size = 1;
  std::size_t stride = 1;
  std::size_t padding = 0;
  bool transposed = false;
  /// Of the squares.
  [[nodiscard]] Plane grid() const;
  RECTIFLOW_OP_RULES;
};

/// Patches{image, 3, 1, 1}(x) w, without the patches being stored, or one of its two gradients.
struct Convolution {
  using Gives = ConvolutionGives;
  static constexpr std::size_t kSize = 3;
  static constexpr std::size_t kTaps = kSize * kSize;
  Plane image;
  Gives gives = Gives::output;
  RECTIFLOW_OP_RULES;
};

/// Scales sets of numbers to a mean square of 1. With a second input it is the Jacobian at the first, which is
/// symmetric, applied to the second.
struct Normalize {
  enum class Kind : std::uint8_t {
    rms,    ///< The columns of each place.
    layer,  ///< The same, less their mean.
    group,  ///< Each of `groups` runs of columns over all the places of a row, less their mean.
  };
  /// Added to the mean square.
  static constexpr double kEpsilon = 1e-6;
  Kind kind = Kind::rms;
  std::size_t groups = 1;
  RECTIFLOW_OP_RULES;
};

/// softmax(q k' / sqrt(d)) v among the places of each row. The first input holds q, k and v side by side, and each of
/// those its heads of d columns.
struct Attention {
  enum class Gives : std::uint8_t {
    output,
    tangent,   ///< Of the output, where the second input is that of the first.
    gradient,  ///< Of the first input, where the second is that of the output.
  };
  std::size_t heads = 1;
  Gives gives = Gives::output;
  RECTIFLOW_OP_RULES;
};

/// Element-wise functions.
enum class Function : std::uint8_t {
  silu,
  sine,          ///< sin(2 pi x)
  inverse_root,  ///< 1 / sqrt(x)
};

struct Map {
  Function function = Function::silu;
  RECTIFLOW_OP_RULES;
};

/// The Jacobian of `function` at the first input, applied to the second.
struct MapJacobian {
  Function function = Function::silu;
  RECTIFLOW_OP_RULES;
};

/// The softmax of each group of columns, at each place. `groups` are their widths, from left to right.
struct Softmax {
  std::vector<std::size_t> groups;
  RECTIFLOW_OP_RULES;
};

/// An optimiser rule, which overwrites the graph inputs that hold its state. `backends/formulas-inl.hpp` has the
/// formulas. `rates` is one row: learning rate, weight decay, averaging rate and Adam's two bias corrections.
struct Update : Opaque {
  enum class Rule : std::uint8_t {
    adam,      ///< (gradient, clip, rates, weights, average, mean, square)
    momentum,  ///< (gradient, clip, mean); the result is the Nesterov direction
    descend,   ///< (direction, scale, rates, weights, average)
  };
  static constexpr std::size_t kRates = 5;
  static constexpr double kMeanDecay = 0.9;
  static constexpr double kSquareDecay = 0.99;
  static constexpr double kMomentum = 0.95;
  Rule rule = Rule::adam;
  /// Its inputs from this one on are overwritten.
  [[nodiscard]] std::size_t first_state() const { return rule == Rule::momentum ? 2 : 3; }
  [[nodiscard]] Shape shape(const Values& in) const;
};

#undef RECTIFLOW_OP_RULES

using Op = std::variant<Input, Noise, Mask, Draw, Detach, Mix, Product, Sum, Concat, Slice, Reshape, Patches,
                        Convolution, Normalize, Attention, Map, MapJacobian, Softmax, Update>;

struct Term {
  double weight = 1;
  Value value = {};
  Value factor = {};
};

/// Terms whose `value` is empty are left out.
[[nodiscard]] Value mix(const std::vector<Term>& terms, double offset = 0);
[[nodiscard]] Value mix(Graph& graph, Shape size, const std::vector<Term>& terms, double offset = 0);
[[nodiscard]] std::vector<Term> terms_of(const Mix& op, const Values& in);
[[nodiscard]] Value constant(Graph& graph, Shape size, double value);
[[nodiscard]] inline Value operator+(Value a, Value b) { return mix({{1, a}, {1, b}}); }
[[nodiscard]] inline Value operator-(Value a, Value b) { return mix({{1, a}, {-1, b}}); }
[[nodiscard]] inline Value operator*(Value a, Value b) { return mix({{1, a, b}}); }
[[nodiscard]] inline Value operator*(double weight, Value a) { return mix({{weight, a}}); }

/// Adds a node to the graph of its inputs.
[[nodiscard]] Value emit(Op op, const Values& in);
[[nodiscard]] inline Value map(Function function, Value x) { return emit(Map{function}, {x}); }
[[nodiscard]] inline Value detach(Value x) { return emit(Detach{}, {x}); }
[[nodiscard]] inline Value column(Value x, std::size_t index) { return emit(Slice{index, 1}, {x}); }
[[nodiscard]] inline Value dot(Value a, Value b) { return emit(Sum{}, {a, b}); }
[[nodiscard]] inline Value row_dots(Value a, Value b) { return emit(Sum{.over_rows = false}, {a, b}); }
/// Empty parts are left out.
[[nodiscard]] Value concat(Values parts);

}  // namespace rectiflow::graph
