#include "model/options/defaults.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/blocks.hpp"
#include "core/fail.hpp"
#include "core/memory_limit.hpp"
#include "core/team.hpp"
#include "graph/buffers.hpp"
#include "model/options/image_defaults.hpp"

namespace rectiflow {
namespace {

constexpr double kImageAdamRate = 1e-3;

template <class T, class U>
void settle(std::optional<T>& option, U value) {
  if (!option) option = static_cast<T>(value);
}

/// The floating-point operations that a budget buys on a typical core. Only sizes follow from this, not the length.
double flops_within(const FitOptions& options) {
  const double per_core = choose_engine(options.device, options.precision).hidden == Dtype::bf16 ? 300e9 : 100e9;
  // A guess, and a low one, since small networks leave most of a GPU idle.
  constexpr std::size_t kCoresLikeAGpu = 32;
  const std::size_t cores =
      options.device == Device::cuda ? kCoresLikeAGpu : std::min(*options.threads, available_cores());
  Ranks* ranks = joined_ranks();
  return from_first_rank(ranks, options.budget->count() * per_core * cores) * (ranks != nullptr ? ranks->size() : 1);
}

graph::Plan forward_plan(const NetworkSpec& network) {
  graph::Graph graph;
  Weights weights(graph, true);
  const auto rows = [&](std::size_t cols) { return cols == 0 ? graph::Value{} : graph.input({graph::kBatch, cols}); };
  const NetworkInput input{rows(network.dimension), rows(1), rows(network.conditions)};
  return graph::make_plan({apply_network(network, weights, input)}, {}, Dtype::f32);
}

/// What one row leaves behind on its way forward, all of which its gradient may need.
double bytes_per_row(const NetworkSpec& network) {
  const graph::Plan plan = forward_plan(network);
  std::vector<std::size_t> by_rows;
  for (std::size_t id = 0; id < plan.instructions.size(); ++id) {
    const graph::Instruction& instruction = plan.instructions[id];
    if (instruction.phase == graph::Phase::rows && instruction.as<graph::Input>() == nullptr) by_rows.push_back(id);
  }
  return static_cast<double>(plan_buffers(plan, by_rows, 1, false).bytes);
}

/// Settles the optimiser and the run's length, given the network and the operations to spend.
void settle_run(Model& model, double flops) {
  FitOptions& options = model.options;
  const bool follows_field = options.objective == Objective::meanflow && (!model.schema.image || model.lineage.empty());
  const double rows_seen = flops / flops_per_row(model) / (follows_field ? 2 : 1);
  // Longer runs take larger batches, and more so where the targets are noisy, as those of independent pairs are.
  const bool noisy =
      options.coupling == Coupling::independent && options.objective == Objective::flow && model.lineage.empty();
  const auto ideal = static_cast<std::size_t>((noisy ? 0.8 : 0.3) * std::sqrt(rows_seen));
  settle(options.batch, std::clamp<std::size_t>(std::bit_floor(ideal), 256, 4096));
  settle(options.steps,
         std::max(round_up(static_cast<std::size_t>(rows_seen / *options.batch), 100), std::size_t{200}));
  settle(options.warmup, std::min<std::size_t>(*options.steps / 20, 100));
  settle(options.lr, options.optimizer == Optimizer::muon ? 0.02 : 3e-3 * std::min(1.0, 128.0 / *options.width));
  settle(options.weight_decay, 0.01);
}

/// After a few hundred passes, and a few more for more rows, a network has little left to learn but the rows
/// themselves.
double flops_before_memorising(const Model& model, std::size_t rows) {
  return (300 + rows / 38.0) * rows * flops_per_row(model);
}

/// Puts off memorising where rows are few.
double weight_decay_for(std::size_t rows) { return std::clamp(2 * std::pow(400.0 / rows, 1.25), 0.01, 2.0); }

void settle_table_options(Model& model, std::size_t rows) {
  FitOptions& options = model.options;
  const TableSpace space(*model.table);
  const std::size_t learnt = space.number_columns.size() + space.groups.size();
  const double cells = static_cast<double>(rows) * learnt;
  const double most = options.budget ? flops_within(options) : 8e13;
  const std::size_t by_work = most < 3e11 ? 64 : (most < 1.5e13 ? 128 : 256);
  const std::size_t by_data = cells < 4e3 ? 64 : (cells < 1e5 ? 128 : (cells < 3e5 ? 192 : 256));
  settle(options.width, std::max(std::min(by_work, by_data), std::min<std::size_t>(round_up(2 * learnt, 64), 256)));
  settle(options.depth, 5);
  if (options.network == Network::resmlp) settle(options.frequency, 0.5);
  settle(options.time_sampling, TimeSampling::uniform);
  settle(options.weight_decay, weight_decay_for(rows));
  settle_run(model, options.budget ? most : std::min(flops_before_memorising(model, rows), most));
}

void settle_image_options(Model& model, std::size_t rows) {
  FitOptions& options = model.options;
  const ImageDefaults defaults = image_defaults(*options.network, rows);
  settle(options.width, defaults.width);
  settle(options.depth, defaults.depth);
  settle(options.batch, defaults.batch);
  settle(options.lr, options.optimizer == Optimizer::muon ? defaults.lr : kImageAdamRate);
  settle(options.dropout, options.objective == Objective::flow ? defaults.dropout : 0);
  settle(options.time_sampling, defaults.times);
  settle_run(model, options.budget ? flops_within(options) : defaults.flops);
}

void settle_image_retraining(Model& model, const Model& teacher) {
  using Defaults = ImageRetraining;
  FitOptions& options = model.options;
  settle(options.batch, teacher.options.batch.value());
  settle(options.lr, options.optimizer == Optimizer::muon ? Defaults::kLr : kImageAdamRate / 2);
  settle(options.pair_steps, Defaults::kPairSteps);
  const double flops = options.budget ? flops_within(options) : Defaults::kWork * teacher.history.flops;
  const double cost = model.has_critic ? Defaults::kCostWithCritic : 1;
  settle_run(model, (1 - Defaults::kDrawing) * flops / cost);
  // With a budget the clock ends the drawing, so the count only has to be enough for a fast machine.
  const double drawing = Defaults::kDrawing / (1 - Defaults::kDrawing) * (options.budget ? 2 : 1);
  const double evaluations = 2.0 * *options.pair_steps * (options.guidance.value_or(1) == 1 ? 1 : 2);
  const double pairs = drawing * 3 * cost * *options.steps * *options.batch / evaluations;
  constexpr double kMostBytes = 1 << 30;
  settle(options.pairs, std::max<double>(std::min(pairs, kMostBytes / bytes_per_pair(model)), kLeastPairs));
}

}  // namespace

double flops_per_row(const Model& model) { return 3 * forward_plan(model.network()).flops(1); }

double default_holdout(const Schema& schema, std::size_t rows) {
  return schema.image ? std::min(0.05, 1000.0 / rows) : std::min(0.1, 5000.0 / rows);
}

std::size_t waypoints_for(const Model& student) {
  // Images are distilled by regression on the ends alone.
  const bool follows_field = student.options.objective == Objective::meanflow && !student.schema.image;
  return follows_field && student.options.coupling == Coupling::paired ? 3 : 0;
}

std::size_t bytes_per_pair(const Model& student) {
  const Schema& schema = student.schema;
  const std::size_t dimension = schema.points.dimension();
  const std::size_t condition = sizeof(float) * schema.condition_width();
  if (schema.image) return condition + dimension + 2 * sizeof(std::size_t);
  return condition + (2 + waypoints_for(student)) * sizeof(float) * dimension;
}

void settle_options(Model& model, std::size_t rows) {
  FitOptions& options = model.options;
  if (model.table) return settle_table_options(model, rows);
  if (!model.schema.classes.empty()) settle(options.label_dropout, 0.1);
  if (options.coupling == Coupling::ot) settle(options.coupling_batch, model.schema.image ? 256 : 1024);
  if (options.coupling == Coupling::sinkhorn) settle(options.coupling_batch, model.schema.image ? 256 : 512);
  if (is_for_images(*options.network)) return settle_image_options(model, rows);
  const std::size_t dimension = model.schema.points.dimension();
  const double numbers = static_cast<double>(rows) * dimension;
  constexpr double kLeastFlops = 1e11;
  const double effort =
      (options.objective == Objective::meanflow ? 4 : 1) * (options.coupling == Coupling::ot ? 0.6 : 1);
  const double useful = effort * std::clamp(1.1e7 * numbers, kLeastFlops, 2e13);
  const double flops = options.budget ? flops_within(options) : useful;

  // Few dimensions gain more from many rows than from a wide network. Twice the width takes some thirty times the work.
  std::size_t width = dimension <= 8 ? 64 : (dimension <= 64 ? 128 : 256);
  for (double work = std::min(flops, 30 * useful); work > 1e13 * std::pow(width / 64.0, 2) && width < 1024; work /= 8)
    width *= 2;
  settle(options.width, width);
  settle(options.depth, options.network == Network::mlp ? 4 : 6);
  if (options.network == Network::resmlp) {
    // Detail finer than the spacing of the rows cannot be learnt, only memorised.
    settle(options.frequency, std::clamp(0.04 * std::pow(rows, 0.5 / std::max<std::size_t>(dimension, 2)), 0.1, 2.0));
  }
  settle(options.time_sampling, TimeSampling::uniform);
  // More than this would blur tight clusters.
  if (dimension > 8) settle(options.weight_decay, std::min(weight_decay_for(rows), 0.5));
  const double most = effort * std::max(flops_before_memorising(model, rows), kLeastFlops);
  settle_run(model, options.budget ? flops : std::min(flops, most));
}

void settle_retraining_options(Model& model, const Model& teacher) {
  FitOptions& options = model.options;
  settle(options.time_sampling, TimeSampling::u_shaped);
  if (model.schema.image) return settle_image_retraining(model, teacher);
  const bool distilling = options.objective == Objective::meanflow;
  const double flops =
      options.budget ? flops_within(options) : std::max(teacher.history.flops, 2e11) * (distilling ? 2.5 : 1);
  settle_run(model, 0.8 * flops);
  // A trajectory costs as much as training on twenty rows. This many take a fifth of the work, and at most 256 MB.
  const std::size_t most = (std::size_t{1} << 28) / bytes_per_pair(model);
  settle(options.pairs, std::min(std::max<std::size_t>(*options.steps * *options.batch / 80, 4096), most));
}

void check_memory(const Model& model) {
  const NetworkSpec network = model.network();
  const double weights = buffer_size(parameters_of(network));
  // Five buffers of state, their copies in a checkpoint, gradients and Muon's scratch; then each lane's tiles.
  const FitOptions& options = model.options;
  const double tile_rows = is_for_images(network.kind) ? 2 : 256;
  const double tiles = tile_rows * bytes_per_row(network) * (network.mean_flow ? 3 : 1) * *options.threads;
  // Images are gathered a batch at a time, for training, for the held-out error and for a transport problem.
  const double gathered = model.schema.image ? 8.0 * *options.batch + 6.0 * options.coupling_batch.value_or(0) : 0;
  // Winograd's convolutions read two more copies, each four times the size.
  const double copies = network.kind == Network::unet ? 22 : 14;
  const double bytes = sizeof(float) * (copies * weights + gathered * network.dimension) + tiles;
  if (bytes <= memory_limit()) return;
  fail(
      "a network of width {} and depth {} needs about {:.3g} GB of memory to train, and {:.3g} GB is available.\n"
      "  Lower {}.",
      network.width, network.depth, bytes / 1e9, memory_limit() / 1e9,
      model.schema.image ? "--size, --width, --depth or --batch" : "--width or --depth");
}

}  // namespace rectiflow
