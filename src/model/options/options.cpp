#include "rectiflow/options.hpp"

#include "model/options/option_text.hpp"
#include "rectiflow/coupling.hpp"

namespace rectiflow {
namespace {

using namespace text;

constexpr Number kGuidance{0, 100};

template <class Options>
std::vector<Option<Options>> with_machine_options(std::vector<Option<Options>> table) {
  table.push_back(option("seed", &Options::seed, Count{0}, "Picks the random numbers"));
  table.push_back(threads_option<Options>());
  table.push_back(
      option("device", &Options::device, Choice<Device>{{"cpu", "cuda"}}, "Where to run; cuda is an NVIDIA GPU"));
  table.push_back(option("precision", &Options::precision, Choice<Precision>{{"auto", "f32", "bf16"}},
                         "Of the hidden layers; auto takes bf16 where the processor has it and the job allows"));
  return table;
}

std::vector<Option<FitOptions>> run_options() {
  using F = FitOptions;
  return with_machine_options<F>({
      option("steps", &F::steps, Count{1, 1'000'000'000'000}, "Take exactly this many optimiser steps"),
      option("budget", &F::budget, Duration{}, "Train for this long; the step count and sizes follow and are recorded"),
      option("batch", &F::batch, Count{1, 1 << 22}, "Rows in each step"),
      option("optimizer", &F::optimizer, Choice<Optimizer>{{"muon", "adamw"}},
             "muon trains the hidden matrices with Muon and the rest with AdamW"),
      option("lr", &F::lr, kPositive, "The peak learning rate"),
      option("warmup", &F::warmup, Count{0}, "Steps over which the learning rate rises"),
      option("weight-decay", &F::weight_decay, kNotNegative, "Decoupled, and scaled by the learning rate"),
      option("clip", &F::clip, Number{0, 1e9}, "The limit on the gradient's norm; 0 for none"),
      option("averaging", &F::averaging, Number{0, 1},
             "The share of the run that weights are averaged over; 0 for none"),
      option("time-sampling", &F::time_sampling, Choice<TimeSampling>{{"uniform", "logit-normal", "u-shaped"}},
             "How training times are drawn"),
  });
}

}  // namespace

std::span<const Option<PathOptions>> path_options() {
  using P = PathOptions;
  static const std::vector<Option<P>> table{
      option("path", &P::kind, Choice<PathKind>{{"rectified", "two-sided", "one-sided", "bridge"}},
             "The conditional path"),
      option("schedule", &P::schedule, ScheduleName{}, "How fast the path moves"),
      option("sigma", &P::sigma, kNotNegative, "The noise of a two-sided path or a bridge"),
      option("sigma-min", &P::sigma_min, kNotNegative, "One-sided: the spread at t = 1"),
      option("start-mean", &P::start_mean, Number{}, "One-sided: the path starts around this times its data row"),
      option("start-scale", &P::start_scale, kPositive, "One-sided: the spread at t = 0"),
  };
  return table;
}

std::span<const Option<FitOptions>> fit_options() {
  using F = FitOptions;
  static const std::vector<Option<F>> table = [] {
    std::vector<Option<F>> all = run_options();
    all.insert(
        all.end(),
        {option("holdout", &F::holdout, Number{0, 0.5}, "The share of rows held out to choose the best weights"),
         option("network", &F::network, Choice<Network>{{"resmlp", "mlp", "unet", "dit"}},
                "resmlp by default, and unet for images; mlp is the plain one, and dit a transformer for images"),
         option("width", &F::width, Count{1, 1 << 20}, "Units in each hidden layer; for unet, channels at full size"),
         option("depth", &F::depth, Count{1, 256}, "Hidden layers; for unet, blocks at each size; for dit, blocks"),
         option("frequency", &F::frequency, Number{1e-3, 1e3},
                "resmlp: the highest Fourier feature, in turns for each standard deviation"),
         option("dropout", &F::dropout, Number{0, 0.9}, "unet and dit: the share of hidden values dropped in training"),
         option("label-dropout", &F::label_dropout, Number{0, 0.9},
                "The share of rows trained without their class, which --guidance needs; 0.1 by default"),
         option("flips", &F::flips, Choice<bool>{{"no", "yes"}}, "Mirror half of the images from left to right"),
         option("objective", &F::objective, Choice<Objective>{{"flow", "meanflow"}}, "meanflow samples in one step"),
         option("predict", &F::predict, Choice<Prediction>{{"velocity", "data", "noise"}}, "What the network gives"),
         option("target", &F::target, Choice<Target>{{"conditional", "posterior"}},
                "posterior regresses on the exact marginal velocity of each batch"),
         option("coupling", &F::coupling, Choice<Coupling>{{"independent", "ot", "sinkhorn", "paired"}},
                "How source and data rows are paired; ot for a time course, and otherwise independent"),
         option("coupling-batch", &F::coupling_batch, Count{1, kMostCoupledRows}, "Rows in each transport problem"),
         option("epsilon", &F::epsilon, kPositive, "Sinkhorn's regularisation; 2 sigma^2 for a bridge"),
         option("as", &F::as, Choice<Modelling>{{"points", "table", "images"}},
                "A table if it has text, gaps or ties, unless another option needs points"),
         option("given", &F::given, ColumnNames{}, "Model the other columns given these"),
         option("time", &F::time, ColumnName{}, "Learn one flow through the snapshots that this column marks"),
         option("leave-out", &F::leave_out, Number{}, "Skip the snapshot at this time, for eval to score")});
    return with_path_options(with_member_options(std::move(all), &F::table, type_options()));
  }();
  return table;
}

std::span<const Option<FitOptions>> retraining_options() {
  static const std::vector<Option<FitOptions>> table = [] {
    std::vector<Option<FitOptions>> all = run_options();
    all.push_back(option("pairs", &FitOptions::pairs, Count{16, 1 << 30}, "Trajectories to draw from the teacher"));
    all.push_back(option("pair-steps", &FitOptions::pair_steps, Count{1, 1000}, "Midpoint steps along each of them"));
    all.push_back(
        option("guidance", &FitOptions::guidance, kGuidance, "Learn the teacher's field under this guidance"));
    return all;
  }();
  return table;
}

std::span<const Option<SampleOptions>> sample_options() {
  using S = SampleOptions;
  static const std::vector<Option<S>> table = with_machine_options<S>({
      option("solver", &S::solver, Choice<Method>{{"euler", "midpoint", "heun", "rk4", "dopri5", "stochastic"}},
             "midpoint by default; stochastic for tables and new images, dopri5 for likelihoods, and a mean flow's own "
             "jumps"),
      option("steps", &S::steps, Count{1, 1'000'000}, "Solver steps"),
      option("grid", &S::grid, GridTimes{}, "Where the steps fall"),
      option("tolerance", &S::tolerance, Number{1e-8, 1}, "dopri5: the error allowed in a step"),
      option("noise", &S::noise, kNotNegative, "stochastic: the strength of the noise"),
      option("guidance", &S::guidance, kGuidance, "Above 1, samples keep closer to their class and vary less"),
      option("schedule", &S::schedule, ScheduleName{}, "Follow the same path under another schedule"),
      option("trace", &S::trace, Choice<Trace>{{"auto", "exact", "hutchinson"}}, "Likelihood: how divergence is taken"),
      option("probes", &S::probes, Count{2, 4096}, "Likelihood: Hutchinson's probes for each row"),
  });
  return table;
}

OptionValues option_values(const FitOptions& options) {
  OptionValues values;
  for (const auto table : {fit_options(), retraining_options()}) {
    for (const Option<FitOptions>& entry : table) {
      if (const auto value = entry.get(options)) values[entry.name] = *value;
    }
  }
  return values;
}

void set_options(FitOptions& options, const OptionValues& values) {
  for (const auto table : {fit_options(), retraining_options()}) {
    for (const Option<FitOptions>& entry : table) {
      if (const auto value = values.find(entry.name); value != values.end()) entry.set(options, value->second);
    }
  }
}

GaussianPath PathOptions::resolve() const {
  check_ranges(path_options(), *this);
  if (!sigma && (kind == PathKind::two_sided || kind == PathKind::bridge)) {
    fail("this path adds noise, and --sigma is missing.\n  Give its size, such as --sigma 0.1.");
  }
  GaussianPath path{
      kind, schedule, sigma.value_or(0), sigma_min.value_or(0), start_mean.value_or(0), start_scale.value_or(1)};
  path.validate();
  return path;
}

}  // namespace rectiflow
