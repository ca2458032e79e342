#include <cmath>

#include "graph/graph.hpp"

namespace rectiflow::graph {

Shape Input::shape(const Values& /*in*/) const { return size; }

Shape Noise::shape(const Values& /*in*/) const { return {kBatch, cols}; }

std::uint32_t Mask::threshold() const { return static_cast<std::uint32_t>(std::lround(keep * (1 << 16))); }

Shape Mask::shape(const Values& /*in*/) const {
  expect(size.batched(), "a mask has a row for each row of the batch");
  return size;
}

Shape Draw::shape(const Values& in) const {
  expect(in.size() == 1 && !in[0].shape().batched(), "rows are drawn from one table");
  return {kBatch, in[0].cols()};
}

Shape Detach::shape(const Values& in) const { return in.at(0).shape(); }

Shape Update::shape(const Values& in) const {
  const std::size_t states = rule == Rule::adam ? 4 : (rule == Rule::descend ? 2 : 1);
  expect(in.size() == first_state() + states && in[1].shape() == Shape{}, "an update has the inputs of its rule");
  expect(rule == Rule::momentum || in[2].shape() == Shape{1, kRates}, "an update's rates are one row");
  for (std::size_t i = first_state(); i < in.size(); ++i) {
    const auto* state = in[i].graph->nodes()[in[i].id].as<Input>();
    expect(state != nullptr && !state->frozen && state->size == in[0].shape(), "an update's state is a graph input");
  }
  return in[0].shape();
}

}  // namespace rectiflow::graph
