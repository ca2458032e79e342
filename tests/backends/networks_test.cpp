#include <rapidcheck.h>

#include "backends/cpu/cpu.hpp"
#include "backends/cpu/kernels.hpp"
#include "backends/reference/reference.hpp"
#include "graph/derivatives.hpp"
#include "nets/network.hpp"
#include "support/gpus.hpp"
#include "support/matrices.hpp"

namespace rectiflow::testing {
namespace {

template <class... Sizes>
std::size_t any_size_of(Sizes... sizes) {
  return *rc::gen::element<std::size_t>(sizes...);
}

bool takes_images(const NetworkSpec& spec) { return spec.kind == Network::unet || spec.kind == Network::dit; }

NetworkSpec any_network() {
  NetworkSpec spec{.kind = *rc::gen::element(Network::mlp, Network::resmlp, Network::unet, Network::dit),
                   .conditions = any_size_of(0, 1, 5),
                   .depth = any_size_of(1, 2),
                   .mean_flow = *rc::gen::arbitrary<bool>()};
  const bool images = takes_images(spec);
  if (images) spec.image = {any_size_of(1, 2, 5, 11), any_size_of(1, 3, 10), any_size_of(1, 3)};
  spec.dimension = images ? spec.image.size() : any_size_of(1, 2, 4, 5, 33);
  spec.width = images ? any_size_of(3, 4, 5, 12) : any_size_of(3, 4, 5, 17, 100);
  return spec;
}

/// A network's velocity, its tangent and its weights' gradients, as one plan on random numbers.
class NetworkAndDerivatives {
 public:
  NetworkAndDerivatives(const NetworkSpec& spec, std::size_t rows) : rows_(rows) {
    const auto batch = [&](std::size_t cols) {
      return cols == 0 ? graph::Value{} : graph_.input({graph::kBatch, cols});
    };
    Weights weights(graph_, false);
    const NetworkInput input{batch(spec.dimension), batch(1), batch(spec.conditions), batch(spec.mean_flow ? 1 : 0),
                             0.1};
    const graph::Value velocity = apply_network(spec, weights, input);
    outputs_ = graph::gradients(dot(velocity, batch(spec.dimension)), weights.values());
    outputs_.insert(outputs_.end(), {velocity, graph::jvp(velocity, {input.x}, {batch(spec.dimension)})});
    for (graph::Value& output : outputs_) output = 2 * output;  // Two gradients can be one node.
  }

  [[nodiscard]] graph::Plan plan(Dtype hidden) const { return graph::make_plan(outputs_, {}, hidden); }

  /// All the results, end to end.
  Matrix run(graph::Program& program) {
    std::map<std::size_t, Dense<float>> memory;
    for (const auto& [id, instruction] : program.plan().bindings) {
      const graph::Shape shape = graph_.nodes()[id].shape;
      const double spread = shape.batched() ? 1 : 0.5 / std::sqrt(std::max<std::size_t>(shape.rows, 4));
      memory[id] = Dense<float>(normal_matrix(shape.height(rows_), shape.cols, id, 0, spread).view());
      program.bind({&graph_, id}, memory[id].data());
    }
    program.run({rows_});
    std::vector<double> all;
    for (const graph::Value output : outputs_) {
      all.insert(all.end(), memory[output.id].flat().begin(), memory[output.id].flat().end());
    }
    return {1, all.size(), all};
  }

 private:
  std::size_t rows_;
  graph::Graph graph_;
  graph::Values outputs_;
};

}  // namespace

TEST(AnyNetwork, MatchesTheReferenceAtOddSizesOnAnyNumberOfLanesAndOnTheStandIn) {
  EXPECT_TRUE(rc::check([] {
    const NetworkSpec spec = any_network();
    const std::size_t rows = takes_images(spec) ? any_size_of(1, 2, 3, 19) : any_size_of(1, 2, 33, 300);
    const cpu::ProgramOptions options{rows + any_size_of(0, 0, 1, 500), *rc::gen::arbitrary<bool>()};
    Team team(any_size_of(1, 3, 64));
    NetworkAndDerivatives network(spec, rows);
    const Matrix expected = network.run(*reference::prepare(network.plan(Dtype::f32)));
    const double size = largest_difference(expected, Matrix(1, expected.size()));
    for (const Dtype hidden : {Dtype::f32, Dtype::bf16}) {
      const auto check = [&](const std::unique_ptr<graph::Program>& program) {
        RC_ASSERT(largest_difference(network.run(*program), expected) < (hidden == Dtype::f32 ? 1e-4 : 0.1) * size);
      };
      check(cuda::prepare(network.plan(hidden), open_or_skip(Gpu::stand_in), {rows, options.poison}));
      if (hidden == Dtype::f32 || cpu::has_bf16()) check(cpu::prepare(network.plan(hidden), team, options));
    }
  }));
}

}  // namespace rectiflow::testing
