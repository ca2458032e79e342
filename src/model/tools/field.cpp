#include <algorithm>

#include "model/columns.hpp"
#include "model/inputs.hpp"
#include "model/options/option_text.hpp"
#include "rectiflow/tools.hpp"

namespace rectiflow {
namespace {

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

}  // namespace rectiflow
