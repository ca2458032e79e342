#include "train/objective.hpp"

#include "backends/cpu/cpu.hpp"
#include "graph/derivatives.hpp"

namespace rectiflow {
namespace {

using graph::Value;

/// The mean velocity U over a jump satisfies U = v + jump dU/dt, with the derivative taken along the flow and the
/// jump's end held still. One forward-mode pass gives the right side.
Value mean_flow_target(Value prediction, const NetworkInput& input, Value velocity, Value tangent) {
  const auto everywhere = [&](double value) { return constant(*prediction.graph, input.t.shape(), value); };
  const Value change = jvp(prediction, {input.x, input.t, input.jump}, {tangent, everywhere(1), everywhere(-1)});
  return detach(velocity + input.jump * change);
}

}  // namespace

LossGraph::LossGraph(const Task& task, std::vector<Leg> legs, std::size_t rows, RandomStream random, Team& team)
    : rows_(rows),
      random_(random.fork(0)),
      pool_(std::move(legs), task.pairing, rows, random.fork(1), team),
      examples_(make_examples(graph, task.examples, pool_, rows, team)) {
  const NetworkInput& input = examples_->input;
  Value target = examples_->target;
  Value tangent;
  if (input.jump) {
    const NetworkInput instant{input.x, input.t, input.condition};
    if (task.teacher) {
      teacher_buffer_ = task.teacher->weights.data();
      tangent = target = apply_network(task.teacher->network, teacher_weights_, instant);
    } else {
      // The network's own velocity has the mean of the conditional one, and far less variance.
      tangent = apply_network(task.network, weights, instant);
    }
  }
  const Value prediction = apply_network(task.network, weights, input);
  if (input.jump) target = mean_flow_target(prediction, input, target, tangent);

  const Value gap = prediction - target;
  const Value weighted = gap * examples_->weight;
  const double per_element = 1.0 / (rows * gap.cols());
  objective = error = per_element * dot(weighted, gap);
  if (!input.jump) return;
  const Value size = graph::mix({{1.0 / gap.cols(), row_dots(gap, gap)}}, 0.01);
  const Value damping = detach(map(graph::Function::inverse_root, size));
  objective = per_element * dot(weighted * damping, gap);
}

void LossGraph::bind(graph::Program& program, const float* weight_buffer) const {
  weights.bind(program, weight_buffer);
  teacher_weights_.bind(program, teacher_buffer_);
  examples_->bind(program);
}

graph::Launch LossGraph::prepare(std::size_t step) {
  const graph::Launch launch{rows_, random_.fork(step)};
  pool_.prepare(step);
  examples_->prepare(launch);
  return launch;
}

FixedBatchError::FixedBatchError(const Task& task, std::vector<Leg> legs, std::size_t rows, Dtype hidden,
                                 std::uint64_t seed, Team& team)
    : loss_(task, std::move(legs), rows, RandomStream(seed, "held out"), team),
      program_(cpu::prepare(graph::make_plan({loss_.error}, {}, hidden), team, {.rows = rows})),
      launch_(loss_.prepare(0)) {}

double FixedBatchError::operator()(const float* weights) {
  float error = 0;
  loss_.bind(*program_, weights);
  program_->bind(loss_.error, &error);
  program_->run(launch_);
  return error;
}

}  // namespace rectiflow
