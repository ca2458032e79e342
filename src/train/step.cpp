#include "train/step.hpp"

#include "backends/cpu/cpu.hpp"

namespace rectiflow {

TrainingStep::TrainingStep(const Task& task, std::vector<Leg> legs, const StepRecipe& recipe, OptimizerState& state,
                           Team& team)
    : loss_(task, std::move(legs), recipe.batch, RandomStream(recipe.seed, "training"), team),
      optimizer_(recipe.optimizer, loss_.weights, loss_.objective),
      program_(cpu::prepare(graph::make_plan({loss_.error}, optimizer_.updates(), recipe.hidden), team,
                            {.rows = recipe.batch})),
      flops_(program_->plan().flops(recipe.batch)) {
  loss_.bind(*program_, state.weights.data());
  optimizer_.bind(*program_, state);
  program_->bind(loss_.error, &error_);
}

double TrainingStep::operator()(std::size_t step, std::size_t steps) {
  optimizer_.set_step(step, steps);
  program_->run(loss_.prepare(step));
  return error_;
}

}  // namespace rectiflow
