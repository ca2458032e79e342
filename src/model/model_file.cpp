#include "model/model_file.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>

#include "core/mapped_file.hpp"
#include "data/safetensors.hpp"
#include "model/options/option_text.hpp"
#include "model/pixels.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& to, const std::optional<T>& from) { to = from ? json(*from) : json(); }
  static void from_json(const json& from, std::optional<T>& to) {
    to = from.is_null() ? std::nullopt : std::optional(from.get<T>());
  }
};

namespace rectiflow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Encoding, offset, scale, bend)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Stage, units, size)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TimeColumn, name, position, snapshots)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Schema, names, given, points, given_encoding, classes, class_shares, time)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ImageShape, height, width, channels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PathWeights, source, data, noise)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Start, weights, from_source, own)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Split, fingerprint, seed, holdout)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LossPoint, step, training, held_out)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(History, steps, done, best_step, flops, losses)

namespace {

using nlohmann::json;

constexpr std::uint64_t kFormatVersion = 3;

constexpr std::pair<const char*, AlignedVector<float> OptimizerState::*> kOptimizerBuffers[] = {
    {"optimizer.weights.", &OptimizerState::weights},
    {"optimizer.average.", &OptimizerState::average},
    {"optimizer.mean.", &OptimizerState::mean},
    {"optimizer.square.", &OptimizerState::square}};
constexpr const char* kTeacherBuffer = "teacher.";

void put_buffer(TensorViews& file, const Model& model, const std::string& prefix, std::span<const float> buffer) {
  for (const Parameter& parameter : parameters_of(model.network())) {
    file.tensors[prefix + parameter.name] = {parameter.within(buffer).data(), parameter.shape.rows,
                                             parameter.shape.cols};
  }
}

AlignedVector<float> take_buffer(const TensorFile& file, const Model& model, const std::string& prefix) {
  AlignedVector<float> buffer;
  for (const Parameter& parameter : parameters_of(model.network())) {
    const Dense<float>& tensor = file.tensors.at(prefix + parameter.name);
    const bool finite =
        std::all_of(tensor.flat().begin(), tensor.flat().end(), [](float w) { return std::isfinite(w); });
    if (graph::Shape{tensor.rows(), tensor.cols()} != parameter.shape || !finite) {
      throw std::invalid_argument(parameter.name + " does not fit the network");
    }
    buffer.resize(buffer_size({&parameter, 1}));
    std::copy(tensor.flat().begin(), tensor.flat().end(),
              buffer.begin() + static_cast<std::ptrdiff_t>(parameter.offset));
  }
  return buffer;
}

TensorViews describe_model(const Model& model, const History& history, std::span<const float> weights) {
  FitOptions options = model.options;
  options.steps = history.steps;
  options.budget.reset();
  Schema schema = model.schema;
  if (schema.image) schema.points = {};
  const json own{{"schedule", !options.path.schedule.is_builtin()}, {"path", options.own_path != nullptr}};
  TensorViews file{{{"format", "rectiflow"},
                    {"version", std::to_string(kFormatVersion)},
                    {"options", json(option_values(options)).dump()},
                    {"own", own.dump()},
                    {"schema", json(schema).dump()},
                    {"start", json(model.start).dump()},
                    {"split", json(model.split).dump()},
                    {"lineage", json(model.lineage).dump()},
                    {"history", json(history).dump()}},
                   {}};
  if (model.table) file.metadata["table"] = model.table->to_json();
  if (schema.image) file.metadata["image"] = json(*schema.image).dump();
  if (!schema.stages.empty()) file.metadata["stages"] = json(schema.stages).dump();
  if (model.reach) file.metadata["reach"] = json(*model.reach).dump();
  if (!model.annotation.empty()) file.metadata["annotation"] = model.annotation;
  put_buffer(file, model, "", weights);
  return file;
}

json entry(const TensorFile& file, const char* key) {
  constexpr int kDeepest = 16;
  return json::parse(file.metadata.at(key), [](int depth, json::parse_event_t /*event*/, json& /*parsed*/) {
    if (depth > kDeepest) throw std::invalid_argument("its metadata is nested too deeply");
    return true;
  });
}

bool is_whole(const Encoding& units) {
  return units.scale.size() == units.columns() && (units.bend.empty() || units.bend.size() == units.columns());
}

void check_schema(const Schema& schema) {
  const auto rising = [](const auto& values) {
    return std::adjacent_find(values.begin(), values.end(), std::greater_equal<>()) == values.end();
  };
  const bool sound = is_whole(schema.points) && schema.points.dimension() > 0 &&
                     schema.given_encoding.columns() == schema.given.size() && is_whole(schema.given_encoding) &&
                     rising(schema.given) && (schema.given.empty() || schema.given.back() < schema.columns()) &&
                     (schema.names.empty() || schema.names.size() == schema.columns()) &&
                     schema.classes.size() == schema.class_shares.size() &&
                     (!schema.time || (schema.time->snapshots.size() >= 2 && rising(schema.time->snapshots) &&
                                       schema.time->position <= schema.columns()));
  if (!sound) throw std::invalid_argument("its columns do not add up");
}

/// Training settles these, and every use of a model counts on them.
void check_settled(const Model& model) {
  const FitOptions& options = model.options;
  if (!options.network || !options.width || !options.depth || !options.batch || !options.coupling ||
      !options.time_sampling) {
    throw std::invalid_argument("some of its options are missing");
  }
  if (is_for_images(*options.network) && !model.schema.image) throw std::invalid_argument("its images have no shape");
}

void read_image_shape(const TensorFile& file, Schema& schema) {
  const auto shape = entry(file, "image").get<ImageShape>();
  const bool sound = (shape.channels == 1 || shape.channels == 3) && schema.given.empty() && !schema.time &&
                     static_cast<double>(shape.height) * shape.width <= kMostModelledPixels;
  if (!sound) throw std::invalid_argument("its images have no possible shape");
  schema.image = shape;
  schema.points = pixel_encoding(shape);
}

void read_stages(const TensorFile& file, Schema& schema) {
  entry(file, "stages").get_to(schema.stages);
  const auto fits = [&](const Stage& stage) {
    const std::vector<double>& scales = stage.units.scale;
    return stage.size > 0 && is_whole(stage.units) &&
           std::equal(scales.begin(), scales.end(), schema.points.scale.begin(), schema.points.scale.end(),
                      [](double own, double last) { return own == 0 ? last == 0 : own > 0 && last > 0; });
  };
  if (schema.stages.size() != schema.legs() + 1 || !std::all_of(schema.stages.begin(), schema.stages.end(), fits)) {
    throw std::invalid_argument("its stages do not fit its columns");
  }
}

Model read_model(const TensorFile& file, const std::filesystem::path& path, const OwnParts& own) {
  Model model;
  set_options(model.options, entry(file, "options").get<OptionValues>());
  const json needs = entry(file, "own");
  if (needs.at("schedule") != own.schedule.has_value() || needs.at("path") != (own.path != nullptr)) {
    fail(
        "{}: a path or schedule of your own is code, which a file cannot hold.\n"
        "  Load it from C++ with exactly the own parts that it was trained with.",
        path.string());
  }
  if (own.schedule) model.options.path.schedule = *own.schedule;
  model.options.own_path = own.path;
  entry(file, "schema").get_to(model.schema);
  if (file.metadata.contains("image")) read_image_shape(file, model.schema);
  if (file.metadata.contains("stages")) read_stages(file, model.schema);
  if (!model.schema.classes.empty() && !model.options.label_dropout) model.options.label_dropout = 0;
  if (const auto table = file.metadata.find("table"); table != file.metadata.end()) {
    model.table = TableSchema::from_json(table->second, path.string());
    for (const std::size_t given : model.schema.given) static_cast<void>(model.table->columns.at(given));
  } else {
    check_schema(model.schema);
  }
  entry(file, "start").get_to(model.start);
  entry(file, "split").get_to(model.split);
  entry(file, "lineage").get_to(model.lineage);
  entry(file, "history").get_to(model.history);
  if (file.metadata.contains("annotation")) model.annotation = file.metadata.at("annotation");
  if (file.metadata.contains("reach")) entry(file, "reach").get_to(model.reach);
  if (model.reach.value_or(1) <= 0) throw std::invalid_argument("its reach is not positive");
  check_settled(model);
  const auto is_critics = [](const auto& tensor) { return tensor.first.starts_with(kCritic); };
  model.has_critic = std::any_of(file.tensors.begin(), file.tensors.end(), is_critics);
  model.weights = take_buffer(file, model, "");
  return model;
}

/// Calls `read(file)`, and reports whatever it trips over as damage.
template <class Read>
auto open_model(std::string_view bytes, const std::filesystem::path& path, const Read& read) {
  const TensorFile file = parse_safetensors(bytes, path, [&](const TensorFile::Metadata& metadata) {
    const auto format = metadata.find("format");
    const auto version = metadata.find("version");
    if (format == metadata.end() || format->second != "rectiflow" || version == metadata.end()) {
      fail("{} is not a Rectiflow model, or its header is damaged.\n  Give a file that `rectiflow train` wrote.",
           path.string());
    }
    if (text::Count{}.parse(version->second) > kFormatVersion) {
      fail("{} has format version {}, which is newer than this program's {}.\n  Upgrade Rectiflow.", path.string(),
           version->second, kFormatVersion);
    }
  });
  try {
    return read(file);
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& cause) {
    fail("{} is damaged: {}.\n  Restore it from a copy, or train it again.", path.string(), cause.what());
  }
}

}  // namespace

void save_model(const Model& model, const std::filesystem::path& path) {
  write_safetensors(path, describe_model(model, model.history, model.weights));
}

Model load_model(const std::filesystem::path& path, const OwnParts& own) {
  return open_model(MappedFile(path).bytes(), path,
                    [&](const TensorFile& file) { return read_model(file, path, own); });
}

std::string model_to_bytes(const Model& model) {
  return safetensors_bytes(describe_model(model, model.history, model.weights));
}

Model model_from_bytes(std::string_view bytes, const OwnParts& own) {
  const std::filesystem::path name = "the model in memory";
  return open_model(bytes, name, [&](const TensorFile& file) { return read_model(file, name, own); });
}

void save_checkpoint(const Model& model, const RunState& run, std::uint32_t fingerprint,
                     const std::filesystem::path& path) {
  TensorViews file = describe_model(model, run.history, run.best);
  for (const auto& [prefix, buffer] : kOptimizerBuffers) put_buffer(file, model, prefix, run.optimizer.*buffer);
  if (!run.teacher.empty()) put_buffer(file, model, kTeacherBuffer, run.teacher);
  file.metadata["run"] = json{{"recent_error", run.recent_error}, {"fingerprint", fingerprint}}.dump();
  write_safetensors(path, file);
}

Checkpoint load_checkpoint(const std::filesystem::path& path, const OwnParts& own) {
  return open_model(MappedFile(path).bytes(), path, [&](const TensorFile& file) {
    Checkpoint checkpoint{read_model(file, path, own), RunState(), entry(file, "run").at("fingerprint")};
    RunState& run = checkpoint.run;
    for (const auto& [prefix, buffer] : kOptimizerBuffers)
      run.optimizer.*buffer = take_buffer(file, checkpoint.model, prefix);
    const auto is_teachers = [](const auto& tensor) { return tensor.first.starts_with(kTeacherBuffer); };
    if (std::any_of(file.tensors.begin(), file.tensors.end(), is_teachers)) {
      run.teacher = take_buffer(file, checkpoint.model, kTeacherBuffer);
    }
    run.best = std::move(checkpoint.model.weights);
    run.history = checkpoint.model.history;
    run.recent_error = entry(file, "run").at("recent_error");
    if (run.history.losses.empty()) throw std::invalid_argument("it has no losses");
    return checkpoint;
  });
}

}  // namespace rectiflow
