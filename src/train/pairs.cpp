#include "train/pairs.hpp"

#include <algorithm>

#include "backends/cpu/kernels.hpp"
#include "core/blocks.hpp"

namespace rectiflow {
namespace {

void copy_row(std::span<const float> from, std::span<float> to) { std::copy_n(from.begin(), to.size(), to.begin()); }

}  // namespace

PairPool::PairPool(std::vector<Leg> legs, const PairingRecipe& recipe, std::size_t draws, RowRange own,
                   RandomStream random, Team& team)
    : legs_(std::move(legs)),
      recipe_(recipe),
      random_(random),
      draws_(draws),
      own_(own),
      team_(recipe.ahead ? own_team_.emplace(team.size()) : team),
      tables_(legs_.at(0)) {
  if (tables_.target_images.make) {
    const Leg batch = images_.emplace(legs_[0], recipe, draws, random).tables();
    tables_ = {shown(batch.source), shown(batch.target), shown(batch.condition)};
    return;
  }
  const bool solved = recipe.solved();
  if (!solved && legs_.size() == 1) return;
  // Each rank solves other problems, and only as many as its own rows need.
  if (solved && own.count < draws) {
    random_ = random.fork(~own.first);
    draws = own.count;
  }

  // Solving a pair costs more than training on it, so each is drawn a few times, at a fresh time on each draw.
  constexpr std::size_t kUsesOfASolvedPair = 4;
  const std::size_t uses = solved ? kUsesOfASolvedPair : 1;
  // The pool is several batches deep and gives each lane several problems, so that all finish at about the same time.
  const std::size_t lanes = solved ? team.size() : 1;
  const std::size_t least = std::max(divide_up(4 * draws, recipe.rows), 4 * lanes);
  problems_ = round_up(round_up(least, lanes), legs_.size());
  const std::size_t rows = problems_ * recipe.rows;
  steps_per_fill_ = uses * rows / draws;

  const std::size_t dimension = tables_.target.cols();
  source_ = Dense<float>(rows, dimension);
  target_ = Dense<float>(rows, dimension);
  condition_ = Dense<float>(rows, tables_.condition.cols());
  leg_numbers_ = Dense<float>(rows, legs_.size() > 1 ? 1 : 0);
  for (std::size_t lane = 0; lane < team.size(); ++lane) workspaces_.emplace_back(recipe, tables_, dimension);
  tables_ = {shown(source_), shown(target_), shown(condition_)};
  shown_leg_numbers_ = shown(leg_numbers_);
}

Rows<const float> PairPool::shown(Rows<const float> table) {
  if (!recipe_.ahead) return table;
  return copies_.emplace_back(table, Dense<float>(table.rows(), table.cols())).second;
}

void PairPool::prepare(std::size_t step) {
  const std::size_t fill = step / steps_per_fill_;
  refilled_ = (images_ || problems_ > 0) && fill != fill_;
  if (!refilled_) return;
  const bool made_ahead = next_.valid() && fill - 1 == fill_;
  if (next_.valid()) next_.get();
  if (!made_ahead) make(fill);
  fill_ = fill;
  if (images_) marginal_error_ = images_->marginal_error();
  for (const PairingProblem& work : workspaces_) marginal_error_ = std::max(marginal_error_, work.marginal_error);
  if (!recipe_.ahead) return;
  for (auto& [made, copy] : copies_) std::copy_n(made.data(), made.size(), copy.data());
  next_ = std::async(std::launch::async, [this, fill] { make(fill + 1); });
}

void PairPool::make(std::size_t fill) {
  if (images_) return images_->prepare(fill * draws_, own_);
  team_.each_task(problems_,
                  [&](std::size_t slot, std::size_t lane) { solve(slot, fill * problems_ + slot, workspaces_[lane]); });
}

void PairPool::solve(std::size_t slot, std::size_t problem, PairingProblem& work) {
  const std::size_t leg_number = problem % legs_.size();
  const Leg& leg = legs_[leg_number];
  const RandomStream sources = random_.fork(3 * problem);
  const RandomStream targets = random_.fork(3 * problem + 1);
  if (leg.source.rows() == 0) cpu::fill_normal(sources, 0, work.source.flat());
  for (std::size_t i = 0; i < recipe_.rows; ++i) {
    if (leg.source.rows() > 0) copy_row(leg.source.row(sources.below(i, leg.source.rows())), work.source.row(i));
    const std::size_t pick = targets.below(i, leg.target.rows());
    copy_row(leg.target.row(pick), work.target.row(i));
    work.set_conditions(i, leg, pick);
  }
  copy_row(work.source.flat(), source_.slice(slot * recipe_.rows, recipe_.rows).flat());
  if (recipe_.proportions && recipe_.solved()) {
    recipe_.proportions(leg_number, work.source);
    recipe_.proportions(leg_number + 1, work.target);
  }
  work.solve(recipe_, random_.fork(3 * problem + 2).key());

  for (std::size_t i = 0, row = slot * recipe_.rows; i < recipe_.rows; ++i, ++row) {
    const std::size_t pick = work.picks[work.partners[i]];
    copy_row(leg.target.row(pick), target_.row(row));
    copy_row(leg.condition.row(pick), condition_.row(row));
    if (legs_.size() > 1) leg_numbers_(row, 0) = static_cast<float>(leg_number);
  }
}

}  // namespace rectiflow
