#include "rectiflow/tools.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/blocks.hpp"
#include "data/encoding.hpp"
#include "data/words.hpp"
#include "model/columns.hpp"
#include "model/inputs.hpp"
#include "model/option_text.hpp"
#include "model/table_facts.hpp"
#include "rectiflow/exact_field.hpp"

namespace rectiflow {
namespace {

/// `other` in the column order of `data`. Two files with different names for as many columns go by position.
Data aligned_with(const Data& data, const Data& other) {
  require_points(data);
  if (!data.columns.empty() && data.columns == other.columns) return require_points(other);
  const bool shares_a_name = std::any_of(other.columns.begin(), other.columns.end(), [&](const std::string& name) {
    return find_column(data.columns, 0, name).has_value();
  });
  if (shares_a_name) return match_columns(other, data.columns, data.values.cols());
  if (require_points(other).values.cols() != data.values.cols()) {
    fail("{} has {} columns and {} has {}.\n  Give both the same columns.", data.name, data.values.cols(), other.name,
         other.values.cols());
  }
  return other;
}

OutputLayout field_layout(const Data& data, std::size_t rows, const FieldOptions& options) {
  OutputLayout layout{data.columns, rows, data.values.cols(), {}, OutputLayout::Numbers::f64};
  if (options.what == FieldQuantity::log_density) return {{"logdensity"}, rows, 1, {}, layout.numbers, true};
  if (options.what != FieldQuantity::weights) return layout;
  layout.columns.clear();
  layout.cols = options.top ? 2 * std::min(*options.top, data.values.rows()) : data.values.rows();
  for (std::size_t j = 0; options.top && j < layout.cols; ++j) {
    layout.columns.push_back(fmt::format("{}_{}", 2 * j < layout.cols ? "row" : "weight", j % (layout.cols / 2) + 1));
  }
  return layout;
}

void evaluate_block(ExactField& exact, const FieldPoints& at, const FieldOptions& options, Rows<double> out) {
  if (options.what == FieldQuantity::velocity) return exact.velocity(at, out);
  if (options.what == FieldQuantity::log_density) return exact.log_density(at, out.flat());
  if (options.what == FieldQuantity::score) return exact.score(at, out);
  if (!options.top) return exact.weights(at, out);
  const TopWeights top = exact.top_weights(at, *options.top);
  for (std::size_t i = 0; i < out.rows(); ++i) {
    std::copy_n(top.weights.row(i).data(), top.rows.cols(),
                std::copy_n(top.rows.row(i).data(), top.rows.cols(), out.row(i).data()));
  }
}

std::vector<Fact> describe_images(const Data& data, ImageShape shape) {
  constexpr std::size_t kListed = 50;
  std::array<std::size_t, 256> counts{};
  for (const std::uint8_t value : data.pixels.flat()) ++counts[value];
  std::vector<std::size_t> present;
  double mean = 0;
  for (std::size_t value = 0; value < counts.size(); ++value) {
    if (counts[value] > 0) present.push_back(value);
    mean += static_cast<double>(value * counts[value]) / data.pixels.size();
  }
  std::vector<Fact> facts{{"format", data.format},
                          {"images", fmt::to_string(data.rows())},
                          {"height", fmt::to_string(shape.height)},
                          {"width", fmt::to_string(shape.width)},
                          {"channels", fmt::to_string(shape.channels)},
                          {"values", fmt::format("{} to {}, mean {:.2f}", present.front(), present.back(), mean)}};
  if (!data.folders) return facts;
  const auto& [classes, index] = *data.folders;
  facts.push_back({"folders", fmt::to_string(classes.size())});
  for (std::size_t k = 0; k < std::min(classes.size(), kListed); ++k) {
    facts.push_back({"folder " + classes[k], counted(std::count(index.begin(), index.end(), k), "image")});
  }
  return facts;
}

}  // namespace

std::span<const Option<FieldOptions>> field_options() {
  using namespace text;
  using F = FieldOptions;
  static const std::vector<Option<F>> table = with_path_options<F>({
      option("t", &F::t, Number{0, 1}, "The time"),
      option("what", &F::what, Choice<FieldQuantity>{{"velocity", "logdensity", "score", "weights"}}, "What to write"),
      option("top", &F::top, Count{}, "weights: only the largest, as their row numbers from 0 and then their values"),
      option("precision", &F::precision, Choice<FieldPrecision>{{"f32", "f64"}}, "Of the sums"),
      threads_option<F>(),
      option("device", &F::device, Choice<Device>{{"cpu", "cuda"}},
             "Where to run; cuda is an NVIDIA GPU, and sums in f64"),
  });
  return table;
}

std::span<const Option<CoupleOptions>> couple_options() {
  using namespace text;
  using C = CoupleOptions;
  static const std::vector<Option<C>> table{
      option("coupling", &C::coupling, Choice<Transport>{{"ot", "sinkhorn"}}, "Exact, or drawn from the entropic plan"),
      option("epsilon", &C::epsilon, kPositive, "sinkhorn: the regularisation, in squared units of distance"),
      option("tolerance", &C::tolerance, Number{1e-7, 1}, "sinkhorn: the marginal error to accept"),
      option("seed", &C::seed, Count{0}, "sinkhorn: picks the draws"),
      threads_option<C>(),
  };
  return table;
}

void field(const Data& data, const Data& points, const FieldOptions& options, const Inputs& inputs,
           const RowSink& sink) {
  accept_only(inputs, {Input::source}, "field");
  text::check_ranges(field_options(), options);
  if (!options.t) fail("the field needs a time.\n  Give --t, from 0 to 1.");
  if (options.top && options.what != FieldQuantity::weights) fail("--top picks among weights.\n  Add --what weights.");
  if (options.device == Device::cuda && options.what == FieldQuantity::weights) {
    fail("weights are listed by the CPU.\n  Leave out --device.");
  }
  const Data queries = aligned_with(data, points);
  const ExactFieldOptions how{options.precision, options.threads.value_or(0), options.device};
  const GaussianPath path = options.path.resolve();
  const std::size_t rows = queries.values.rows();
  const OutputLayout layout = field_layout(data, rows, options);
  sink.begin(layout);
  ExactField exact = inputs.source ? ExactField(aligned_with(data, *inputs.source).values, data.values, path, how)
                                   : ExactField(data.values, path, how);

  constexpr std::size_t kBlockValues = 1 << 22;
  const std::size_t height = std::clamp<std::size_t>(kBlockValues / std::max(layout.cols, data.values.cols()), 1, 4096);
  for (std::size_t first = 0; first < rows; first += height) {
    const Matrix x = queries.values.slice(first, std::min(height, rows - first)).to_matrix();
    Matrix out(x.rows(), layout.cols);
    evaluate_block(exact, {x, std::vector<double>(x.rows(), *options.t)}, options, out);
    sink.write(out);
    inputs.monitor.advance({"evaluating", first + x.rows(), rows});
  }
}

Couples couple(const Data& source, const Data& target, const CoupleOptions& options, const Monitor& monitor) {
  text::check_ranges(couple_options(), options);
  const Data aligned = aligned_with(source, target);
  const PairingOptions pairing{.threads = options.threads.value_or(0), .should_stop = monitor.should_stop};
  Couples result;
  if (options.coupling == Transport::ot) {
    if (options.epsilon || options.tolerance)
      fail("exact transport takes no --epsilon or --tolerance.\n  Add --coupling sinkhorn.");
    result.partners = optimal_pairing(source.values, aligned.values, pairing);
  } else {
    if (!options.epsilon) fail("Sinkhorn needs its regularisation.\n  Give --epsilon, in squared units of distance.");
    SinkhornOptions sinkhorn{.epsilon = *options.epsilon, .seed = options.seed};
    sinkhorn.tolerance = options.tolerance.value_or(sinkhorn.tolerance);
    EntropicPairing drawn = entropic_pairing(source.values, aligned.values, sinkhorn, pairing);
    result = {std::move(drawn.partners), 0, drawn.report};
  }
  const Matrix from = source.values.to_matrix();
  const Matrix to = select_rows(aligned, result.partners).values.to_matrix();
  for (std::size_t i = 0; i < from.size(); ++i) result.cost += std::pow(from.flat()[i] - to.flat()[i], 2) / from.rows();
  return result;
}

std::vector<Fact> describe(const Data& data, const TypeOptions& options) {
  if (data.image && (!options.types.empty() || options.dates || options.missing)) {
    fail("--types, --dates and --missing are for a table, and {} holds images.\n  Leave them out.", data.name);
  }
  if (data.image) return describe_images(data, *data.image);
  if (std::vector<Fact> table = describe_as_table(data, options); !table.empty()) return table;
  constexpr std::size_t kListed = 50;
  const std::size_t cols = data.values.cols();
  std::vector<Fact> facts{
      {"format", data.format}, {"rows", fmt::to_string(data.values.rows())}, {"columns", fmt::to_string(cols)}};
  std::vector<double> least(cols, HUGE_VAL);
  std::vector<double> most(cols, -HUGE_VAL);
  for_each_block(data.values, [&](std::size_t /*first*/, Rows<const double> block) {
    for (std::size_t i = 0; i < block.rows(); ++i) {
      for (std::size_t j = 0; j < cols; ++j) {
        least[j] = std::min(least[j], block(i, j));
        most[j] = std::max(most[j], block(i, j));
      }
    }
  });
  const Encoding moments = fit_encoding({&data.values, 1}, false);
  for (std::size_t j = 0; j < std::min(cols, kListed); ++j) {
    facts.push_back({fmt::format("column {}{}", j + 1, data.columns.empty() ? "" : ", " + data.columns[j]),
                     moments.scale[j] == 0 ? fmt::format("always {}", least[j])
                                           : fmt::format("{:.7g} to {:.7g}, mean {:.7g}, standard deviation {:.4g}",
                                                         least[j], most[j], moments.offset[j], moments.scale[j])});
  }
  return facts;
}

}  // namespace rectiflow
