#include <numeric>

#include "graph/graph.hpp"

namespace rectiflow::graph {

Shape Softmax::shape(const Values& in) const {
  expect(std::accumulate(groups.begin(), groups.end(), std::size_t{0}) == in.at(0).cols(), "groups fill the row");
  return in[0].shape();
}

Value Softmax::jvp(const Values& in, const Values& tangents) const {
  // Within a group the Jacobian takes v to p v - p <p, v>, and is symmetric.
  const Value all = emit(*this, in);
  Values parts;
  std::size_t first = 0;
  for (const std::size_t count : groups) {
    const Value p = emit(Slice{first, count}, {all});
    const Value v = emit(Slice{first, count}, tangents);
    const Value mean = emit(Sum{.over_rows = false, .over_places = false}, {p, v});
    parts.push_back(mix({{1, p, v}, {-1, p, mean}}));
    first += count;
  }
  return concat(parts);
}

Value Softmax::vjp(const Values& in, Value cotangent, std::size_t /*which*/) const { return jvp(in, {cotangent}); }

}  // namespace rectiflow::graph
