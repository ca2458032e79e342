#include "rectiflow/flow.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "data/safetensors.hpp"
#include "model/model_file.hpp"
#include "model/sampling/table_sampler.hpp"
#include "model/start.hpp"
#include "model/tools/table_facts.hpp"

namespace rectiflow {
namespace {

/// Calls `produce(sink)` and keeps what it writes.
template <class Produce>
Matrix collect_rows(const Produce& produce) {
  Matrix all;
  double* next = nullptr;
  produce(RowSink{[&](const OutputLayout& layout) {
                    all = Matrix(layout.frames.value_or(1) * layout.rows, layout.cols);
                    next = all.data();
                  },
                  [&](Rows<const double> rows) { next = std::copy_n(rows.data(), rows.size(), next); }});
  return all;
}

std::string describe_start(const Model& model) {
  if (needs_source_rows(model)) return "rows of a source, given again with --source";
  return needs_data_rows(model) ? "around the training rows, given again with --data" : "Gaussian noise";
}

}  // namespace

Flow Flow::load(const std::filesystem::path& path, const OwnParts& own) {
  return Flow(std::make_shared<const Model>(load_model(path, own)));
}

bool Flow::is_model_file(const std::filesystem::path& path) { return looks_like_safetensors(path); }

void Flow::save(const std::filesystem::path& path) const { save_model(*model_, path); }

std::string Flow::to_bytes() const { return model_to_bytes(*model_); }

Flow Flow::from_bytes(std::string_view bytes, const OwnParts& own) {
  return Flow(std::make_shared<const Model>(model_from_bytes(bytes, own)));
}

Flow Flow::annotated(std::string annotation) const {
  Model copy = *model_;
  copy.annotation = std::move(annotation);
  return Flow(std::make_shared<const Model>(std::move(copy)));
}

const std::string& Flow::annotation() const { return model_->annotation; }

void Flow::sample(std::size_t n, const SampleOptions& options, const Inputs& inputs, bool with_log_prob,
                  const RowSink& sink) const {
  Sampler sampler(*this, n, options, inputs, with_log_prob);
  const OutputLayout layout = sampler.layout(n);
  sink.begin(layout);
  Matrix block(sampler.block_rows(), layout.cols);
  for (std::size_t first = 0; first < n; first += block.rows()) {
    const Rows<double> rows = block.slice(0, std::min(block.rows(), n - first));
    sampler.draw(first, rows);
    sink.write(rows);
    inputs.monitor.advance({"sampling", first + rows.rows(), n});
  }
}

Matrix Flow::sample(std::size_t n, const SampleOptions& options, const Inputs& inputs) const {
  return collect_rows([&](const RowSink& sink) { sample(n, options, inputs, false, sink); });
}

std::size_t Flow::usual_count(const Inputs& inputs) const {
  if (inputs.given) return inputs.given->rows();
  if (inputs.labels) return inputs.labels->index.size();
  return image() ? 64 : 1000;
}

Matrix Flow::transport(const Data& data, const Journey& journey, const SampleOptions& options,
                       const Inputs& inputs) const {
  return collect_rows([&](const RowSink& sink) { transport(data, journey, options, inputs, sink); });
}

const FitOptions& Flow::options() const { return model_->options; }

const History& Flow::history() const { return model_->history; }

std::size_t Flow::parameters() const { return trained_count(parameters_of(model_->network())); }

OutputLayout Flow::layout(std::size_t n) const {
  return model_->table ? table_layout(*model_->table, n) : model_->schema.layout(n);
}

const std::vector<std::string>& Flow::classes() const { return model_->schema.classes; }

const std::optional<ImageShape>& Flow::image() const { return model_->schema.image; }

std::vector<Fact> Flow::describe() const {
  const Schema& schema = model_->schema;
  const History& trained = history();
  std::vector<Fact> facts;
  const auto add = [&](const char* name, const auto& items) {
    if (!items.empty()) facts.push_back({name, fmt::format("{}", fmt::join(items, ", "))});
  };
  if (const std::optional<ImageShape>& shape = schema.image) {
    facts.push_back({"images", fmt::format("{} high, {} wide, {}", shape->height, shape->width,
                                           shape->channels == 1 ? "grey" : "colour")});
  } else {
    facts.push_back({"columns", fmt::to_string(schema.columns())});
  }
  if (model_->table) facts = describe_table(*model_->table);
  add("names", schema.names);
  add("classes", schema.classes);
  if (schema.time) add("snapshots", schema.time->snapshots);
  facts.push_back({"start", describe_start(*model_)});
  add("made by", model_->lineage);
  facts.push_back({"parameters", fmt::to_string(parameters())});
  facts.push_back({"trained", fmt::format("{} of {} steps; the weights are those of step {}", trained.done,
                                          trained.steps, trained.best_step)});
  if (const auto loss = trained.held_out_loss()) facts.push_back({"held-out loss", fmt::format("{:.4g}", *loss)});
  return facts;
}

}  // namespace rectiflow
