#include <sstream>

#include "data/safetensors.hpp"
#include "fuzz/fuzzer.hpp"
#include "fuzz/table_row.hpp"
#include "model/model_file.hpp"
#include "model/pixels.hpp"

// A checksum would stop nearly every change to a whole file. So an input is also a digit, which picks a sound model's
// tensors, and then its metadata as lines of keys and values.
namespace rectiflow::fuzz {
namespace {

TensorFile untrained(Model model, const OptionValues& options) {
  set_options(model.options, {{"width", "8"},
                              {"depth", "1"},
                              {"batch", "4"},
                              {"network", "resmlp"},
                              {"coupling", "independent"},
                              {"time-sampling", "uniform"},
                              {"frequency", "1"}});
  set_options(model.options, options);
  model.history.steps = 1;
  model.weights.resize(buffer_size(parameters_of(model.network())));
  return parse_safetensors(model_to_bytes(model), "the seed");
}

const std::vector<TensorFile>& sound_models() {
  static const std::vector<TensorFile> files = [] {
    Model points;
    points.schema = {{"a", "b", "c"}, {1}, {{0, 1}, {1, 2}, {0, 1}}, {{0}, {1}}, {"x", "y"}, {0.5, 0.5}};
    points.reach = 7;
    points.schema.stages = {{{{5, 5}, {3, 6}}, 3}, {points.schema.points}};
    Model course;
    course.schema = {.points = {{0}, {1}}, .time = TimeColumn{"t", 0, {0, 1, 3}}};
    Model images;
    images.schema = {.points = pixel_encoding({4, 4, 1}), .image = ImageShape{4, 4, 1}};
    Matrix cells(40, 3);
    for (std::size_t k = 0; k < cells.size(); ++k) cells.flat()[k] = k % 3 == 1 ? k % 2 : k;
    Model table;
    table.table = fit_schema({{"n"},
                              {"w", ColumnType::category, {"u", "v"}},
                              {.name = "d", .type = ColumnType::date, .pattern = "%Y-%m-%d"}},
                             cells);
    return std::vector{untrained(points, {}), untrained(course, {{"path", "bridge"}, {"sigma", "1"}}),
                       untrained(images, {{"network", "unet"}}), untrained(table, {})};
  }();
  return files;
}

}  // namespace

std::vector<std::string> seeds() {
  std::vector<std::string> inputs{
      safetensors_bytes({{{"format", "rectiflow"}, {"version", "1"}}, {{"w", Dense<float>(2, 3)}}})};
  for (char digit = '0'; const TensorFile& file : sound_models()) {
    std::string& input = inputs.emplace_back(1, digit++);
    for (const auto& [key, value] : file.metadata) input += key + '\n' + value + '\n';
  }
  return inputs;
}

void exercise(std::string_view input) {
  const auto pick = static_cast<std::size_t>(input.empty() ? -1 : input[0] - '0');
  if (pick >= sound_models().size()) return static_cast<void>(model_from_bytes(input, {}));
  TensorFile file{{}, sound_models()[pick].tensors};
  std::istringstream lines{std::string(input.substr(1))};
  for (std::string key; std::getline(lines, key);) std::getline(lines, file.metadata[key]);
  const Model model = model_from_bytes(safetensors_bytes(file), {});
  static_cast<void>(model.task());
  if (model.table) spell_one_row(*model.table);
  static_cast<void>(model_to_bytes(model));
}

}  // namespace rectiflow::fuzz
