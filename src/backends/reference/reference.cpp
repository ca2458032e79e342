#include "backends/reference/reference.hpp"

#include <algorithm>
#include <cmath>

#include "backends/reference/formulas.hpp"
#include "backends/reference/over_places.hpp"

namespace rectiflow::reference {
namespace {

template <class Use>
double with_formula(graph::Function function, const Use& use) {
  switch (function) {
    case graph::Function::silu: return use(Silu());
    case graph::Function::sine: return use(Sine());
    default: return use(InverseRoot());
  }
}

/// Gives element (i, j) of a node's result, as a matrix.
class Element {
 public:
  Element(const graph::Node& node, std::vector<Matrix>& values, const graph::Launch& launch, std::size_t i,
          std::size_t j)
      : node_(node), values_(values), launch_(launch), i_(i), j_(j) {}

  double operator()(const graph::Input& /*op*/) const {
    graph::expect(false, "an input is given, not computed");
    return 0;
  }
  double operator()(const graph::Noise& op) const {
    return launch_.random.fork(op.stream).normal((launch_.first_row + i_) * op.cols + j_);
  }
  double operator()(const graph::Mask& op) const {
    const std::uint64_t element = (launch_.first_row * op.size.places + i_) * op.size.cols + j_;
    return (launch_.random.fork(op.stream).bits(element / 4) >> 16 * (element % 4) & 0xFFFF) < op.threshold() ? 1 : 0;
  }
  double operator()(const graph::Reshape& /*op*/) const { return in(0).flat()[i_ * node_.shape.cols + j_]; }
  double operator()(const graph::Draw& op) const {
    return in(0)(launch_.random.fork(op.stream).below(launch_.first_row + i_, in(0).rows()), j_);
  }
  double operator()(const graph::Detach& /*op*/) const { return here(0); }
  double operator()(const graph::Slice& op) const { return in(0)(i_, op.first + j_); }

  double operator()(const graph::Mix& op) const {
    double total = op.offset;
    std::size_t next = 0;
    for (const graph::Mix::Term term : op.terms) {
      const double value = here(next++);
      total += term.weight * value * (term.has_factor ? here(next++) : 1);
    }
    return total;
  }

  double operator()(const graph::Product& op) const {
    const Matrix& a = in(0);
    const Matrix& b = in(1);
    double total = node_.inputs.size() == 3 ? here(2) : 0;
    for (std::size_t k = 0; k < (op.transpose_a ? a.rows() : a.cols()); ++k) {
      total += (op.transpose_a ? a(k, i_) : a(i_, k)) * (op.transpose_b ? b(j_, k) : b(k, j_));
    }
    return total;
  }

  double operator()(const graph::Sum& op) const {
    const std::size_t places = node_.input_shapes[0].places;
    double total = 0;
    for (std::size_t r = row(); r < (op.over_rows ? in(0).rows() / places : row() + 1); ++r) {
      for (std::size_t p = place(); p < (op.over_places ? places : place() + 1); ++p) {
        for (std::size_t j = j_; j < (op.over_cols ? in(0).cols() : j_ + 1); ++j) {
          total += in(0)(r * places + p, j) * (node_.inputs.size() == 2 ? in(1)(r * places + p, j) : 1);
        }
      }
    }
    return total;
  }

  double operator()(const graph::Concat& /*op*/) const {
    std::size_t part = 0;
    std::size_t j = j_;
    while (j >= in(part).cols()) j -= in(part++).cols();
    return in(part)(i_, j);
  }

  double operator()(const graph::Map& op) const {
    return with_formula(op.function, [&](auto formula) { return formula.value(here(0)); });
  }
  double operator()(const graph::MapJacobian& op) const {
    return with_formula(op.function, [&](auto formula) { return formula.slope(here(0)) * here(1); });
  }

  double operator()(const graph::Softmax& op) const {
    std::size_t group = 0;
    std::size_t first = 0;
    while (j_ >= first + op.groups[group]) first += op.groups[group++];
    double total = 0;
    for (std::size_t j = first; j < first + op.groups[group]; ++j) total += std::exp(in(0)(i_, j) - here(0));
    return 1 / total;
  }

  double operator()(const graph::Update& op) const {
    using Rule = graph::Update::Rule;
    if (op.rule == Rule::momentum) return nesterov_direction(clipped(here(0), here(1)), here(2));
    const Rates rates{in(2)(0, 0), in(2)(0, 1), in(2)(0, 2), in(2)(0, 3), in(2)(0, 4)};
    const double direction =
        op.rule == Rule::adam ? adam_direction(clipped(here(0), here(1)), rates, here(5), here(6)) : here(0) * here(1);
    descend(direction, rates, here(3), here(4));
    return direction;
  }

 private:
  [[nodiscard]] Matrix& in(std::size_t which) const { return values_[node_.inputs[which]]; }
  /// The element of an input that lines up with this one, broadcast if need be.
  [[nodiscard]] double& here(std::size_t which) const {
    const std::size_t places = node_.input_shapes[which].places;
    return in(which)((row() * places + place() % places) % in(which).rows(), j_ % in(which).cols());
  }
  [[nodiscard]] std::size_t row() const { return i_ / node_.shape.places; }
  [[nodiscard]] std::size_t place() const { return i_ % node_.shape.places; }

  const graph::Node& node_;
  std::vector<Matrix>& values_;
  const graph::Launch& launch_;
  std::size_t i_;
  std::size_t j_;
};

class ReferenceProgram final : public graph::Program {
 public:
  explicit ReferenceProgram(graph::Plan plan) : Program(std::move(plan)) {}

  void run(const graph::Launch& launch) override {
    std::vector<Matrix> values;
    const auto write_back = [&](std::size_t id) {
      std::transform(values[id].flat().begin(), values[id].flat().end(), bound(id),
                     [](double value) { return static_cast<float>(value); });
    };
    for (const graph::Instruction& next : plan().instructions) {
      const std::size_t id = values.size();
      if (next.as<graph::Input>() != nullptr) {
        values.emplace_back(Rows(bound(id), next.shape.height(launch.rows), next.shape.cols));
        continue;
      }
      values.push_back(evaluate(next, values, launch));
      if (next.external) write_back(id);
      if (const auto* update = next.as<graph::Update>()) {
        for (const std::size_t state : std::span(next.inputs).subspan(update->first_state())) write_back(state);
      }
    }
  }
};

}  // namespace

Matrix evaluate(const graph::Node& node, std::vector<Matrix>& values, const graph::Launch& launch) {
  Matrix result(node.shape.height(launch.rows), node.shape.cols);
  Operands in;
  for (const std::size_t input : node.inputs) in.push_back(&values[input]);
  std::visit(
      [&](const auto& op) {
        if constexpr (std::is_invocable_v<Element, decltype(op)>) {
          for (std::size_t i = 0; i < result.rows(); ++i) {
            for (std::size_t j = 0; j < result.cols(); ++j) result(i, j) = Element(node, values, launch, i, j)(op);
          }
        } else {
          compute(op, in, node.shape.places, result);
        }
      },
      node.op);
  return result;
}

std::unique_ptr<graph::Program> prepare(graph::Plan plan) {
  return std::make_unique<ReferenceProgram>(std::move(plan));
}

}  // namespace rectiflow::reference
