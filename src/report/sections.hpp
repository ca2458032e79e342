#pragma once

#include <string>

#include "rectiflow/evaluation.hpp"
#include "report/motion.hpp"

// Each gives one section of the page, as HTML.
namespace rectiflow::report {

[[nodiscard]] std::string comparison_section(const Subject& subject);
[[nodiscard]] std::string figures_section(const Evaluation& evaluation);
/// The loss curve, and quality against the number of steps.
[[nodiscard]] std::string curves_section(const Flow& flow, const Evaluation& evaluation);
[[nodiscard]] std::string trajectories_section(const Subject& subject, const Motion& motion);
[[nodiscard]] std::string marginals_section(const Subject& subject, const Motion& motion);
[[nodiscard]] std::string model_section(const Flow& flow);

}  // namespace rectiflow::report
