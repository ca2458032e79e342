#include "model/sampling/table_sampler.hpp"

#include <algorithm>

#include "core/blocks.hpp"
#include "model/options/option_text.hpp"
#include "model/sampling/solver_choice.hpp"

namespace rectiflow {
namespace {

SolveOptions table_solver(SampleOptions options) {
  text::check_ranges(sample_options(), options);
  if (options.solver == Method::dopri5 || options.tolerance || options.schedule || options.trace || options.probes) {
    fail(
        "a table is sampled in fixed steps along the straight path, and has no log-density.\n"
        "  Leave out --solver dopri5, --tolerance, --schedule, --trace and --probes.");
  }
  if (options.guidance)
    fail("a table has no labels for --guidance to steer towards.\n  Leave it out, and use --where.");
  options.solver = options.solver.value_or(Method::stochastic);
  SolveOptions solve = chosen_solver(options, false);
  solve.steps = options.steps.value_or(32);
  solve.noise = options.noise.value_or(1.5);
  solve.score = [](double t) { return score_weights(GaussianPath{}, t); };
  const bool listed = !solve.grid.empty();
  solve.grid = time_grid(solve);
  solve.to = 1 - 1.0 / 1024;
  for (double& time : solve.grid) time = solve.to * (listed ? time : table_time(time));
  return solve;
}

/// Each field has its own copy of the weights, so threads share the fields of a very large network, and a GPU's one.
std::size_t count_fields(const Model& model, Engine engine, std::size_t threads, std::size_t rows) {
  constexpr std::size_t kMostCopiedWeights = 1 << 26;
  constexpr std::size_t kFewestRows = 8;
  if (engine.device != Device::cpu) return 1;
  return std::clamp<std::size_t>(std::min(kMostCopiedWeights / model.weights.size(), rows / kFewestRows), 1, threads);
}

}  // namespace

TableSampler::TableSampler(const Model& model, const SampleOptions& options, std::size_t rows)
    : model_(model),
      solve_(table_solver(options)),
      engine_(choose_engine(options.device, options.precision)),
      threads_(options.threads.value_or(available_cores())),
      fields_(count_fields(model, engine_, threads_, rows)),
      team_(fields_.size()),
      block_rows_(std::clamp<std::size_t>(divide_up(rows, fields_.size()), 1, 256 * (threads_ / fields_.size()))) {}

void TableSampler::complete(std::size_t first, Rows<double> rows) {
  team_.each_task(divide_up(rows.rows(), block_rows_), [&](std::size_t block, std::size_t lane) {
    std::optional<TableField>& field = fields_[lane];
    if (!field) {
      const std::size_t threads = std::min(threads_ / fields_.size(), block_rows_);
      field.emplace(*model_.table, model_.network(), model_.weights.data(), engine_, block_rows_, threads);
    }
    const std::size_t done = block * block_rows_;
    SolveOptions solve = solve_;
    solve.first_row = first + done;
    field->complete(rows.slice(done, std::min(block_rows_, rows.rows() - done)), solve);
  });
}

void TableSampler::draw(Rows<const double> conditions, std::size_t first, Rows<double> out) {
  for (std::size_t i = 0; i < out.rows(); ++i) {
    std::copy_n(conditions.row((first + i) % conditions.rows()).begin(), out.cols(), out.row(i).begin());
  }
  complete(first, out);
}

OutputLayout table_layout(const TableSchema& table, std::size_t rows) {
  return {.columns = table.names(),
          .rows = rows,
          .cols = table.columns.size(),
          .numbers = OutputLayout::Numbers::f64,
          .formats = table.formats()};
}

}  // namespace rectiflow
