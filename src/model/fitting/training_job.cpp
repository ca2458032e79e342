#include "model/fitting/training_job.hpp"

#include <zlib.h>

#include "core/atomic_file.hpp"
#include "data/safetensors.hpp"
#include "model/fitting/balance.hpp"
#include "model/fitting/preview.hpp"
#include "model/options/image_defaults.hpp"
#include "model/options/option_text.hpp"
#include "rectiflow/cluster.hpp"

namespace rectiflow {
namespace {

namespace fs = std::filesystem;

/// The checkpoint's options, once it is clear that the user asks for nothing else. Threads and the device may differ.
FitOptions resumed_options(const FitOptions& asked, FitOptions recorded, const fs::path& checkpoint) {
  const OptionValues defaults = option_values({});
  OptionValues earlier = option_values(recorded);
  for (const auto& [name, value] : option_values(asked)) {
    const bool is_default = defaults.contains(name) && defaults.at(name) == value;
    if (is_default || name == "budget" || name == "threads" || name == "device" || earlier[name] == value) continue;
    fail(
        "{} comes from a run with --{} {}, not {}.\n  Resume with the same options, or leave out --resume to start "
        "again.",
        checkpoint.string(), name, earlier[name].empty() ? "unset" : earlier[name], value);
  }
  if (asked.threads || joined_ranks() != nullptr) recorded.threads = asked.threads;
  recorded.device = asked.device;
  return recorded;
}

std::uint32_t checksum_of(std::span<const std::byte> bytes, std::uint32_t so_far) {
  return bytes.empty() ? so_far : crc32_z(so_far, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// The ends of a teacher's trajectories are rounded differently by other devices and numbers of ranks, so the weights
/// that its student starts with stand in for them.
std::uint32_t fingerprint_of(const Model& model, const Populations& rows) {
  std::uint32_t sum = 0;
  for (const Population& stage : rows.stages) {
    if (model.lineage.empty() || &stage != &rows.stages.back()) {
      sum = fingerprint_of(stage, sum);
    } else {
      sum = checksum_of(std::as_bytes(stage.conditions.flat()),
                        checksum_of(std::as_bytes(std::span(model.weights)), sum));
    }
  }
  return sum;
}

/// Ranks that disagreed would train nonsense, or wait for each other for ever.
void check_agreement(Ranks& ranks, const FitOptions& options, std::uint32_t fingerprint) {
  if (from_first_rank(&ranks, fingerprint) != fingerprint) {
    fail("its data is not the same as rank 0's.\n  Give every rank the same files.");
  }
  OptionValues values = option_values(options);
  values.erase("threads");
  std::uint32_t sum = 0;
  for (const auto& [name, value] : values) sum = checksum_of(std::as_bytes(std::span(value)), sum);
  if (from_first_rank(&ranks, sum) != sum)
    fail("its options are not the same as rank 0's.\n  Give every rank the same command.");
  if (options.batch < ranks.size()) {
    fail("{} ranks cannot share a batch of {}.\n  Raise --batch, or start fewer ranks.", ranks.size(),
         options.batch.value());
  }
}

/// Passes on what went wrong after the last step, once the run is in its checkpoint if it can be put there.
template <class Cause>
[[noreturn]] void keep_finished_run(const Cause& cause, const RunPlan& plan, const RunState& state,
                                    const fs::path& checkpoint) {
  if (!plan.checkpoint) throw;
  try {
    plan.checkpoint(state);
  } catch (const Error&) {
    fail<Cause>("{}", cause.what());
  }
  fail<Cause>("{}\n  The finished run is in {}. Add --resume to save it.", cause.what(), checkpoint.string());
}

}  // namespace

TrainingJob::TrainingJob(FitOptions& options, Destination destination, Monitor monitor)
    : destination_(std::move(destination)), monitor_(std::move(monitor)) {
  set_options(options, option_values(options));
  if (options.steps && options.budget) fail("--steps and --budget both set the run's length.\n  Give one of them.");
  const fs::path& file = destination_.file;
  if (file.empty() && destination_.resume) fail("there is nothing to resume without a file.\n  Name the model's file.");
  if (!file.empty()) {
    if (cluster_rank() == 0) const AtomicFile trial(file);
    if (fs::is_regular_file(file) && fs::file_size(file) > 0 && !looks_like_safetensors(file)) {
      fail("{} exists and is not a model.\n  Choose another name, ending in .safetensors.", file.string());
    }
    if (!fs::is_other(file)) checkpoint_path_ = fs::path(file) += ".checkpoint";
  }

  const bool found = !checkpoint_path_.empty() && fs::exists(checkpoint_path_);
  Ranks* ranks = joined_ranks();
  if (from_first_rank(ranks, found && destination_.resume) != (found && destination_.resume)) {
    fail("only some of the ranks can see {}.\n  Put it where all of them can read it.", checkpoint_path_.string());
  }
  if (found && destination_.resume) {
    const Schedule& schedule = options.path.schedule;
    checkpoint_ = load_checkpoint(checkpoint_path_,
                                  {schedule.is_builtin() ? std::nullopt : std::optional(schedule), options.own_path});
    if (checkpoint_->model.options.device == Device::cuda && options.device == Device::cpu) {
      monitor_.note("This run began on a GPU and now continues on the CPU; add --device cuda to stay on a GPU.");
    }
    options = resumed_options(options, checkpoint_->model.options, checkpoint_path_);
  } else if (found) {
    monitor_.note(fmt::format("Starting again; --resume would go on from {}.", checkpoint_path_.string()));
  } else if (destination_.resume) {
    // A bare --resume after a long run has ended must not replace its model with a default one.
    if (fs::is_regular_file(file) && !options.steps && !options.budget) {
      fail("{} is finished and has no checkpoint.\n  Leave out --resume to train it again.", file.string());
    }
    monitor_.note(
        fmt::format("There is no checkpoint beside {}, so training starts from the beginning.", file.string()));
  }
  const std::size_t sharing = ranks != nullptr ? ranks->sharing_cores() : 1;
  if (!options.threads) options.threads = std::max<std::size_t>(available_cores() / sharing, 1);
}

void TrainingJob::check_preview(const Model& model, const Inputs& start) const {
  if (cluster_rank() == 0 && !destination_.preview.empty()) check_preview_file(model, start, destination_);
}

Flow TrainingJob::run(Model model, const Populations& rows, Inputs start, std::optional<Teacher> teacher) && {
  check_preview(model, start);
  const FitOptions& options = model.options;
  const std::uint32_t fingerprint = fingerprint_of(model, rows);
  Ranks* ranks = joined_ranks();
  if (ranks != nullptr) check_agreement(*ranks, options, fingerprint);
  const bool writes = cluster_rank() == 0;
  if (checkpoint_ &&
      (checkpoint_->fingerprint != fingerprint || checkpoint_->model.schema.points != model.schema.points ||
       checkpoint_->model.schema.stages != model.schema.stages ||
       checkpoint_->model.schema.image != model.schema.image || checkpoint_->model.lineage != model.lineage)) {
    fail("{} comes from a run on other data.\n  Resume with the same files, or leave out --resume to start again.",
         checkpoint_path_.string());
  }
  RunState state = checkpoint_ ? std::move(checkpoint_->run)
                               : RunState{OptimizerState(model.weights), std::move(model.weights), {*options.steps}};
  state.history.resumed_from = state.history.done;

  RunPlan plan{
      model.task(),
      {{options.optimizer, *options.lr, *options.warmup, *options.weight_decay, options.clip, options.averaging},
       *options.batch,
       choose_engine(options.device, options.precision),
       options.seed,
       ranks},
      rows.legs(false),
      rows.legs(true),
      options.budget ? std::optional(options.budget->count()) : std::nullopt,
      clock_,
      {}};
  plan.task.teacher = teacher;
  // A jump regressed on its pair takes half the work of one that follows the teacher's field, and is right from the
  // first step, which a short run on images needs.
  if (teacher && model.schema.image) plan.task.examples.whole_jumps = ImageRetraining::kWholeJumps;
  start.monitor = monitor_;
  if (writes && can_preview(model) && (!destination_.preview.empty() || monitor_.on_preview)) {
    plan.preview = [&](const RunState& now) {
      model.weights = now.optimizer.average;
      show_preview(model, start, now.history.done, destination_.preview);
    };
  }
  if (writes && !checkpoint_path_.empty()) {
    plan.checkpoint = [&](const RunState& now) { save_checkpoint(model, now, fingerprint, checkpoint_path_); };
  }
  try {
    Team team(*options.threads);
    run_training(plan, state, team, monitor_);
  } catch (const Interrupted& interruption) {
    if (checkpoint_path_.empty()) throw;
    fail<Interrupted>("{}\n  The work so far is in {}, which can be sampled as it is. Add --resume to go on.",
                      interruption.what(), checkpoint_path_.string());
  }

  Model trained = model;
  trained.has_critic = false;
  trained.weights = state.best;
  trained.weights.resize(buffer_size(parameters_of(trained.network())));
  trained.history = state.history;
  trained.options.steps = state.history.steps;
  trained.options.budget.reset();
  if (!writes) return Flow(std::make_shared<const Model>(std::move(trained)));
  try {
    if (trained.table) balance_classes(trained, monitor_);
    if (!destination_.file.empty()) save_model(trained, destination_.file);
  } catch (const Interrupted& cause) {
    keep_finished_run(cause, plan, state, checkpoint_path_);
  } catch (const Error& cause) {
    keep_finished_run(cause, plan, state, checkpoint_path_);
  }
  if (!checkpoint_path_.empty()) fs::remove(checkpoint_path_);
  if (plan.preview) show_preview(trained, start, trained.history.done, destination_.preview);
  return Flow(std::make_shared<const Model>(std::move(trained)));
}

}  // namespace rectiflow
