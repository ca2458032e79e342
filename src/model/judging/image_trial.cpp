#include "model/judging/image_trial.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/gather.hpp"
#include "model/inputs.hpp"
#include "model/judging/reference_rows.hpp"
#include "model/pixels.hpp"
#include "model/sampling/mover.hpp"
#include "model/sampling/solver_choice.hpp"
#include "model/start.hpp"

namespace rectiflow {

ImageTrial::ImageTrial(const Model& judged, const Data& data, const SampleOptions& sample_options, const Inputs& inputs)
    : model(judged), options(sample_options), monitor(inputs.monitor), real(require_images(model.schema, data)) {
  accept_only(inputs, {Input::source, Input::data, Input::labels, Input::label}, "judging images");
  if (options.trace || options.probes) {
    fail("images are judged without their likelihood.\n  Leave out --trace and --probes, or run logprob.");
  }
  Inputs labelled = inputs;
  if (!model.schema.classes.empty() && !inputs.labels && !inputs.label) labelled.labels = data.folders;
  const SortedRows rows = sort_rows(model.schema, data, labelled);
  classes = rows.classes;
  Population all = encode_population(model.schema, rows);
  paired = has_listed_pairs(model, data, inputs);
  if (inputs.source) require_images(model.schema, *inputs.source);
  is_training_file = fingerprint_of(all) == model.split.fingerprint;
  start = starting_inputs(model, data, inputs, is_training_file);

  unseen = all.size();
  if (is_training_file) {
    all.hold_out(model.split.holdout, model.split.seed);
    unseen = all.held_out;
    training = data;
    seen.assign(all.order.begin(), all.order.end() - static_cast<std::ptrdiff_t>(unseen));
  } else if (inputs.data) {
    training = require_images(model.schema, *inputs.data);
    seen.resize(training.rows());
    std::iota(seen.begin(), seen.end(), 0);
  }
  note = held_out_note(data, inputs, is_training_file ? std::optional(unseen) : std::nullopt);
  for (const bool held : {true, false}) {
    const std::span<const std::size_t> part = all.image_part(held).order;
    for (const std::size_t i : RandomStream(options.seed, "shuffle").permutation(part.size())) order.push_back(part[i]);
  }
}

Dense<float> ImageTrial::conditions_of(std::span<const std::size_t> rows) const {
  std::vector<std::size_t> numbers(classes.empty() ? 0 : rows.size());
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = classes[rows[i]];
  Dense<float> conditions(rows.size(), model.schema.condition_width());
  model.schema.encode_conditions({}, numbers, conditions);
  return conditions;
}

Images ImageTrial::draw(std::span<const std::size_t> rows, const SampleOptions& how, std::size_t frames) const {
  Matrix x(rows.size(), real.pixels.cols());
  StartingLaw(model, start, options.seed).draw(0, x);
  if (paired) model.schema.points.encode(Matrix(gather_rows(start.source.value().pixels, rows).view()), x);
  const Dense<float> conditions = conditions_of(rows);
  Mover mover(model, how, {frame_times(0, 1, std::max<std::size_t>(frames, 2)), rows.size()}, monitor);
  Images images(frames * x.rows(), x.cols());
  for (std::size_t first = 0; first < x.rows(); first += mover.chunk_rows()) {
    const Rows<double> chunk = x.slice(first, std::min(mover.chunk_rows(), x.rows() - first));
    for (std::size_t frame = 0, stretch = 0; frame < frames; ++frame) {
      if (frame > 0 || frames == 1) mover.move(chunk, conditions.slice(first, chunk.rows()), first, stretch++);
      quantise(chunk.flat(), images.slice(frame * x.rows() + first, chunk.rows()).flat());
    }
    monitor.advance({"sampling", first + chunk.rows(), x.rows()});
  }
  return images;
}

}  // namespace rectiflow
