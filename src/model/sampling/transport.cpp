#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/blocks.hpp"
#include "core/fail.hpp"
#include "model/inputs.hpp"
#include "model/pixels.hpp"
#include "model/populations.hpp"
#include "model/sampling/mover.hpp"
#include "model/sampling/solver_choice.hpp"
#include "model/start.hpp"
#include "model/timeline.hpp"

// The two calls that follow a user's own rows along the flow: transport and log-density.
namespace rectiflow {
namespace {

/// With the built-in source, t = 0 means N(0, I) and t = 1 the data's units; the units in between are blended.
/// Images are in pixel units at any time.
Encoding units_of_rows(const Model& model, double t, bool images) {
  if (model.start.from_source || images) return units_at(model.schema, t);
  Encoding noise = {model.schema.points.offset, model.schema.points.scale};
  for (std::size_t j = 0; j < noise.columns(); ++j) {
    if (noise.scale[j] == 0) continue;
    noise.offset[j] = 0;
    noise.scale[j] = 1;
  }
  return blend(noise, model.schema.points, t);
}

/// The model has never seen these columns vary, so it can say nothing of a row where they do.
void check_constant_columns(const Encoding& units, const Data& points) {
  if (units.dimension() == units.columns()) return;
  for_each_block(points.values, [&](std::size_t first, Rows<const double> block) {
    for (std::size_t i = 0; i < block.rows(); ++i) {
      for (std::size_t j = 0; j < block.cols(); ++j) {
        if (units.scale[j] != 0 || std::abs(block(i, j) - units.offset[j]) <= 1e-6 * std::abs(units.offset[j]))
          continue;
        fail(
            "{}, row {}, column {}: {} differs from {}, the only value that this column had in training.\n"
            "  Correct it, or train on data where the column varies.",
            points.name, first + i + 1, points.columns.empty() ? std::to_string(j + 1) : points.columns[j], block(i, j),
            units.offset[j]);
      }
    }
  });
}

std::vector<double> stops_of(const Model& model, double from, double to, std::size_t frames) {
  const auto checked_time = [&](double time) {
    if (model.schema.time || (time >= 0 && time <= 1)) return model_time(model.schema, time);
    fail("the flow cannot go from {} to {}.\n  Give --from and --to between 0 and 1.", from, to);
  };
  // Interpolation would hide a NaN at either end.
  for (const double end : {from, to}) checked_time(end);
  std::vector<double> stops = frame_times(from, to, frames);
  std::transform(stops.begin(), stops.end(), stops.begin(), checked_time);
  return stops;
}

SortedRows rows_at(SortedRows rows, double time, const Monitor& monitor) {
  if (rows.times.empty()) return rows;
  auto snapshots = rows.snapshots();
  if (!snapshots.contains(time)) {
    fail("{} has no rows at time {}.\n  Set --from to a time that it has, or take the time column out.",
         rows.points.name, time);
  }
  if (snapshots.size() > 1) monitor.note(fmt::format("Moving the {} rows at time {}.", snapshots[time].size(), time));
  return snapshots[time];
}

/// Rows in model space, a chunk at a time.
struct Chunk {
  Chunk(const Schema& schema, const SortedRows& rows, const Encoding& units, std::size_t first, std::size_t count)
      : x(count, units.dimension()), conditions(count, schema.condition_width()) {
    units.encode(rows.points.values.slice(first, count).to_matrix(), x);
    if (!schema.given.empty()) given = rows.given.values.slice(first, count).to_matrix();
    schema.encode_conditions(given, rows.classes.empty() ? rows.classes : std::span(rows.classes).subspan(first, count),
                             conditions);
  }

  Matrix x;
  Matrix given;
  Dense<float> conditions;
};

/// The density at a uniform draw from each pixel's interval bounds the image's probability from below, on average.
void dequantise_chunk(const Data& images, std::size_t first, std::uint64_t seed, Rows<double> x) {
  std::vector<float> image(x.cols());
  for (std::size_t i = 0; i < x.rows(); ++i) {
    dequantise(images.pixels.row(first + i), RandomStream(seed, "dequantise").fork(first + i), image);
    std::copy(image.begin(), image.end(), x.row(i).begin());
  }
}

void add_bits(LogDensities& densities, std::size_t dimension) {
  const double per_nat = 1 / (dimension * std::numbers::ln2);
  for (const double value : densities.values) densities.bits_per_dimension.push_back(-value * per_nat);
  for (const double error : densities.standard_errors) densities.bits_standard_errors.push_back(error * per_nat);
}

}  // namespace

void Flow::transport(const Data& data, const Journey& journey, const SampleOptions& options, const Inputs& inputs,
                     const RowSink& sink) const {
  refuse_table(*model_, "transport");
  accept_only(inputs, {Input::labels, Input::label}, "transport");
  const Schema& schema = model_->schema;
  const double from = journey.from.value_or(schema.time ? schema.time->snapshots.front() : 0);
  const double to = journey.to.value_or(schema.time ? schema.time->snapshots.back() : 1);
  const std::vector<double> stops = stops_of(*model_, from, to, journey.frames.value_or(2));
  if (schema.image && (model_->start.from_source || from == 1)) require_images(schema, data);
  const SortedRows rows = rows_at(sort_rows(schema, data, inputs), from, inputs.monitor);
  if (model_->start.from_source || from > 0) check_constant_columns(schema.points, rows.points);
  Mover mover(*model_, options, {stops, rows.size()}, inputs.monitor);

  OutputLayout layout = schema.layout(rows.size());
  layout.frames = journey.frames;
  if (!journey.frames && to < 1 && !model_->start.from_source) layout.image.reset();
  sink.begin(layout);
  const auto emit = [&](const Chunk& chunk, double t) {
    Matrix decoded(chunk.x.rows(), schema.points.columns());
    Matrix joined(chunk.x.rows(), schema.columns());
    units_of_rows(*model_, t, layout.image.has_value()).decode(chunk.x, decoded);
    if (layout.image) round_to_pixels(decoded.flat());
    schema.join(decoded, chunk.given, joined);
    sink.write(joined);
  };
  // Frames are written one after another, so the rows have to be kept between them.
  std::vector<Chunk> kept;
  for (std::size_t first = 0; first < rows.size(); first += mover.chunk_rows()) {
    Chunk chunk(schema, rows, units_of_rows(*model_, stops[0], data.image.has_value()), first,
                std::min(mover.chunk_rows(), rows.size() - first));
    if (!journey.frames) mover.move(chunk.x, chunk.conditions, first);
    emit(chunk, stops[journey.frames ? 0 : 1]);
    if (!journey.frames) inputs.monitor.advance({"transporting", first + chunk.x.rows(), rows.size()});
    if (journey.frames) kept.push_back(std::move(chunk));
  }
  for (std::size_t stretch = 0; journey.frames && stretch + 1 < stops.size(); ++stretch) {
    for (std::size_t i = 0; i < kept.size(); ++i) {
      mover.move(kept[i].x, kept[i].conditions, i * mover.chunk_rows(), stretch);
      emit(kept[i], stops[stretch + 1]);
      inputs.monitor.advance({"transporting", stretch * kept.size() + i + 1, (stops.size() - 1) * kept.size()});
    }
  }
}

LogDensities Flow::log_prob(const Data& data, const SampleOptions& options, const Inputs& inputs) const {
  refuse_table(*model_, "logprob");
  accept_only(inputs, {Input::source, Input::data, Input::labels, Input::label}, "logprob");
  if (const auto reason = StartingLaw::why_no_density(*model_)) fail("{}", *reason);
  const Schema& schema = model_->schema;
  if (schema.image) require_images(schema, data);
  StartingLaw law(*model_, inputs, options.seed);
  const SortedRows rows = sort_rows(schema, data, inputs);
  if (std::any_of(rows.times.begin(), rows.times.end(), [&](double t) { return t != schema.time->snapshots.back(); })) {
    fail("{}: a time course gives log-densities at its last time alone.\n  Keep only those rows.", data.name);
  }
  check_constant_columns(schema.points, rows.points);
  Mover mover(*model_, options, {{1, 0}, rows.size(), true}, inputs.monitor);

  LogDensities result{std::vector<double>(rows.size()), {}};
  for (std::size_t first = 0; first < rows.size(); first += mover.chunk_rows()) {
    Chunk chunk(schema, rows, schema.points, first, std::min(mover.chunk_rows(), rows.size() - first));
    if (schema.image) dequantise_chunk(data, first, options.seed, chunk.x);
    const Matrix encoded = chunk.x;
    const DensityChange back = mover.move_with_density(chunk.x, chunk.conditions, first);
    const std::span<double> values(&result.values[first], chunk.x.rows());
    law.log_density(chunk.x, values);
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] -= back.change[i] + schema.points.log_stretch(encoded.row(i));
    if (!back.exact)
      result.standard_errors.insert(result.standard_errors.end(), back.standard_error.begin(),
                                    back.standard_error.end());
    inputs.monitor.advance({"scoring", first + values.size(), rows.size()});
  }
  if (schema.image) add_bits(result, schema.columns());
  return result;
}

}  // namespace rectiflow
