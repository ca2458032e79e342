#include <algorithm>

#include "core/fail.hpp"
#include "model/options/image_defaults.hpp"
#include "model/pixels.hpp"
#include "model/sampling/conditions.hpp"
#include "model/sampling/mover.hpp"
#include "model/sampling/table_inputs.hpp"
#include "model/sampling/table_sampler.hpp"
#include "model/start.hpp"

namespace rectiflow {
namespace {

const Model& checked_for_sampling(const Model& model, bool with_log_prob) {
  if (with_log_prob && model.schema.image) {
    fail("an image has no column to hold --with-logprob.\n  Leave it out, and run logprob on the samples.");
  }
  if (const auto reason = StartingLaw::why_no_density(model); reason && with_log_prob) fail("{}", *reason);
  require_free_start(model);
  return model;
}

}  // namespace

struct Sampler::State {
  State(Flow trained, std::size_t rows, const SampleOptions& options, const Inputs& inputs, bool with_log_prob)
      : flow(std::move(trained)),
        model(checked_for_sampling(flow.model(), with_log_prob)),
        law(model, inputs, options.seed),
        conditions(model.schema, inputs, options.seed),
        mover(model, for_new_samples(model, options), {.rows = rows, .with_density = with_log_prob}, inputs.monitor),
        extra_columns(with_log_prob ? (mover.exact_trace() ? 1 : 2) : 0),
        x(mover.chunk_rows(), model.schema.points.dimension()),
        decoded(extra_columns > 0 || !model.schema.given.empty() ? x.rows() : 0, model.schema.points.columns()) {}

  void draw_chunk(std::size_t first, Rows<double> out, const Conditions& now) {
    const Schema& schema = model.schema;
    const Rows<double> points = x.slice(0, out.rows());
    const SampleConditions::Block block = conditions.block(first, out.rows(), now);
    law.draw(first, points);
    if (extra_columns == 0) {
      mover.move(points, block.encoded, first);
    } else {
      std::vector<double> at_start(out.rows());
      law.log_density(points, at_start);
      const DensityChange on_the_way = mover.move_with_density(points, block.encoded, first);
      for (std::size_t i = 0; i < out.rows(); ++i) {
        out(i, schema.columns()) = at_start[i] + on_the_way.change[i] - schema.points.log_stretch(points.row(i));
        if (extra_columns == 2) out(i, schema.columns() + 1) = on_the_way.standard_error[i];
      }
    }
    if (out.cols() == decoded.cols()) {
      schema.points.decode(points, out);
      if (schema.image) round_to_pixels(out.flat());
      return;
    }
    schema.points.decode(points, decoded.slice(0, out.rows()));
    schema.join(decoded, block.given, out);
  }

  Flow flow;
  const Model& model;
  StartingLaw law;
  SampleConditions conditions;
  Mover mover;
  std::size_t extra_columns;
  Matrix x;
  Matrix decoded;
};

struct Sampler::TableState {
  TableState(Flow trained, std::size_t rows, const SampleOptions& options, const Inputs& inputs)
      : flow(std::move(trained)),
        conditions(table_conditions(flow.model(), inputs)),
        sampler(flow.model(), options, rows) {}

  Flow flow;
  Matrix conditions;
  TableSampler sampler;
};

Sampler::Sampler(Flow flow, std::size_t rows, const SampleOptions& options, const Inputs& inputs, bool with_log_prob) {
  if (with_log_prob) refuse_table(flow.model(), "--with-logprob");
  if (flow.model().table) {
    table_ = std::make_unique<TableState>(std::move(flow), rows, options, inputs);
  } else {
    state_ = std::make_unique<State>(std::move(flow), rows, options, inputs, with_log_prob);
  }
}
Sampler::Sampler(Sampler&&) noexcept = default;
Sampler& Sampler::operator=(Sampler&&) noexcept = default;
Sampler::~Sampler() = default;

OutputLayout Sampler::layout(std::size_t n) const {
  if (table_) return table_->flow.layout(n);
  OutputLayout layout = state_->flow.layout(n);
  layout.cols += state_->extra_columns;
  if (!layout.columns.empty()) {
    layout.columns.insert(layout.columns.end(), {"logprob", "logprob_standard_error"});
    layout.columns.resize(layout.cols);
  }
  return layout;
}

std::size_t Sampler::block_rows() const { return table_ ? table_->sampler.chunk_rows() : state_->mover.chunk_rows(); }

void Sampler::draw(std::size_t first, Rows<double> out, const Conditions& conditions) {
  const std::size_t cols = table_ ? table_->conditions.cols() : state_->model.schema.columns() + state_->extra_columns;
  if (out.cols() != cols) fail("samples have {} columns, not {}.\n  Size the output from layout().", cols, out.cols());
  if (table_ && (conditions.given.rows() > 0 || !conditions.classes.empty())) {
    fail("a table's conditions are fixed when its sampler is made.\n  Give them there, or train with --as points.");
  }
  if (table_) return table_->sampler.draw(table_->conditions, first, out);
  check_conditions(state_->model.schema, conditions, out.rows());
  for (std::size_t done = 0; done < out.rows(); done += block_rows()) {
    const std::size_t count = std::min(block_rows(), out.rows() - done);
    Conditions part = conditions;
    if (part.given.rows() > 1) part.given = part.given.slice(done, count);
    if (part.classes.size() > 1) part.classes = part.classes.subspan(done, count);
    state_->draw_chunk(first + done, out.slice(done, count), part);
  }
}

}  // namespace rectiflow
