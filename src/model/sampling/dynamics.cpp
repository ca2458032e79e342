#include "model/sampling/dynamics.hpp"

#include "core/fail.hpp"
#include "paths/held_readout.hpp"

namespace rectiflow {
namespace {

void require_gaussian_path(const Model& model, const char* what) {
  if (!model.options.own_path && !model.schema.time) return;
  fail("{} needs one built-in path from start to end, not a time course or a path of your own.\n  Leave it out.", what);
}

}  // namespace

Dynamics::Dynamics(const Model& model, std::optional<Schedule> new_schedule, std::optional<double> guidance)
    : model_(model),
      path_(model.path()),
      new_schedule_(std::move(new_schedule)),
      guidance_(model.guidance(guidance)),
      plain_(model.options.predict == Prediction::velocity && !new_schedule_),
      legs_(static_cast<double>(model.schema.legs())) {
  if (new_schedule_) {
    require_gaussian_path(model, "a change of schedule");
    check_schedule_change(path_, model.independent_gaussian());
  }
  if (!model.schema.time) regular_ = regular_interval(path_, model.options.predict, new_schedule_);
}

Readout Dynamics::converted(double t) const {
  return held_readout(path_, model_.options.predict, new_schedule_, regular_, t);
}

std::function<ScoreWeights(double)> Dynamics::score() const {
  require_gaussian_path(model_, "the stochastic solver");
  check_score(path_, model_.independent_gaussian());
  return [path = path_, schedule = new_schedule_](double t) { return score_weights(path, t, schedule); };
}

}  // namespace rectiflow
