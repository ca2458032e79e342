#pragma once

#include "rectiflow/flow.hpp"

namespace rectiflow {

/// Settles what the data is modelled as, the network and the coupling. Refuses every combination of options that makes
/// no sense, before any work is done.
void settle_choices(const Data& data, FitOptions& options, const Inputs& inputs);

}  // namespace rectiflow
