#include <benchmark/benchmark.h>

#include <filesystem>

#include "data/safetensors.hpp"
#include "graph/derivatives.hpp"
#include "inputs.hpp"
#include "train/step.hpp"

namespace rectiflow {
namespace {

/// The plain mlp, unless the inputs ask for resmlp, or name a network and say that rows are square images.
NetworkSpec shared_network(std::size_t dimension) {
  const auto count = [](const char* name) { return static_cast<std::size_t>(shared_number(name)); };
  NetworkSpec network{Network::mlp, dimension, 0, count("width"), count("depth")};
  if (std::filesystem::exists(shared_path("residual.npy"))) network.kind = Network::resmlp;
  if (!std::filesystem::exists(shared_path("side.npy"))) return network;
  network.kind = count("is_dit") == 0 ? Network::unet : Network::dit;
  network.image = {count("side"), count("side"), dimension / (count("side") * count("side"))};
  return network;
}

Engine shared_engine(Precision precision) {
  return choose_engine(std::filesystem::exists(shared_path("on_gpu.npy")) ? Device::cuda : Device::cpu, precision);
}

struct Work {
  Dense<float> data{shared_input("data").values.to_matrix().view()};
  std::size_t batch = static_cast<std::size_t>(shared_number("batch"));
  Task task{shared_network(data.cols())};
  OptimizerState state{initial_weights(task.network, 1, 0)};
  StepRecipe recipe{{Optimizer::adamw, 1e-3, 0, 0.01}, batch, shared_engine(Precision::automatic)};
  Team team{0};
};

/// Drawing the batch, the loss, the gradients, clipping, AdamW and averaging.
void step(benchmark::State& state) {
  Work work;
  TrainingStep train(work.task, {{{}, work.data}}, work.recipe, work.state, work.team);
  std::size_t done = 0;
  train(done++, SIZE_MAX);
  while (state.KeepRunning()) train(done++, SIZE_MAX);
  state.counters["flops"] = train.flops();
  state.counters["weights"] = static_cast<double>(trained_count(parameters_of(work.task.network)));
}
BENCHMARK(step)->UseRealTime();

/// Writes weights, one batch, its loss and its gradients, for the twin to be checked against.
void gradients(benchmark::State& state, Precision precision) {
  Work work;
  TrainingStep train(work.task, {{{}, work.data}}, work.recipe, work.state, work.team);
  for (std::size_t done = 0; done < 10; ++done) train(done, SIZE_MAX);  // The last layer starts at zero.
  train.fetch_state();

  LossGraph loss(work.task, {{{}, work.data}}, work.batch, RandomStream(1), work.team);
  const Examples& batch = loss.examples();
  graph::Values outputs = graph::gradients(loss.objective, loss.weights.values());
  outputs.insert(outputs.end(), {loss.error, batch.input.x, batch.input.t, batch.target});
  TensorFile file;
  std::vector<std::string> names;
  for (const Parameter& parameter : loss.weights.parameters()) {
    names.push_back("gradient." + parameter.name);
    file.tensors[parameter.name] =
        Dense<float>(Rows(&work.state.weights[parameter.offset], parameter.shape.rows, parameter.shape.cols));
  }
  names.insert(names.end(), {"loss", "x", "t", "target"});

  const auto program = shared_engine(precision).prepare(outputs, {}, work.batch, work.team);
  loss.bind(*program, work.state.weights.data());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const graph::Shape shape = outputs[i].shape();
    program->bind(outputs[i], (file.tensors[names[i]] = Dense<float>(shape.height(work.batch), shape.cols)).data());
  }
  while (state.KeepRunning()) program->run(loss.prepare(0));
  write_safetensors(shared_path("gradients.safetensors"), file);
}
BENCHMARK_CAPTURE(gradients, f32, Precision::f32)->UseRealTime();
BENCHMARK_CAPTURE(gradients, best, Precision::automatic)->UseRealTime();

}  // namespace
}  // namespace rectiflow
