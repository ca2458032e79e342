#include "model/options/choices.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "data/table/inference.hpp"
#include "model/fitting/table_fit.hpp"
#include "train/time_table.hpp"

namespace rectiflow {
namespace {

/// The first of `names` that `options` sets to other than its default.
std::optional<std::string> first_changed(const FitOptions& options, std::initializer_list<const char*> names) {
  OptionValues defaults = option_values({.coupling = Coupling::independent});
  const OptionValues values = option_values(options);
  for (const char* name : names) {
    const auto value = values.find(name);
    if (value != values.end() && (!defaults.contains(name) || value->second != defaults[name]))
      return fmt::format("--{}", name);
  }
  return std::nullopt;
}

std::optional<std::string> choice_for_points(const FitOptions& options, const Inputs& inputs) {
  if (inputs.source) return "--source";
  if (inputs.labels) return "--labels";
  if (options.own_path || !options.path.schedule.is_builtin()) return "a path of your own";
  return first_changed(
      options, {"time", "leave-out", "path", "schedule", "sigma", "sigma-min", "start-mean", "start-scale", "coupling",
                "coupling-batch", "epsilon", "objective", "predict", "target"});
}

Modelling choose_modelling(const Data& data, const FitOptions& options, const Inputs& inputs) {
  if (options.as == Modelling::images && !data.image) {
    fail("{} does not hold images.\n  Leave out --as images, or give a folder of them or an array with their axes.",
         data.name);
  }
  const auto for_points = options.as == Modelling::points ? "--as points" : choice_for_points(options, inputs);
  const auto for_table =
      options.as == Modelling::table ? "--as table" : first_changed(options, {"types", "dates", "missing"});
  if (for_points && for_table) {
    fail("{} is for points and {} is for a table.\n  Leave one of them out.", *for_points, *for_table);
  }
  if (data.image && for_table) fail("{} is for a table, and {} holds images.\n  Leave it out.", *for_table, data.name);
  if (data.image) return options.as.value_or(Modelling::images);
  if (for_table) return Modelling::table;
  if (for_points) {
    try {
      require_points(data);
    } catch (const InputError& cause) {
      fail("{}\n  Or leave out {}, and the data is modelled as a table.", cause.what(), *for_points);
    }
    return Modelling::points;
  }
  const std::string reason = reason_for_table(data);
  if (reason.empty()) return Modelling::points;
  if (data.values.rows() > 0) {
    if (data.values.rows() < kLeastTableRows) return Modelling::points;
    inputs.monitor.note(fmt::format(
        "Modelling {} as a table, because {}. For densities and transport, give --as points.", data.name, reason));
  }
  return Modelling::table;
}

void choose_network(const Data& data, FitOptions& options) {
  const bool images = options.as == Modelling::images;
  if (!options.network) options.network = images ? Network::unet : Network::resmlp;
  if (options.dropout > 0 && !is_for_images(*options.network)) {
    fail("only unet and dit have dropout.\n  Leave out --dropout.");
  }
  if (images) {
    if (options.given.empty() && !options.time) return;
    fail(
        "images have no columns for --given or --time to name.\n  Use --labels for classes, or --source to start from "
        "other images.");
  }
  if (is_for_images(*options.network)) {
    fail("unet and dit are for images, and {} is not modelled as images.\n  Use --network resmlp or mlp.", data.name);
  }
  if (options.flips.value_or(false)) fail("only images can be mirrored.\n  Leave out --flips.");
}

void refuse_if(bool senseless, const char* reason) {
  if (senseless) fail("{}", reason);
}

/// Training times are 1/4,096 apart, so they would miss a stretch that a schedule crosses in less.
void check_learnable(const GaussianPath& path) {
  constexpr double kFirstTime = 0.5 / TimeTable::kRows;
  constexpr double kMostUnseen = 0.02;
  const auto crossed = [&](double from, double to) {
    return std::abs(path.position(to).data - path.position(from).data);
  };
  refuse_if(std::max(crossed(0, kFirstTime), crossed(1 - kFirstTime, 1)) > kMostUnseen * std::max(crossed(0, 1), 1.0),
            "the schedule moves too fast at one end to be learnt.\n  Train with --schedule linear, and change the "
            "schedule when sampling.");
}

void check_path_choices(const FitOptions& options, bool has_source, bool has_conditions) {
  const GaussianPath path = options.path.resolve();
  const bool own = options.own_path != nullptr;
  const bool one_sided = own ? !options.own_path->two_sided() : path.kind == PathKind::one_sided;
  const bool independent = options.coupling == Coupling::independent;
  const bool velocity = options.predict == Prediction::velocity;
  refuse_if(own && (path.kind != PathKind::rectified || path.schedule.name() != Schedule().name()),
            "a path of your own replaces the built-in path and its schedule.\n  Leave those options out.");
  refuse_if(
      own && (!velocity || options.target != Target::conditional || options.objective != Objective::flow),
      "a path of your own gives only its conditional velocity.\n  Leave predict, target and objective as they are.");
  refuse_if(one_sided && has_source,
            "a one-sided path makes its own start around each data row, so it cannot start from a source file or a "
            "snapshot.\n  Use --path two-sided, rectified or bridge.");
  refuse_if(one_sided && !independent,
            "a one-sided path has no source row to pair with.\n  Leave out --coupling, or use --path two-sided.");
  refuse_if(path.start_mean != 0 && has_conditions,
            "with --start-mean the start depends on data rows, which would have to match each condition.\n"
            "  Leave out --start-mean.");
  if (!own) check_learnable(path);
  check_prediction(path, options.predict, independent && !has_source);
  refuse_if(options.objective == Objective::meanflow && (!velocity || options.target != Target::conditional),
            "a mean flow predicts velocity from conditional targets.\n  Leave out --predict and --target.");
  refuse_if(options.target == Target::posterior && (has_source || !independent || has_conditions || !velocity),
            "--target posterior is the exact velocity for a Gaussian source, independent pairs and no conditions.\n"
            "  Leave it out, or leave out --source, --time, --coupling, --given, --labels and --predict.");
}

void check_choices(const FitOptions& options, const Inputs& inputs) {
  const Coupling coupling = *options.coupling;
  const bool has_conditions = !options.given.empty() || inputs.labels;
  check_path_choices(options, inputs.source || options.time, has_conditions);
  refuse_if(options.pairs || options.pair_steps || options.guidance,
            "--pairs, --pair-steps and --guidance are for reflow and distill.\n  Leave them out.");
  refuse_if(options.label_dropout && !inputs.labels,
            "there are no labels to drop.\n  Leave out --label-dropout, or give --labels.");
  refuse_if(options.frequency && options.network != Network::resmlp,
            "only resmlp has Fourier features.\n  Leave out --frequency, or use --network resmlp.");
  refuse_if(coupling == Coupling::paired && !inputs.source,
            "--coupling paired joins row i of the source to row i of the data.\n  Give --source FILE.");
  refuse_if(options.coupling_batch && coupling != Coupling::ot && coupling != Coupling::sinkhorn,
            "--coupling-batch sizes the transport problems.\n  Leave it out, or use --coupling ot or sinkhorn.");
  refuse_if(options.epsilon && coupling != Coupling::sinkhorn,
            "--epsilon is Sinkhorn's regularisation.\n  Leave it out, or use --coupling sinkhorn.");
  refuse_if(!options.epsilon && coupling == Coupling::sinkhorn,
            "Sinkhorn needs its regularisation, in squared units of distance.\n"
            "  Give --epsilon, or --path bridge --sigma S for the Schrodinger bridge.");
  refuse_if(options.leave_out && !options.time,
            "--leave-out skips a snapshot of a time course.\n  Give --time COLUMN.");
  if (!options.time) return;
  refuse_if(inputs.source.has_value(), "a time course starts from its first snapshot.\n  Leave out --source.");
  refuse_if(has_conditions, "a time course takes no conditions.\n  Train one model for each class.");
  refuse_if(
      options.predict != Prediction::velocity || options.objective != Objective::flow,
      "a time course learns one velocity field through all its snapshots.\n  Leave out --predict and --objective.");
}

}  // namespace

void settle_choices(const Data& data, FitOptions& options, const Inputs& inputs) {
  options.as = choose_modelling(data, options, inputs);
  if (!options.coupling) options.coupling = options.time ? Coupling::ot : Coupling::independent;
  const double sigma = options.path.sigma.value_or(0);
  if (options.coupling == Coupling::sinkhorn && options.path.kind == PathKind::bridge && !options.epsilon) {
    options.epsilon = 2 * sigma * sigma;
  }
  choose_network(data, options);
  check_choices(options, inputs);
}

}  // namespace rectiflow
