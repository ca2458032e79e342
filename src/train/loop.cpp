#include "train/loop.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"

namespace rectiflow {
namespace {

/// Losses are taken at steps that grow geometrically. That catches a small set's early optimum, costs little in a long
/// run, and does not depend on the run's length.
std::size_t next_review_after(std::size_t step, bool images) {
  return step + std::max<std::size_t>(images ? 128 : 16, step / 6);
}

/// A checkpoint or a preview is followed by at least this many times its own length in training.
constexpr double kTrainingPerChore = 110;

/// A part of a run that has its own task and its own rise and fall of the learning rate.
struct RunPart {
  Task task;
  std::optional<double> budget;
  /// It ends when half of the run's steps are done.
  bool is_first_half = false;
  std::size_t first_step = 0;
};

/// Its targets come from a teacher's field, which the rows only say where to read.
bool follows_teacher(const Task& task) { return task.teacher && task.examples.whole_jumps == 0; }

/// Later weights win unless their error on `rows` held-out rows is higher by this share.
double slack_for(const RunPart& part, bool images, std::size_t rows) {
  const Task& task = part.task;
  // What learns nothing from the rows cannot overfit them. That includes any second half.
  if (part.first_step > 0 || follows_teacher(task)) return HUGE_VAL;
  // Jumps, an image's fine detail and a table's rare categories go on improving after this error has levelled off.
  if (task.examples.jumps || images) return 0.02;
  const double noise = 0.4 / std::sqrt(rows * task.network.dimension);
  return task.table ? std::max(noise, 0.005) : noise;
}

class Run {
 public:
  Run(const RunPlan& plan, const RunPart& part, RunState& state, Team& team, const Monitor& monitor)
      : plan_(plan),
        part_(part),
        state_(state),
        history_(state.history),
        monitor_(monitor),
        step_(part.task, plan.training, plan.recipe, state.optimizer, team),
        budget_(part.budget) {
    if (plan.held_out.empty()) return;
    // A jump's target comes from the network itself, so a run on data is judged by its instantaneous error.
    Task judged = part.task;
    judged.examples.jumps = plan.task.teacher.has_value();
    judged.examples.target = Target::conditional;
    judged.network.has_critic = false;
    // For images a review costs about as much as one step.
    const std::size_t rows =
        images_ ? 3 * plan.recipe.batch : std::clamp<std::size_t>(8 * plan.recipe.batch, 2048, 8192);
    held_out_error_.emplace(judged, plan.held_out, rows, plan.recipe.engine, plan.recipe.seed, team, ranks_);
    slack_ = slack_for(part, images_, rows);
  }

  void finish() {
    while (history_.done < end()) {
      const double error = step_(history_.done - part_.first_step, end() - part_.first_step);
      if (!std::isfinite(error)) diverged(error);
      if (history_.done++ == 0) history_.losses.push_back({.step = 0, .training = error});
      history_.flops += step_.flops();
      state_.recent_error += error;
      const Pulse pulse = take_pulse();
      if (budget_) pace(pulse.now);
      const std::size_t next_review = next_review_after(history_.losses.back().step, images_);
      if (history_.done == end() || history_.done == next_review) review();
      if (history_.done < history_.steps) attend(pulse);
    }
    history_.marginal_error = std::max(history_.marginal_error, largest_over(ranks_, step_.pool().marginal_error()));
    if (history_.done > 0) report();
  }

 private:
  /// What the clock and the user say after a step.
  struct Pulse {
    double now;
    bool stopping, checkpoint_due, preview_due;
  };

  [[nodiscard]] std::size_t end() const { return part_.is_first_half ? history_.steps / 2 : history_.steps; }

  /// Ranks must act alike, so all go by rank 0's clock, and all stop if any is asked to.
  [[nodiscard]] Pulse take_pulse() const {
    const double now = plan_.clock.seconds();
    const Pulse own{now, monitor_.stop_requested(), plan_.checkpoint && now > next_checkpoint_,
                    plan_.preview && now > next_preview_};
    if (ranks_ == nullptr) return own;
    const float leads = ranks_->rank() == 0 ? 1 : 0;
    std::array<float, 4> all{leads * static_cast<float>(now), own.stopping ? 1.0F : 0, own.checkpoint_due ? leads : 0,
                             own.preview_due ? leads : 0};
    ranks_->add(all);
    return {all[0], all[1] > 0, all[2] > 0, all[3] > 0};
  }

  /// Keeps the step count in line with the speed so far, and settles it before the learning rate would start to fall.
  void pace(double now) {
    const std::size_t done = history_.done;
    const std::size_t parts = part_.is_first_half ? 2 : 1;
    // Speed is measured from a point past the set-up and the densest reviews.
    const double share = *budget_ > started_ ? (now - started_) / (*budget_ - started_) : 1;
    if (paced_from_step_ == 0 || share < 0.05) {
      paced_from_step_ = done;
      paced_from_time_ = now;
    } else if (done > paced_from_step_) {
      const double per_step = (now - paced_from_time_) / (done - paced_from_step_);
      history_.steps = parts * (done + static_cast<std::size_t>(std::max(0.0, *budget_ - now) / per_step));
    }
    // Every step so far was taken at the level rate, which a run of the settled length must also have given it.
    history_.steps = std::max(history_.steps, parts * static_cast<std::size_t>(std::ceil(done / kLevelShare)));
    if (share > 0.8 * kLevelShare && done > paced_from_step_) budget_.reset();
  }

  void review() {
    step_.fetch_state();
    LossPoint point{history_.done, state_.recent_error / (history_.done - history_.losses.back().step)};
    state_.recent_error = 0;
    const double untrained = std::max(1.0, history_.losses.front().training);
    if (point.training > (part_.task.examples.jumps ? 1e4 : 100) * untrained) diverged(point.training);
    const AlignedVector<float>& average = state_.optimizer.average;
    if (!std::all_of(average.begin(), average.end(), [](float w) { return std::isfinite(w); })) diverged(HUGE_VAL);

    double lowest = HUGE_VAL;
    for (const LossPoint& earlier : history_.losses) lowest = std::min(lowest, earlier.held_out.value_or(HUGE_VAL));
    if (held_out_error_) point.held_out = (*held_out_error_)(average.data());
    if (!std::isfinite(point.held_out.value_or(0))) diverged(*point.held_out);
    history_.losses.push_back(point);
    // A critic draws images some way from their pairs. Further than the mean image, where the run began, is a collapse.
    const bool collapsed = part_.task.network.has_critic && point.held_out > history_.losses.front().training;
    if (!collapsed && point.held_out.value_or(0) / (1 + slack_) <= lowest) {
      state_.best = average;
      history_.best_step = history_.done;
    }
  }

  /// Progress, checkpoints, previews and interruption.
  void attend(const Pulse& pulse) {
    constexpr double kBetweenReports = 0.05;
    const double now = pulse.now;
    if (pulse.stopping || pulse.checkpoint_due) {
      step_.fetch_state();
      if (plan_.checkpoint) plan_.checkpoint(state_);
      // No rank gets past this, and so none ends the job, until the checkpoint is whole.
      const double cost = from_first_rank(ranks_, plan_.clock.seconds()) - now;
      next_checkpoint_ = now + std::max(std::clamp(now / 4, 1.0, 60.0), kTrainingPerChore * cost);
    }
    if (pulse.stopping) fail<Interrupted>("interrupted at step {} of {}.", history_.done, history_.steps);
    if (pulse.preview_due) {
      const Stopwatch cost;
      step_.fetch_state();
      if (plan_.preview) plan_.preview(state_);
      next_preview_ = now + std::max(std::clamp(now / 8, 2.0, 60.0), kTrainingPerChore * cost.seconds());
    }
    if (now < next_report_) return;
    report();
    next_report_ = now + kBetweenReports;
  }

  void report() const {
    const LossPoint& last = history_.losses.back();
    const double loss = history_.done > last.step ? state_.recent_error / (history_.done - last.step) : last.training;
    if (monitor_.on_progress) monitor_.on_progress({"training", history_.done, history_.steps, loss, last.held_out});
  }

  [[noreturn]] void diverged(double loss) const {
    fail<Error>("training diverged: the loss is {:.3g} at step {}.\n  Lower --lr from {}.", loss, history_.done,
                plan_.recipe.optimizer.learning_rate);
  }

  const RunPlan& plan_;
  const RunPart& part_;
  RunState& state_;
  History& history_;
  const Monitor& monitor_;
  Ranks* ranks_ = plan_.recipe.ranks;
  TrainingStep step_;
  bool images_ = step_.pool().is_batch();
  std::optional<FixedBatchError> held_out_error_;
  double slack_ = 0;
  std::optional<double> budget_;
  double started_ = from_first_rank(ranks_, plan_.clock.seconds());
  std::size_t paced_from_step_ = 0;
  double paced_from_time_ = 0;
  double next_checkpoint_ = 0.5;
  double next_preview_ = started_ + 5;
  double next_report_ = 0;
};

/// The best of a few short trials, on a copy of the state.
double trial_seconds(const RunPlan& plan, const Task& task, OptimizerState state, Team& team) {
  constexpr std::size_t kTrials = 3;
  TrainingStep step(task, plan.training, plan.recipe, state, team);
  const std::size_t steps = step.pool().is_batch() ? 1 : 4;
  double best = HUGE_VAL;
  for (std::size_t trial = 0; trial < kTrials; ++trial) {
    const Stopwatch clock;
    for (std::size_t i = 0; i < steps; ++i) static_cast<void>(step(trial * steps + i, kTrials * steps));
    best = std::min(best, clock.seconds());
  }
  return best;
}

/// The first half of a run's steps, with its share of any budget.
RunPart first_half(const RunPlan& plan, const Task& first, const Task& second, const RunState& state, Team& team) {
  RunPart half{first, {}, true};
  if (!plan.budget) return half;
  const double ratio =
      trial_seconds(plan, second, state.optimizer, team) / trial_seconds(plan, first, state.optimizer, team);
  const double now = plan.clock.seconds();
  half.budget = from_first_rank(plan.recipe.ranks, now + (*plan.budget - now) / (1 + ratio));
  return half;
}

/// The second half starts from the first one's best weights, and they are its teacher if it has no other.
void learn_in_halves(const RunPlan& plan, const Task& first, Task second, RunState& state, Team& team,
                     const Monitor& monitor) {
  const bool self_taught = !second.teacher;
  if (state.history.done <= state.history.steps / 2) {
    if (self_taught) second.teacher = Teacher{first.network, state.best};
    Run(plan, first_half(plan, first, second, state, team), state, team, monitor).finish();
    state.optimizer = OptimizerState(state.best);
  }
  if (self_taught) {
    if (state.teacher.empty()) state.teacher = state.best;
    second.teacher = Teacher{first.network, state.teacher};
  }
  Run(plan, {.task = second, .first_step = state.history.steps / 2}, state, team, monitor).finish();
}

}  // namespace

void run_training(const RunPlan& plan, RunState& state, Team& team, const Monitor& monitor) {
  Task first = plan.task;
  Task second = plan.task;
  if (first.network.has_critic) {
    // Jumps regressed on pairs are blurred, but near enough for a critic to sharpen them.
    first.network.has_critic = false;
    second.examples.whole_jumps = 1;
  } else if (first.examples.jumps && !first.teacher && !is_for_images(first.network.kind)) {
    // Jumps that share a network with the flow's noisy target stay blurred, so the two are learnt in turn.
    first.examples.jumps = false;
  } else {
    return Run(plan, {plan.task, plan.budget}, state, team, monitor).finish();
  }
  learn_in_halves(plan, first, second, state, team, monitor);
}

}  // namespace rectiflow
