#include "rectiflow/export.hpp"

#include <nlohmann/json.hpp>

#include "core/atomic_file.hpp"
#include "core/module.hpp"
#include "data/words.hpp"
#include "export/translate.hpp"
#include "export/units.hpp"
#include "model/options/option_text.hpp"
#include "model/sampling/mover.hpp"

namespace rectiflow {
namespace {

constexpr Module kOnnxModule{"onnx", "Keep librectiflow_onnx.so beside the program, and install ONNX's library."};
/// Over all the steps. A runtime takes minutes to open a graph this long.
constexpr std::size_t kMostOperations = 500'000;

void check_exportable(const Model& model, const std::filesystem::path& path, const SampleOptions& options) {
  if (extension_of(path) != ".onnx")
    fail("{}: the extension names no format to export.\n  End the name in .onnx.", path.string());
  if (model.table) {
    fail(
        "a table cannot be exported: its cells are words, dates and gaps, drawn with fresh noise at each step and "
        "decoded outside the network.\n  Sample it through the library, or train numbers with --as points.");
  }
  if (model.start.own)
    fail("the start of your own path is code, which a graph cannot hold.\n  Use a path that starts linearly.");
  for (const Option<SampleOptions>& option : sample_options()) {
    const auto used = [&](const Option<SampleOptions>& other) { return other.name == option.name; };
    if (option.get(options) == option.get({}) || std::any_of(export_options().begin(), export_options().end(), used))
      continue;
    fail("export has no use for --{}.\n  Leave it out.", option.name);
  }
}

OnnxBuilder::Name unroll(const Model& model, const SolverStep& step, const OnnxUnits& units, OnnxBuilder& onnx) {
  const graph::Plan plan = graph::make_plan({step.end}, {}, Dtype::f32);
  if (const std::size_t most = kMostOperations / plan.instructions.size(); step.table.rows() > most) {
    fail("{} steps make too long a graph for this network.\n  Give --steps {} or fewer.", step.table.rows(), most);
  }
  std::map<std::size_t, OnnxOperand> inputs;
  for (std::size_t k = 0; k < step.weights.values().size(); ++k) {
    const Parameter& parameter = step.weights.parameters()[k];
    const std::size_t id = step.weights.values()[k].id;
    if (!plan.bindings.contains(id)) continue;
    inputs[id] = onnx.weight(parameter.name, parameter.within(std::span(model.weights)),
                             extents(parameter.shape.rows, parameter.shape.cols));
  }
  if (step.condition) inputs[step.condition.id] = units.condition();
  OnnxBuilder::Name x = units.start();
  for (std::size_t i = 0; i < step.table.rows(); ++i) {
    inputs[step.start.id] = x;
    for (std::size_t j = 0; j < step.numbers.size(); ++j) inputs[step.numbers[j].id] = step.table(i, j);
    x = translate(plan, inputs, step.end, onnx);
  }
  return x;
}

}  // namespace

std::span<const Option<SampleOptions>> export_options() {
  static const auto table = [] {
    auto kept = text::only(sample_options(), {"solver", "steps", "grid", "guidance", "schedule"});
    kept[0].form = "euler|midpoint|heun|rk4";
    kept[0].help = "midpoint by default, and its own jumps for a mean flow";
    return kept;
  }();
  return table;
}

void export_onnx(const Flow& flow, const std::filesystem::path& path, const SampleOptions& options) {
  const Model& model = flow.model();
  check_exportable(model, path, options);
  const std::unique_ptr<SolverStep> step = Mover(model, options, {}).solver_step();
  if (!step) fail("a graph holds only fixed steps without noise.\n  Give --solver euler, midpoint, heun or rk4.");
  AtomicFile file(path);

  OnnxBuilder onnx;
  OnnxUnits units(model, onnx);
  const OnnxBuilder::Name end = unroll(model, *step, units, onnx);
  OnnxGraph graph = std::move(units).finish(end);
  const Schema& schema = model.schema;
  for (const auto& [key, names] :
       {std::pair{"columns", schema.names}, {"given", schema.names_of(schema.given)}, {"classes", schema.classes}}) {
    if (!names.empty()) graph.metadata[key] = nlohmann::json(names).dump();
  }

  std::string bytes;
  if (!kOnnxModule.entry<SerialiseOnnx>()(graph, bytes)) {
    fail("{}: the graph would pass the 2 GiB that an ONNX file can hold.\n  Use a smaller network.", path.string());
  }
  file.write(bytes);
  file.commit();
}

}  // namespace rectiflow
