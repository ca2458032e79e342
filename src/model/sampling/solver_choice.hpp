#pragma once

#include "rectiflow/options.hpp"

namespace rectiflow {

/// The solver that the options call for, before a model has its say. Refuses options that it would ignore.
[[nodiscard]] SolveOptions chosen_solver(const SampleOptions& options, bool with_density);

/// With `automatic` settled.
[[nodiscard]] TraceOptions chosen_trace(const SampleOptions& options, std::size_t dimension);

/// Evenly spaced, both ends included.
[[nodiscard]] std::vector<double> frame_times(double from, double to, std::size_t frames);

}  // namespace rectiflow
