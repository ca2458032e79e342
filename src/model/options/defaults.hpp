#pragma once

#include "model/model.hpp"

namespace rectiflow {

/// Forward and backward, for one row.
[[nodiscard]] double flops_per_row(const Model& model);

/// The share of `rows` to hold out.
[[nodiscard]] double default_holdout(const Schema& schema, std::size_t rows);

inline constexpr std::size_t kLeastPairs = 16;
/// How many points a student keeps of each trajectory, between its ends.
[[nodiscard]] std::size_t waypoints_for(const Model& student);
/// The memory that holds one of a teacher's trajectories.
[[nodiscard]] std::size_t bytes_per_pair(const Model& student);

/// Settles every choice that `model.options` leaves open, for training on `rows` rows. With a budget, `steps` is a
/// guess that the run corrects. Nothing here is timed, so the same call gives the same answer.
void settle_options(Model& model, std::size_t rows);

/// The same for `reflow` and `distill`, where `model` starts as a copy of the teacher with the new options.
void settle_retraining_options(Model& model, const Model& teacher);

/// Refuses a network that cannot be trained in the memory that this process may use.
void check_memory(const Model& model);

}  // namespace rectiflow
