#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rectiflow/custom_path.hpp"
#include "rectiflow/path.hpp"
#include "rectiflow/solver.hpp"
#include "rectiflow/table.hpp"

// An option that is left empty is chosen from the data, the budget and the other options. src/model/options/ gives
// each one its name, its range and its help text.
namespace rectiflow {

enum class Device { cpu, cuda };
/// `automatic` is bf16 for training and fixed-step sampling where the processor has it, and f32 otherwise.
enum class Precision { automatic, f32, bf16 };
enum class Network { resmlp, mlp, unet, dit };
enum class Optimizer { muon, adamw };
enum class Coupling { independent, ot, sinkhorn, paired };
enum class Objective { flow, meanflow };
/// `posterior` regresses on the exact marginal velocity of each batch, which has less variance.
enum class Target { conditional, posterior };
enum class Modelling { points, table, images };

using Seconds = std::chrono::duration<double>;

struct PathOptions {
  PathKind kind = PathKind::rectified;
  Schedule schedule = {};
  std::optional<double> sigma = {};
  std::optional<double> sigma_min = {};
  std::optional<double> start_mean = {};
  std::optional<double> start_scale = {};

  /// Refuses a number that is missing, out of range, or of no use to this kind of path.
  [[nodiscard]] GaussianPath resolve() const;
};

struct FitOptions {
  std::optional<std::size_t> steps = {};
  std::optional<Seconds> budget = {};
  std::optional<std::size_t> batch = {};
  std::uint64_t seed = 0;
  std::optional<std::size_t> threads = {};
  Device device = Device::cpu;
  Precision precision = Precision::automatic;

  std::optional<Network> network = {};
  std::optional<std::size_t> width = {};
  std::optional<std::size_t> depth = {};
  std::optional<double> frequency = {};
  std::optional<double> dropout = {};

  Optimizer optimizer = Optimizer::muon;
  std::optional<double> lr = {};
  std::optional<std::size_t> warmup = {};
  std::optional<double> weight_decay = {};
  double clip = 1;
  double averaging = 0.05;
  std::optional<double> holdout = {};

  PathOptions path = {};
  /// Replaces `path`. It sees the data in standardised units.
  std::shared_ptr<const ConditionalPath> own_path = {};
  std::optional<TimeSampling> time_sampling = {};
  Prediction predict = Prediction::velocity;
  Target target = Target::conditional;
  Objective objective = Objective::flow;

  std::optional<Coupling> coupling = {};
  std::optional<std::size_t> coupling_batch = {};
  std::optional<double> epsilon = {};

  std::optional<Modelling> as = {};
  TypeOptions table = {};
  /// Columns go by name, or by number from 1.
  std::vector<std::string> given = {};
  std::optional<std::string> time = {};
  std::optional<double> leave_out = {};

  /// The share of rows that are trained on without their class, which guidance needs.
  std::optional<double> label_dropout = {};
  /// Mirrors half of the images. They are left as they are by default.
  std::optional<bool> flips = {};

  /// For `reflow` and `distill`: the number of trajectories to draw from the teacher, the midpoint steps of each, and
  /// the guidance that they follow.
  std::optional<std::size_t> pairs = {};
  std::optional<std::size_t> pair_steps = {};
  std::optional<double> guidance = {};
};

/// How the steps of a fixed-step solver are placed: by a rule, or at listed times.
struct Grid {
  Spacing spacing = Spacing::uniform;
  std::vector<double> times = {};
};

/// For everything that follows a trained field: sampling, transport, likelihood and evaluation.
struct SampleOptions {
  std::optional<Method> solver = {};
  std::optional<std::size_t> steps = {};
  std::optional<Grid> grid = {};
  std::optional<double> tolerance = {};
  std::optional<double> noise = {};
  /// Follows v(no class) + guidance (v(class) - v(no class)). The default, 1, is the class's own field.
  std::optional<double> guidance = {};
  /// Follows the same path under another schedule.
  std::optional<Schedule> schedule = {};
  std::optional<Trace> trace = {};
  std::optional<std::size_t> probes = {};
  std::uint64_t seed = 0;
  std::optional<std::size_t> threads = {};
  Device device = Device::cpu;
  Precision precision = Precision::automatic;
};

/// One option as text, which is how the command line, config files and model files all hold it.
template <class Options>
struct Option {
  std::string name;
  /// Such as "N" or "muon|adamw".
  std::string form;
  std::string help;
  /// Throws `InputError` for text that the option cannot take.
  std::function<void(Options&, std::string_view)> set;
  /// Empty if the option is.
  std::function<std::optional<std::string>(const Options&)> get;
};

[[nodiscard]] std::span<const Option<PathOptions>> path_options();
[[nodiscard]] std::span<const Option<TypeOptions>> type_options();
/// These include the two above.
[[nodiscard]] std::span<const Option<FitOptions>> fit_options();
/// Those that `reflow` and `distill` take; the rest come from the teacher.
[[nodiscard]] std::span<const Option<FitOptions>> retraining_options();
[[nodiscard]] std::span<const Option<SampleOptions>> sample_options();

/// Options by name, as text.
using OptionValues = std::map<std::string, std::string>;
[[nodiscard]] OptionValues option_values(const FitOptions& options);
void set_options(FitOptions& options, const OptionValues& values);

}  // namespace rectiflow
