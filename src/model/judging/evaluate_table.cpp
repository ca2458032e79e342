#include "model/judging/evaluate_table.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "core/fail.hpp"
#include "core/gather.hpp"
#include "data/words.hpp"
#include "metrics/table_errors.hpp"
#include "model/inputs.hpp"
#include "model/populations.hpp"
#include "model/sampling/table_inputs.hpp"
#include "model/sampling/table_sampler.hpp"
#include "rectiflow/metrics.hpp"

namespace rectiflow {
namespace {

constexpr std::size_t kMostComparedRows = 50'000;
constexpr std::size_t kMostNearRows = 4000;
constexpr std::size_t kMostPairedColumns = 64;
constexpr std::size_t kDrawnPairs = 4;
constexpr std::size_t kNumberBins = 20;

Matrix whole_rows(const Model& model, const Data& data) {
  TableRows rows = read_table_rows(model, *sheet_of(data));
  for (std::size_t j = 0; j < rows.places.size(); ++j) {
    const ColumnFormat& format = model.table->columns[j].format;
    if (!rows.places[j])
      fail("{} lacks column {}.\n  Give rows with every column.", data.name, column_label(format.name, j));
  }
  return std::move(rows.values);
}

/// Equal bins over the bulk of a column, each of them a whole number of its steps wide.
struct NumberBins {
  explicit NumberBins(const Marginal& marginal) : low(marginal.value_at(0.005)) {
    const double step = marginal.lattice.spacing();
    const double range = marginal.value_at(0.995) - low + step;
    width = step > 0 ? std::ceil(range / kNumberBins / step) * step : std::max(range / kNumberBins, 1e-300);
    count = std::clamp<std::size_t>(static_cast<std::size_t>(std::ceil(range / width - 1e-9)), 1, kNumberBins);
  }
  [[nodiscard]] std::size_t of(double value) const {
    return static_cast<std::size_t>(std::clamp((value - low) / width + 1e-9, 0.0, count - 1.0));
  }

  double low;
  double width = 1;
  std::size_t count = 1;
};

/// The levels that have a class of their own, numbers in rising order.
std::vector<double> shown_levels(const ColumnSchema& column) {
  std::vector<double> levels = column.levels;
  levels.resize(std::min(levels.size(), ColumnSchema::kMostClasses - 1));
  if (!column.format.has_words()) std::sort(levels.begin(), levels.end());
  return levels;
}

/// Each bin's first value or its level, then "other" for levels, then "missing".
std::vector<std::string> bin_labels(const ColumnSchema& column) {
  std::vector<std::string> labels;
  if (column.marginal) {
    const NumberBins bins(*column.marginal);
    for (std::size_t k = 0; k < bins.count; ++k)
      labels.push_back(column.format.spell(column.marginal->lattice.snap(bins.low + k * bins.width)));
  } else {
    for (const double level : shown_levels(column)) labels.push_back(column.format.spell(level));
    labels.emplace_back("(other)");
  }
  labels.emplace_back("(missing)");
  return labels;
}

ColumnSample sample_column(const ColumnSchema& column, Rows<const double> values, std::size_t j) {
  ColumnSample sample{.bins = bin_labels(column).size()};
  const std::vector<double> levels = shown_levels(column);
  const std::optional<NumberBins> bins = column.marginal ? std::optional(NumberBins(*column.marginal)) : std::nullopt;
  for (std::size_t i = 0; i < values.rows(); ++i) {
    const double value = values(i, j);
    if (bins) sample.numbers.push_back(value);
    const auto level = static_cast<std::size_t>(std::find(levels.begin(), levels.end(), value) - levels.begin());
    sample.bin_of.push_back(std::isnan(value) ? sample.bins - 1 : (bins ? bins->of(value) : level));
  }
  return sample;
}

/// Points whose squared distance adds up the squared differences in rank, from 0 to 1, and 1 for each class that
/// differs.
Dense<float> as_points(const TableSpace& space, Rows<const float> coded) {
  const std::size_t numbers = space.number_columns.size();
  Dense<float> points(coded.rows(), numbers + space.classes());
  for (std::size_t i = 0; i < coded.rows(); ++i) {
    for (std::size_t j = 0; j < numbers; ++j) points(i, j) = std::midpoint(coded(i, 2 * j), coded(i, 2 * j + 1));
    for (std::size_t g = 0, first = numbers; g < space.groups.size(); first += space.groups[g++]) {
      const float code = coded(i, 2 * numbers + g);
      if (code >= 0) points(i, first + static_cast<std::size_t>(code)) = std::sqrt(0.5F);
    }
  }
  return points;
}

double percent_copied(Rows<const float> rows, Rows<const float> training) {
  const auto bytes = [](std::span<const float> row) {
    return std::string_view(reinterpret_cast<const char*>(row.data()), row.size_bytes());
  };
  std::unordered_set<std::string_view> known;
  for (std::size_t i = 0; i < training.rows(); ++i) known.insert(bytes(training.row(i)));
  std::size_t copies = 0;
  for (std::size_t i = 0; i < rows.rows(); ++i) copies += known.count(bytes(rows.row(i)));
  return 100.0 * copies / rows.rows();
}

class TableEvaluator {
 public:
  TableEvaluator(const Model& model, const Data& data, const SampleOptions& options, const Inputs& inputs)
      : model_(model), table_(*model.table), options_(options), random_(options.seed, "evaluation") {
    const Matrix all = whole_rows(model, data);
    find_training_rows(all, data, inputs);
    std::vector<std::size_t> picks = random_.permutation(all.rows());
    picks.resize(std::min(picks.size(), kMostComparedRows));
    real_ = gather_rows<double>(all, picks);
    for (std::size_t i = 0; i < picks.size(); ++i) picks[i] = random_.fork(0).below(i, picks.size());
    twin_ = synthetic_ = gather_rows<double>(real_, picks);
    for (std::size_t j = 0; j < all.cols(); ++j) {
      if (std::binary_search(model.schema.given.begin(), model.schema.given.end(), j)) continue;
      for (std::size_t i = 0; i < picks.size(); ++i) synthetic_(i, j) = kOpenCell;
    }
  }

  Evaluation run(const Monitor& monitor) && {
    TableSampler sampler(model_, options_, synthetic_.rows());
    for (std::size_t first = 0; first < synthetic_.rows(); first += sampler.chunk_rows()) {
      const std::size_t count = std::min(sampler.chunk_rows(), synthetic_.rows() - first);
      sampler.complete(first, synthetic_.slice(first, count));
      monitor.advance({"evaluating", first + count, synthetic_.rows()});
    }
    compare_columns();
    if (unseen_.rows() > 0) add_loss();
    if (unseen_.rows() > 0 && training_.rows() > 0) add_nearness();
    return std::move(result_);
  }

 private:
  struct Samples {
    ColumnSample real, synthetic, twin;
  };

  /// Splits `rows` as training did, and tells whether they are the training file.
  bool take_training_file(Rows<const double> rows) {
    Population population{table_.encode(rows)};
    if (fingerprint_of(population) != model_.split.fingerprint) return false;
    population.hold_out(model_.split.holdout, model_.split.seed);
    training_ = Dense<float>(population.part(population.points, false));
    unseen_ = Dense<float>(population.part(population.points, true));
    return true;
  }

  void find_training_rows(Rows<const double> all, const Data& data, const Inputs& inputs) {
    if (take_training_file(all)) {
      if (inputs.data) fail("{} is the training file already.\n  Leave out --data.", data.name);
      return result_.notes.push_back(
          fmt::format("{} is the training file, with {} held out.", data.name, counted(unseen_.rows(), "row")));
    }
    if (inputs.data && !take_training_file(whole_rows(model_, *inputs.data))) {
      fail("{} is not the file that the model was trained on.\n  Give that file, or leave out --data.",
           inputs.data->name);
    }
    unseen_ = table_.encode(all);
    result_.notes.push_back(
        fmt::format("{} counts as held out.{}", data.name,
                    inputs.data ? "" : " To measure nearness to the training rows, add --data FILE."));
  }

  void compare_columns() {
    std::vector<Samples> kept;
    for (std::size_t j = 0; j < table_.columns.size(); ++j) {
      const ColumnSchema& column = table_.columns[j];
      if (column.format.withheld()) continue;
      Samples s{sample_column(column, real_, j), sample_column(column, synthetic_, j), sample_column(column, twin_, j)};
      result_.columns.push_back({column.format.name.empty() ? std::to_string(j + 1) : column.format.name,
                                 100 * column_error(s.real, s.synthetic), 100 * column_error(s.real, s.twin),
                                 bin_labels(column), s.real.shares(), s.synthetic.shares()});
      if (kept.size() < kMostPairedColumns) kept.push_back(std::move(s));
    }
    compare_pairs(kept);
    if (kept.size() < result_.columns.size())
      result_.notes.push_back(fmt::format("Pairs are of the first {} columns.", kept.size()));
    add_mean("shape", result_.columns, "% error in a column's distribution; floor: real rows resampled");
    add_mean("trend", result_.pairs, "% error in how two columns go together; floor: the same");
  }

  void compare_pairs(std::span<const Samples> kept) {
    std::vector<std::pair<double, std::size_t>> by_dependence;
    for (std::size_t a = 0; a < kept.size(); ++a) {
      for (std::size_t b = a + 1; b < kept.size(); ++b) {
        const Samples& x = kept[a];
        const Samples& y = kept[b];
        by_dependence.emplace_back(-dependence(x.real, y.real), result_.pairs.size());
        result_.pairs.push_back({a, b, 100 * pair_error(x.real, y.real, x.synthetic, y.synthetic),
                                 100 * pair_error(x.real, y.real, x.twin, y.twin), correlation(x.real, y.real),
                                 correlation(x.synthetic, y.synthetic)});
      }
    }
    std::sort(by_dependence.begin(), by_dependence.end());
    for (std::size_t k = 0; k < std::min(by_dependence.size(), kDrawnPairs); ++k) {
      PairComparison& pair = result_.pairs[by_dependence[k].second];
      const auto shares = [&](ColumnSample Samples::*side) {
        const ColumnSample& first = kept[pair.first].*side;
        const ColumnSample& second = kept[pair.second].*side;
        return Matrix(second.bins, first.bins, joint_bins(first, second).shares());
      };
      pair.real = shares(&Samples::real);
      pair.synthetic = shares(&Samples::synthetic);
    }
    std::stable_sort(result_.pairs.begin(), result_.pairs.end(),
                     [](const auto& a, const auto& b) { return a.error > b.error; });
  }

  void add_mean(const char* name, const auto& parts, const char* meaning) {
    if (parts.empty()) return;
    double error = 0;
    double floor = 0;
    for (const auto& part : parts) {
      error += part.error / parts.size();
      floor += part.floor / parts.size();
    }
    result_.figures.push_back({name, error, floor, meaning});
  }

  void add_loss() {
    Team team(options_.threads.value_or(0));
    const auto loss = [&](Rows<const float> rows) {
      return FixedBatchError(model_.task(), {{{}, rows}}, 8192, {Dtype::f32, options_.device}, options_.seed,
                             team)(model_.weights.data());
    };
    result_.figures.push_back({"held_out_loss", loss(unseen_),
                               training_.rows() > 0 ? std::optional(loss(training_)) : std::nullopt,
                               "mean squared error of the field; floor: on training rows"});
  }

  void add_nearness() {
    const TableSpace space(table_);
    const Dense<float> coded = table_.encode(synthetic_);
    const Dense<float> probes = as_points(space, coded.slice(0, std::min(coded.rows(), kMostNearRows)));
    const std::size_t count = std::min({training_.rows(), unseen_.rows(), kMostNearRows});
    const auto distances_to = [&](Rows<const float> rows) {
      std::vector<std::size_t> picks = random_.fork(1).permutation(rows.rows());
      picks.resize(count);
      return nearest_rows(probes, as_points(space, gather_rows(rows, picks)), options_.threads.value_or(0));
    };
    const std::vector<Neighbour> near = distances_to(training_);
    const std::vector<Neighbour> far = distances_to(unseen_);
    double nearer = 0;
    for (std::size_t i = 0; i < near.size(); ++i) {
      result_.nearness.push_back({near[i].distance, far[i].distance});
      nearer +=
          std::abs(near[i].distance - far[i].distance) < 1e-6 ? 0.5 : (near[i].distance < far[i].distance ? 1 : 0);
    }
    result_.figures.push_back(
        {"nearer_to_training", 100 * nearer / near.size(), 50,
         fmt::format("% of samples nearer to {0} training rows than to {0} held-out rows", count)});
    result_.figures.push_back({"copies", percent_copied(coded, training_), percent_copied(unseen_, training_),
                               "% of samples equal to a training row; floor: of held-out rows"});
  }

  const Model& model_;
  const TableSchema& table_;
  SampleOptions options_;
  RandomStream random_;
  /// Encoded. Either may have no rows.
  Dense<float> training_, unseen_;
  /// `twin_` is drawn from `real_` with replacement, and lends `synthetic_` its given columns.
  Matrix real_, twin_, synthetic_;
  Evaluation result_;
};

}  // namespace

Evaluation evaluate_table(const Model& model, const Data& data, const SampleOptions& options, const Inputs& inputs) {
  accept_only(inputs, {Input::data}, "eval of a table");
  return TableEvaluator(model, data, options, inputs).run(inputs.monitor);
}

}  // namespace rectiflow
