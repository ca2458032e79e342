#include <algorithm>

#include "core/fail.hpp"
#include "model/fitting/training_job.hpp"
#include "model/fitting/trajectories.hpp"
#include "model/options/defaults.hpp"
#include "model/options/image_defaults.hpp"
#include "model/start.hpp"

// Training a student on a teacher's trajectories: reflow and distillation.
namespace rectiflow {
namespace {

/// The teacher's options, with the run's own in place of those that `retraining_options` lists.
FitOptions student_options(const Model& teacher, const FitOptions& asked, Objective objective) {
  OptionValues own = option_values(asked);
  OptionValues inherited = option_values(teacher.options);
  for (const Option<FitOptions>& entry : retraining_options()) {
    inherited.erase(entry.name);
    if (auto moved = own.extract(entry.name)) inherited.insert(std::move(moved));
  }
  const OptionValues defaults = option_values({});
  for (const auto& [name, value] : own) {
    if (!defaults.contains(name) || defaults.at(name) != value)
      fail("--{} comes from the teacher.\n  Leave it out.", name);
  }
  FitOptions options;
  set_options(options, inherited);
  options.objective = objective;
  options.predict = Prediction::velocity;
  options.target = Target::conditional;
  options.coupling_batch.reset();
  options.epsilon.reset();
  options.holdout.reset();
  options.dropout.reset();
  options.flips.reset();
  // Only a reflow of the plain field is guided later.
  if (options.label_dropout && (objective == Objective::meanflow || options.guidance.value_or(1) != 1)) {
    options.label_dropout = 0;
  }
  options.path.schedule = teacher.options.path.schedule;
  // A mean flow has to learn where the teacher's trajectories run, or its errors feed on each other. Independent pairs
  // put it there if the teacher learnt from such pairs. Otherwise it needs the trajectories themselves.
  if (objective == Objective::flow || teacher.schema.image || !teacher.independent_gaussian() ||
      teacher.options.own_path) {
    options.coupling = Coupling::paired;
    options.path = {};
  }
  return options;
}

void check_teacher(const Model& teacher, Objective objective) {
  refuse_table(teacher, objective == Objective::flow ? "reflow" : "distill");
  require_free_start(teacher);
  if (teacher.schema.time)
    fail("a time course has to bend at its snapshots.\n  Train a model for one gap, with --source.");
  if (teacher.start.own)
    fail("the start of your own path cannot pass to a student.\n  Use a path that starts linearly.");
  if (objective == Objective::meanflow && teacher.options.predict != Prediction::velocity) {
    fail("distill needs a teacher that predicts velocity.\n  Run reflow on this one first.");
  }
}

/// Parameters that the teacher lacks start at zero. A critic starts as the teacher too.
AlignedVector<float> inherit_weights(const Model& student, const Model& teacher) {
  const std::vector<Parameter> wanted = parameters_of(student.network());
  AlignedVector<float> weights(buffer_size(wanted));
  for (const Parameter& from : parameters_of(teacher.network())) {
    for (const Parameter& to : wanted) {
      if (to.name != from.name && to.name != std::string(kCritic) + from.name) continue;
      std::copy_n(&teacher.weights[from.offset], from.size(), &weights[to.offset]);
    }
  }
  return weights;
}

Flow retrain(const Model& teacher, Objective objective, const FitOptions& asked, const Inputs& inputs,
             const Destination& destination) {
  check_teacher(teacher, objective);
  Model student = teacher;
  student.options = student_options(teacher, asked, objective);
  student.lineage.emplace_back(objective == Objective::flow ? "reflow" : "distill");
  TrainingJob job(student.options, destination, inputs.monitor);
  FitOptions& options = student.options;
  const Teacher guide{teacher.network(), teacher.weights, teacher.guidance(options.guidance)};
  student.has_critic = objective == Objective::meanflow && teacher.is_plain_image_flow();
  job.check_preview(student, inputs);
  const std::optional<double> seconds_for_pairs =
      options.budget && !options.pairs ? std::optional(ImageRetraining::kDrawing * options.budget->count())
                                       : std::nullopt;
  settle_retraining_options(student, teacher);
  check_memory(student);
  student.weights = inherit_weights(student, teacher);
  const Populations rows = draw_trajectories(teacher, student, inputs, seconds_for_pairs);
  return std::move(job).run(std::move(student), rows, inputs,
                            objective == Objective::meanflow ? std::optional(guide) : std::nullopt);
}

}  // namespace

Flow reflow(const Flow& teacher, const FitOptions& options, const Inputs& inputs, const Destination& destination) {
  return retrain(teacher.model(), Objective::flow, options, inputs, destination);
}

Flow distill(const Flow& teacher, const FitOptions& options, const Inputs& inputs, const Destination& destination) {
  return retrain(teacher.model(), Objective::meanflow, options, inputs, destination);
}

}  // namespace rectiflow
