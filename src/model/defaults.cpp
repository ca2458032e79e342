#include "model/defaults.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/blocks.hpp"
#include "core/fail.hpp"
#include "core/memory_limit.hpp"
#include "core/team.hpp"

namespace rectiflow {
namespace {

template <class T, class U>
void settle(std::optional<T>& option, U value) {
  if (!option) option = static_cast<T>(value);
}

/// The floating-point operations that a budget buys on a typical core. Only sizes follow from this, not the length.
double flops_within(const FitOptions& options) {
  const double per_core = hidden_type(options.precision) == Dtype::bf16 ? 300e9 : 100e9;
  return options.budget->count() * per_core * std::min(*options.threads, available_cores());
}

/// Forward and backward, for one row.
double flops_per_row(const Model& model) { return 6.0 * trained_count(parameters_of(model.network())); }

/// Settles the optimiser and the run's length, given the network and the operations to spend.
void settle_run(Model& model, double flops) {
  FitOptions& options = model.options;
  const double rows_seen = flops / flops_per_row(model) / (options.objective == Objective::meanflow ? 2 : 1);
  // Muon's own cost equals that of a batch of five times the width, so longer runs take larger batches.
  const auto ideal = static_cast<std::size_t>(0.4 * std::sqrt(rows_seen));
  settle(options.batch, std::clamp<std::size_t>(std::bit_floor(ideal), 256, 4096));
  settle(options.steps,
         std::max(round_up(static_cast<std::size_t>(rows_seen / *options.batch), 100), std::size_t{200}));
  settle(options.warmup, std::min<std::size_t>(*options.steps / 20, 100));
  settle(options.lr, options.optimizer == Optimizer::muon ? 0.02 : 3e-3 * std::min(1.0, 128.0 / *options.width));
  settle(options.weight_decay, 0.01);
}

}  // namespace

double default_holdout(std::size_t rows) { return std::min(0.1, 5000.0 / rows); }

void settle_options(Model& model, std::size_t rows) {
  FitOptions& options = model.options;
  const std::size_t dimension = model.schema.points.dimension();
  const double numbers = static_cast<double>(rows) * dimension;
  // The work that the data can put to use: past this, a network has little left to learn but the rows themselves.
  const double useful = std::clamp(2e7 * numbers, 5e10, 2e13) * (options.objective == Objective::meanflow ? 3 : 1);
  const double flops = options.budget ? flops_within(options) : useful;

  const std::size_t by_work = flops < 3e11 ? 64 : (flops < 1.5e13 ? 128 : (flops < 4e14 ? 256 : 512));
  const std::size_t by_data = numbers < 4e3 ? 64 : (numbers < 1e5 ? 128 : (numbers < 2e6 ? 256 : 512));
  settle(options.width, std::max(std::min(by_work, by_data), std::min<std::size_t>(round_up(2 * dimension, 64), 256)));
  settle(options.depth, options.network == Network::mlp ? 4 : 5);
  if (options.network == Network::resmlp) {
    // Detail finer than the spacing of the rows cannot be learnt, only memorised.
    settle(options.frequency, std::clamp(0.01 * std::pow(rows, 1.0 / std::max<std::size_t>(dimension, 2)), 0.2, 4.0));
  }
  settle(options.time_sampling, TimeSampling::uniform);
  if (options.coupling == Coupling::ot || options.coupling == Coupling::sinkhorn) settle(options.coupling_batch, 512);
  settle_run(model, flops);
}

void settle_retraining_options(Model& model, const Model& teacher) {
  FitOptions& options = model.options;
  const bool distilling = options.objective == Objective::meanflow;
  const double flops =
      options.budget ? flops_within(options) : std::max(teacher.history.flops, 2e11) * (distilling ? 2 : 1);
  settle(options.time_sampling, TimeSampling::u_shaped);
  settle(options.lr, options.optimizer == Optimizer::muon ? 0.01 : 1e-3);
  settle_run(model, 0.8 * flops);
  // A trajectory costs as much as training on twenty rows. This many take a fifth of the work, and at most 256 MB.
  const std::size_t most = (std::size_t{1} << 25) / (model.schema.points.dimension() + model.schema.condition_width());
  settle(options.pairs, std::min(std::max<std::size_t>(*options.steps * *options.batch / 80, 4096), most));
}

void check_memory(const Model& model) {
  const NetworkSpec network = model.network();
  const double weights = buffer_size(parameters_of(network));
  // Five buffers of state, their copies in a checkpoint, gradients and Muon's scratch; then each lane's tiles.
  const double tiles = 256.0 * (4 * network.depth * network.width + 12 * network.dimension) * *model.options.threads;
  const double bytes = sizeof(float) * (14 * weights + tiles);
  if (bytes <= memory_limit()) return;
  fail(
      "a network of width {} and depth {} needs about {:.3g} GB of memory to train, and {:.3g} GB is available.\n"
      "  Lower --width or --depth.",
      network.width, network.depth, bytes / 1e9, memory_limit() / 1e9);
}

}  // namespace rectiflow
