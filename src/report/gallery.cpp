#include "report/gallery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "core/gather.hpp"
#include "data/images/mosaic.hpp"
#include "data/images/picture.hpp"
#include "data/words.hpp"
#include "report/html.hpp"

namespace rectiflow::report {
namespace {

constexpr std::size_t kShelfImages = 8;
/// The columns of the page's galleries, so that images have one size throughout.
constexpr std::size_t kGalleryColumns = 2 * kShelfImages + 1;

/// Rows of real images, and a sample for each image: a row for each of the first classes, or else a few rows.
struct Shelves {
  std::vector<std::string> names;
  /// Shelf k has the images from `starts[k]` to `starts[k + 1]`.
  std::vector<std::size_t> starts{0};
  Images real;
  Images samples;

  explicit Shelves(const ImageTrial& trial) {
    constexpr std::size_t kMostClasses = 12;
    constexpr std::size_t kPlainShelves = 6;
    const bool by_class =
        std::adjacent_find(trial.classes.begin(), trial.classes.end(), std::not_equal_to()) != trial.classes.end();
    std::map<std::size_t, std::vector<std::size_t>> members;
    for (std::size_t i = 0; i < trial.order.size(); ++i) {
      auto& shelf = members[by_class ? trial.classes[trial.order[i]] : i / kShelfImages % kPlainShelves];
      if (shelf.size() < kShelfImages) shelf.push_back(trial.order[i]);
    }
    std::vector<std::size_t> rows;
    for (const auto& [number, shelf] : members) {
      if (names.size() == kMostClasses) break;
      names.push_back(by_class ? trial.model.schema.classes[number] : "");
      rows.insert(rows.end(), shelf.begin(), shelf.end());
      starts.push_back(rows.size());
    }
    real = gather_rows(trial.real.pixels, rows);
    samples = trial.draw(rows, trial.options);
  }
};

/// A grid on the page. Each row has a name, and then places that are filled from the left.
class Gallery {
 public:
  explicit Gallery(const ImageTrial& trial) : shape_(trial.real.image.value()) {}

  void begin_row(std::string_view name) { html_ += fmt::format("\n<b>{}</b>", escaped(name)); }
  void add_heading(std::string_view text, std::size_t place, std::size_t places) {
    html_ += fmt::format(R"(<span style="grid-column:{}/span {}">{}</span>)", place + 2, places, escaped(text));
  }
  void add_image(std::span<const std::uint8_t> pixels, std::size_t place, std::string_view description) {
    html_ += fmt::format(R"(<img style="grid-column:{}" alt="{}" src="{}">)", place + 2, escaped(description),
                         png_address(encode_png(pixels, shape_)));
  }
  [[nodiscard]] std::string html() const { return fmt::format("<div class=\"gallery\">{}\n</div>\n", html_); }

 private:
  ImageShape shape_;
  std::string html_;
};

}  // namespace

std::string image_picture(const ImageTrial& trial) {
  const Shelves shelves(trial);
  Mosaic mosaic(trial.real.image.value(), shelves.names.size(), kGalleryColumns, "the picture");
  for (std::size_t k = 0; k < shelves.names.size(); ++k) {
    for (std::size_t i = shelves.starts[k], place = 0; i < shelves.starts[k + 1]; ++i, ++place) {
      mosaic.place(k, place, shelves.real.row(i));
      mosaic.place(k, kShelfImages + 1 + place, shelves.samples.row(i));
    }
  }
  return mosaic.png();
}

std::string samples_section(const ImageTrial& trial) {
  const Shelves shelves(trial);
  Gallery gallery(trial);
  gallery.add_heading("real", 0, kShelfImages);
  gallery.add_heading("generated", kShelfImages + 1, kShelfImages);
  for (std::size_t k = 0; k < shelves.names.size(); ++k) {
    gallery.begin_row(shelves.names[k]);
    const std::size_t first = shelves.starts[k];
    const std::size_t count = shelves.starts[k + 1] - first;
    for (std::size_t i = 0; i < count; ++i) gallery.add_image(shelves.real.row(first + i), i, "real");
    for (std::size_t i = 0; i < count; ++i)
      gallery.add_image(shelves.samples.row(first + i), kShelfImages + 1 + i, "generated");
  }
  std::string text = trial.paired ? "Images of the data, beside what the model makes of their source images."
                                  : "Images of the data beside samples. Neither side is picked by quality.";
  if (const std::size_t classes = trial.model.schema.classes.size();
      !shelves.names[0].empty() && classes > shelves.names.size()) {
    text += fmt::format(" These are {} of the {} classes.", shelves.names.size(), classes);
  }
  return section("Real and generated", text, gallery.html());
}

std::string frames_section(const ImageTrial& trial) {
  const auto rows = std::span(trial.order).first(std::min<std::size_t>(trial.order.size(), 4));
  const Images frames = trial.draw(rows, trial.options, kGalleryColumns);
  Gallery gallery(trial);
  for (std::size_t k = 0; k < kGalleryColumns; k += 4) {
    gallery.add_heading(fmt::format("t = {}", k / (kGalleryColumns - 1.0)), k, 1);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    gallery.begin_row(trial.classes.empty() ? "" : trial.model.schema.classes[trial.classes[rows[i]]]);
    for (std::size_t k = 0; k < kGalleryColumns; ++k) gallery.add_image(frames.row(k * rows.size() + i), k, "frame");
  }
  return section(trial.model.start.from_source ? "From source to image" : "From noise to image",
                 "Each row follows one sample along the flow. Values beyond black and white are clipped.",
                 gallery.html());
}

std::string steps_section(const ImageTrial& trial, const ImageEvaluation& result) {
  Gallery gallery(trial);
  const auto add_row = [&](const std::string& name, const Images& images) {
    gallery.begin_row(name);
    for (std::size_t i = 0; i < std::min(images.rows(), kGalleryColumns); ++i)
      gallery.add_image(images.row(i), i, name);
  };
  for (std::size_t k = 0; k < result.by_steps.size(); ++k) {
    add_row(counted(result.evaluation.by_steps[k].steps, "step"), result.by_steps[k]);
  }
  add_row("as sampled", result.samples);
  return section(
      "Fewer steps",
      fmt::format("Each column has one start, carried in {} and then by the solver that drew the samples above.",
                  trial.model.network().mean_flow ? "jumps" : "Euler steps"),
      gallery.html());
}

std::string nearest_section(const ImageTrial& trial, const ImageEvaluation& result) {
  const Dense<Neighbour>& nearest = result.nearest;
  if (nearest.rows() == 0) return {};
  std::vector<std::size_t> ranked(nearest.rows());
  std::iota(ranked.begin(), ranked.end(), 0);
  // A plain image is near to many, so the first distance counts only beside the last.
  const auto ratio = [&](std::size_t i) { return nearest(i, 0).distance / (nearest.row(i).back().distance + 1e-9); };
  std::stable_sort(ranked.begin(), ranked.end(), [&](std::size_t a, std::size_t b) { return ratio(a) < ratio(b); });
  const std::size_t count = std::min(kShelfImages, ranked.size() / 2);
  Gallery gallery(trial);
  gallery.add_heading(fmt::format("most like copies, of {}", ranked.size()), 0, kShelfImages);
  gallery.add_heading("typical", kShelfImages + 1, kShelfImages);
  for (std::size_t k = 0; k <= nearest.cols(); ++k) {
    gallery.begin_row(k == 0 ? "sample" : fmt::format("nearest {}", k));
    for (const bool typical : {false, true}) {
      for (std::size_t j = 0; j < count; ++j) {
        const std::size_t i = ranked[(typical ? ranked.size() / 2 : 0) + j];
        gallery.add_image(k == 0 ? result.samples.row(i) : trial.training.pixels.row(nearest(i, k - 1).row),
                          (typical ? kShelfImages + 1 : 0) + j, k == 0 ? "sample" : "training image");
      }
    }
  }
  return section("Nearest training images",
                 fmt::format("Below each sample are the training images nearest to it{}, pixel by pixel. A memorised "
                             "sample repeats the first of them in every detail.",
                             trial.model.options.flips.value_or(false) ? " or to its mirror image" : ""),
                 gallery.html());
}

}  // namespace rectiflow::report
