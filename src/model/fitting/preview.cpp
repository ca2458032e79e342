#include "model/fitting/preview.hpp"

#include "core/atomic_file.hpp"
#include "model/options/option_text.hpp"
#include "model/pixels.hpp"
#include "model/sampling/mover.hpp"
#include "model/start.hpp"

namespace rectiflow {
namespace {

std::filesystem::path true_place(const std::filesystem::path& file) {
  std::error_code unreadable;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(file), unreadable);
}

Data draw_preview(const Model& model, const Inputs& inputs) {
  constexpr std::size_t kImages = 36;
  constexpr std::size_t kSteps = 6;
  const Schema& schema = model.schema;
  std::vector<std::size_t> classes(schema.classes.empty() ? 0 : kImages);
  for (std::size_t i = 0; i < classes.size(); ++i) classes[i] = i % schema.classes.size();
  Dense<float> conditions(kImages, schema.condition_width());
  schema.encode_conditions({}, classes, conditions);

  Matrix x(kImages, schema.points.dimension());
  StartingLaw(model, inputs, 0).draw(0, x);
  const FitOptions& options = model.options;
  const SampleOptions sampling{.steps = model.network().mean_flow ? 1 : kSteps,
                               .threads = options.threads,
                               .device = options.device,
                               .precision = options.precision};
  Mover(model, sampling, {.rows = kImages}).move(x, conditions);
  const auto pixels = std::make_shared<Dense<std::uint8_t>>(kImages, x.cols());
  quantise(x.flat(), pixels->flat());
  return make_images(*pixels, schema.image.value(), "the preview", pixels);
}

}  // namespace

bool can_preview(const Model& model) { return model.schema.image && !source_fixes_condition(model); }

void check_preview_file(const Model& model, const Inputs& inputs, const Destination& destination) {
  const std::filesystem::path& file = destination.preview;
  if (!model.schema.image) fail("--preview shows images, and this is not a model of images.\n  Leave it out.");
  if (!can_preview(model))
    fail("--preview draws sources and classes apart, which listed pairs rule out.\n  Leave it out.");
  if (text::lower_case(file.extension().string()) != ".png") {
    fail("--preview cannot be \"{}\".\n  Give a name that ends in .png.", file.string());
  }
  if (!destination.file.empty() && true_place(file) == true_place(destination.file)) {
    fail("--preview {} would replace the model.\n  Give them different names.", file.string());
  }
  if (inputs.source) check_preview_apart(*inputs.source, file);
  if (inputs.data) check_preview_apart(*inputs.data, file);
  const AtomicFile trial(file);
}

void check_preview_apart(const Data& images, const std::filesystem::path& file) {
  std::error_code missing;
  for (auto place = true_place(file); place.has_relative_path(); place = place.parent_path()) {
    if (!std::filesystem::equivalent(place, images.name, missing)) continue;
    fail("--preview {} would lie among the images of {}.\n  Put it somewhere else.", file.string(), images.name);
  }
}

void show_preview(const Model& model, const Inputs& inputs, std::size_t step, const std::filesystem::path& file) {
  std::optional<Data> images;
  // A picture is not worth ending a run for.
  try {
    images = draw_preview(model, inputs);
    if (!file.empty()) {
      RowWriter writer(file, model.schema.layout(images->rows()));
      writer.write(images->numbers().to_matrix());
      writer.commit();
    }
  } catch (const Error& cause) {
    inputs.monitor.note(fmt::format("The preview of step {} failed: {}", step, cause.what()));
  }
  if (images && inputs.monitor.on_preview) inputs.monitor.on_preview(*images, step);
}

}  // namespace rectiflow
