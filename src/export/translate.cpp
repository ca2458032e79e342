#include "export/translate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

namespace rectiflow {
namespace {

using graph::Instruction;
using Name = OnnxBuilder::Name;

/// A value in whichever forms have been asked for so far, so that layouts change only where they must.
struct Forms {
  /// (rows, cols), or (rows, places, cols) with several places.
  Name lines;
  /// (rows, cols, height, width), as ONNX's convolutions take it.
  Name planes;
  /// Every element, if they are equal and known.
  std::optional<double> number;
  /// Otherwise it has one row, whatever its shape says, and a runtime can work it out once.
  bool by_rows = false;
};

class Translator {
 public:
  Translator(const graph::Plan& plan, OnnxBuilder& onnx)
      : all_(plan.instructions), onnx_(onnx), forms_(all_.size()), absorbed_(all_.size()) {
    for (std::size_t id = 0; id < all_.size(); ++id) {
      if (const auto* convolution = all_[id].as<graph::Convolution>())
        planes_[convolution->image.places()] = convolution->image;
      if (const auto* squares = all_[id].as<graph::Patches>())
        absorbed_[squares->transposed ? all_[id].inputs[0] : id] = true;
    }
  }

  void give(std::size_t id, const OnnxOperand& operand) {
    if (const auto* number = std::get_if<double>(&operand)) {
      forms_[id].number = *number;
    } else {
      forms_[id] = {.lines = std::get<Name>(operand), .by_rows = all_[id].shape.batched()};
    }
  }

  Name run(std::size_t result) {
    for (std::size_t id = 0; id < all_.size(); ++id) {
      const Instruction& next = all_[id];
      if (next.as<graph::Input>() != nullptr) continue;
      if (!absorbed_[id]) forms_[id] = std::visit([&](const auto& op) { return emit(op, next); }, next.op);
      forms_[id].by_rows =
          std::any_of(next.inputs.begin(), next.inputs.end(), [&](std::size_t in) { return forms_[in].by_rows; });
    }
    return lines(result);
  }

 private:
  static constexpr auto kNormEpsilon = static_cast<float>(graph::Normalize::kEpsilon);

  static Extents line_shape(graph::Shape shape) {
    return shape.places == 1 ? extents(-1, shape.cols) : extents(-1, shape.places, shape.cols);
  }

  Name lines(std::size_t id) {
    Forms& forms = forms_[id];
    const graph::Shape shape = all_[id].shape;
    if (!forms.lines.empty()) return forms.lines;
    if (forms.number)
      return onnx_.reshape(onnx_.filled(extents(shape.places * shape.cols), *forms.number), line_shape(shape));
    graph::expect(!forms.planes.empty(), "patches stand next to a product of their own");
    return forms.lines = onnx_.reshape(onnx_.transpose(forms.planes, {0, 2, 3, 1}), line_shape(shape));
  }

  Name planes(std::size_t id, graph::Plane plane) {
    if (!forms_[id].planes.empty()) return forms_[id].planes;
    const Name image = onnx_.reshape(lines(id), extents(-1, plane.height, plane.width, all_[id].shape.cols));
    return forms_[id].planes = onnx_.transpose(image, {0, 3, 1, 2});
  }

  template <class Op>
  Forms emit(const Op& /*op*/, const Instruction& /*node*/) {
    graph::expect(false, "a sampler has no random draws, sums or derivatives");
    return {};
  }

  Forms emit(const graph::Mix& op, const Instruction& node) {
    const bool as_planes =
        node.shape.places > 1 && std::all_of(node.inputs.begin(), node.inputs.end(), [&](std::size_t in) {
          return all_[in].shape.places == 1 || !forms_[in].planes.empty();
        });
    const auto operand = [&](std::size_t in) {
      const graph::Shape shape = all_[in].shape;
      if (shape.places == node.shape.places) return as_planes ? forms_[in].planes : lines(in);
      return onnx_.reshape(lines(in), as_planes ? extents(-1, shape.cols, 1, 1) : extents(-1, 1, shape.cols));
    };
    double offset = op.offset;
    Name total;
    auto next = node.inputs.begin();
    for (const graph::Mix::Term term : op.terms) {
      double weight = term.weight;
      Name product;
      for (const auto end = next + (term.has_factor ? 2 : 1); next != end; ++next) {
        if (const auto number = forms_[*next].number) {
          weight *= *number;
        } else {
          product = product.empty() ? operand(*next) : onnx_.node("Mul", {product, operand(*next)});
        }
      }
      if (product.empty()) {
        offset += weight;
      } else {
        total =
            total.empty() ? onnx_.scaled(product, weight) : onnx_.node("Add", {total, onnx_.scaled(product, weight)});
      }
    }
    if (total.empty()) return {.number = offset};
    if (offset != 0) total = onnx_.node("Add", {total, onnx_.scalar(offset)});
    return as_planes ? Forms{.planes = total} : Forms{.lines = total};
  }

  /// Squares past the image's far edge reach into padding.
  static OnnxNode::Attributes window(const graph::Patches& squares) {
    const auto beyond = [&](std::size_t count, std::size_t length) {
      return std::max((count - 1) * squares.stride + squares.size, length + squares.padding) - length - squares.padding;
    };
    return {{"kernel_shape", extents(squares.size, squares.size)},
            {"strides", extents(squares.stride, squares.stride)},
            {"pads", extents(squares.padding, squares.padding, beyond(squares.grid().height, squares.image.height),
                             beyond(squares.grid().width, squares.image.width))}};
  }

  /// The product `node`, applied to the squares of the value `image`.
  Forms convolve(std::size_t image, const graph::Patches& squares, const Instruction& node) {
    const Name taps = onnx_.reshape(lines(node.inputs[1]), extents(squares.size, squares.size, -1, node.shape.cols));
    std::vector<Name> inputs{planes(image, squares.image), onnx_.transpose(taps, {3, 2, 0, 1})};
    if (node.inputs.size() == 3) inputs.push_back(onnx_.reshape(lines(node.inputs[2]), {-1}));
    return {.planes = onnx_.node("Conv", inputs, window(squares))};
  }

  Forms emit(const graph::Convolution& op, const Instruction& node) {
    return convolve(node.inputs[0], {op.image, graph::Convolution::kSize, 1, 1}, node);
  }

  Forms emit(const graph::Product& op, const Instruction& node) {
    graph::expect(!op.transpose_a && !op.transpose_b, "a sampler transposes nothing");
    const Instruction& first = all_[node.inputs[0]];
    if (const auto* squares = first.as<graph::Patches>(); squares != nullptr && !squares->transposed) {
      return convolve(first.inputs[0], *squares, node);
    }
    std::vector<Name> inputs;
    inputs.reserve(node.inputs.size());
    for (const std::size_t in : node.inputs) inputs.push_back(lines(in));
    if (node.shape.places == 1) return {onnx_.node("Gemm", inputs)};
    const Name product = onnx_.node("MatMul", {inputs[0], inputs[1]});
    return {inputs.size() == 3 ? onnx_.node("Add", {product, inputs[2]}) : product};
  }

  /// Transposed, with the product before it. That product's bias differs from tap to tap, so it is spread out too.
  Forms emit(const graph::Patches& op, const Instruction& node) {
    const Instruction& product = all_[node.inputs[0]];
    graph::expect(product.as<graph::Product>() != nullptr, "patches stand next to a product of their own");
    const auto spread = [&](const Name& image, std::size_t matrix) {
      const Name taps = onnx_.reshape(lines(matrix), extents(-1, op.size, op.size, node.shape.cols));
      return onnx_.node("ConvTranspose", {image, onnx_.transpose(taps, {0, 3, 1, 2})}, window(op));
    };
    const Name image = spread(planes(product.inputs[0], op.grid()), product.inputs[1]);
    if (product.inputs.size() == 2) return {.planes = image};
    const Name ones = onnx_.filled(extents(1, 1, op.grid().height, op.grid().width), 1);
    return {.planes = onnx_.node("Add", {image, spread(ones, product.inputs[2])})};
  }

  Forms emit(const graph::Concat& /*op*/, const Instruction& node) {
    const bool by_rows =
        std::any_of(node.inputs.begin(), node.inputs.end(), [&](std::size_t in) { return forms_[in].by_rows; });
    std::vector<Name> parts;
    parts.reserve(node.inputs.size());
    for (const std::size_t in : node.inputs)
      parts.push_back(by_rows && !forms_[in].by_rows ? onnx_.for_each_row(lines(in)) : lines(in));
    return {onnx_.concat(parts)};
  }

  Name columns(const Name& x, std::size_t first, std::size_t count) {
    return onnx_.node(
        "Slice", {x, onnx_.integers(extents(first)), onnx_.integers(extents(first + count)), onnx_.integers({-1})});
  }

  Forms emit(const graph::Slice& op, const Instruction& node) {
    return {columns(lines(node.inputs[0]), op.first, op.count)};
  }

  Forms emit(const graph::Reshape& /*op*/, const Instruction& node) {
    return {onnx_.reshape(lines(node.inputs[0]), line_shape(node.shape))};
  }

  Forms emit(const graph::Normalize& op, const Instruction& node) {
    const std::size_t cols = node.shape.cols;
    if (op.kind == graph::Normalize::Kind::group) {
      const graph::Plane plane = planes_.at(node.shape.places);
      const Name sets = onnx_.reshape(planes(node.inputs[0], plane), extents(0, op.groups, -1));
      const Name normal = onnx_.node("InstanceNormalization",
                                     {sets, onnx_.filled(extents(op.groups), 1), onnx_.filled(extents(op.groups), 0)},
                                     {{"epsilon", kNormEpsilon}});
      return {.planes = onnx_.reshape(normal, extents(-1, cols, plane.height, plane.width))};
    }
    const Name x = lines(node.inputs[0]);
    const Name ones = onnx_.filled(extents(cols), 1);
    if (op.kind == graph::Normalize::Kind::layer)
      return {onnx_.node("LayerNormalization", {x, ones}, {{"epsilon", kNormEpsilon}})};
    // Runtimes know this sequence, scale included, and run it as one kernel.
    const Name mean = onnx_.node("ReduceMean", {onnx_.node("Pow", {x, onnx_.scalar(2)})}, {{"axes", Extents{-1}}});
    const Name root = onnx_.node("Sqrt", {onnx_.node("Add", {mean, onnx_.scalar(kNormEpsilon)})});
    return {onnx_.node("Mul", {onnx_.node("Div", {x, root}), ones})};
  }

  Forms emit(const graph::Attention& op, const Instruction& node) {
    const std::size_t cols = node.shape.cols;
    const std::size_t width = cols / op.heads;
    const auto heads = [&](std::size_t third, Extents order) {
      const Name part = columns(lines(node.inputs[0]), third * cols, cols);
      return onnx_.transpose(onnx_.reshape(part, extents(-1, node.shape.places, op.heads, width)), std::move(order));
    };
    const Name scores = onnx_.node("MatMul", {heads(0, {0, 2, 1, 3}), heads(1, {0, 2, 3, 1})});
    const Name shares = onnx_.node("Softmax", {onnx_.scaled(scores, 1 / std::sqrt(width))});
    const Name mixed = onnx_.node("MatMul", {shares, heads(2, {0, 2, 1, 3})});
    return {onnx_.reshape(onnx_.transpose(mixed, {0, 2, 1, 3}), line_shape(node.shape))};
  }

  Forms emit(const graph::Map& op, const Instruction& node) {
    const auto apply = [&](const Name& x) {
      switch (op.function) {
        case graph::Function::silu: return onnx_.node("Mul", {x, onnx_.node("Sigmoid", {x})});
        case graph::Function::sine: return onnx_.node("Sin", {onnx_.scaled(x, 2 * std::numbers::pi)});
        default: return onnx_.node("Reciprocal", {onnx_.node("Sqrt", {x})});
      }
    };
    const Forms& x = forms_[node.inputs[0]];
    return x.planes.empty() ? Forms{.lines = apply(lines(node.inputs[0]))} : Forms{.planes = apply(x.planes)};
  }

  const std::vector<Instruction>& all_;
  OnnxBuilder& onnx_;
  std::vector<Forms> forms_;
  /// Patches and the product beside them become one convolution, which the second of the two emits.
  std::vector<bool> absorbed_;
  /// By their number of places.
  std::map<std::size_t, graph::Plane> planes_;
};

}  // namespace

Name translate(const graph::Plan& plan, const std::map<std::size_t, OnnxOperand>& inputs, graph::Value result,
               OnnxBuilder& onnx) {
  Translator translator(plan, onnx);
  for (const auto& [node, operand] : inputs) {
    if (const auto bound = plan.bindings.find(node); bound != plan.bindings.end())
      translator.give(bound->second, operand);
  }
  return translator.run(plan.bindings.at(result.id));
}

}  // namespace rectiflow
