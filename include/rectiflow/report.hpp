#pragma once

#include <filesystem>

#include "rectiflow/flow.hpp"

namespace rectiflow {

/// Shows how well `flow` has learnt `data`. A `.html` path gets one self-contained page, and a `.png` path just real
/// rows on the left beside generated ones on the right. The other arguments are those of `evaluate`. Atomic.
void write_report(const Flow& flow, const Data& data, const std::filesystem::path& path,
                  const SampleOptions& options = {}, const Inputs& inputs = {});

}  // namespace rectiflow
