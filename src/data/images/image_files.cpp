#include "data/images/image_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <mutex>
#include <system_error>

#include "core/fail.hpp"
#include "core/mapped_file.hpp"
#include "core/team.hpp"
#include "data/byte_store.hpp"
#include "data/images/fitter.hpp"
#include "data/images/listing.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

/// The bytes of one file after another. Small files are copied: mapping and unmapping them would stall every thread.
class FileBytes {
 public:
  /// Valid until the next call.
  std::string_view read(const std::string& path) {
    constexpr off_t kMostCopied = 1 << 20;
    mapped_.reset();
    const int file = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0) refuse(errno);
    struct stat status {};
    const bool regular = ::fstat(file, &status) == 0 && S_ISREG(status.st_mode);
    const bool small = regular && status.st_size <= kMostCopied;
    copy_.resize(small ? static_cast<std::size_t>(status.st_size) : 0);
    const ssize_t count = small ? ::read(file, copy_.data(), copy_.size()) : 0;
    const int code = errno;
    ::close(file);
    if (!regular) fail("it is not a regular file");
    if (count < 0) refuse(code);
    return small ? std::string_view(copy_.data(), static_cast<std::size_t>(count)) : mapped_.emplace(path).bytes();
  }

 private:
  [[noreturn]] static void refuse(int code) { fail("it cannot be read ({})", std::generic_category().message(code)); }

  std::string copy_;
  std::optional<MappedFile> mapped_;
};

/// Calls `use(i, picture, lane)` with each file as `read_picture` gives it. One pass finds all the faulty files.
template <class Use>
void each_picture(const std::vector<std::string>& paths, std::optional<ImageShape> target, Team& team, const Use& use) {
  constexpr std::size_t kNamed = 10;
  struct alignas(64) Lane {
    FileBytes file;
    Picture picture;
  };
  std::vector<Lane> lanes(team.size());
  std::map<std::size_t, std::string> faults;
  std::mutex guard;
  team.each_task(paths.size(), [&](std::size_t i, std::size_t lane) {
    try {
      read_picture(lanes[lane].file.read(paths[i]), target, lanes[lane].picture);
      use(i, lanes[lane].picture, lane);
    } catch (const InputError& fault) {
      const std::lock_guard lock(guard);
      faults[i] = fault.what();
    }
  });
  if (faults.empty()) return;
  std::string named;
  for (auto next = faults.begin(); next != faults.end() && std::distance(faults.begin(), next) < std::ptrdiff_t{kNamed};
       ++next) {
    named += fmt::format("{}: {}.\n  ", paths[next->first], next->second);
  }
  fail("{}Replace or remove {}.", named,
       faults.size() == 1
           ? "the file"
           : fmt::format("these{}", faults.size() > kNamed ? " and " + counted(faults.size() - kNamed, "other") : ""));
}

bool same_size(ImageShape a, ImageShape b) { return a.height == b.height && a.width == b.width; }

/// What the headers say of a set.
struct Survey {
  std::size_t channels = 1;
  /// If all have one.
  std::optional<ImageShape> common;
  std::size_t median_side = 0;
  std::string sizes;

  explicit Survey(std::vector<ImageShape> shapes) {
    for (const ImageShape shape : shapes) channels = std::max(channels, shape.channels);
    const auto [least, most] = std::minmax_element(shapes.begin(), shapes.end(),
                                                   [](ImageShape a, ImageShape b) { return a.pixels() < b.pixels(); });
    sizes = fmt::format("{} x {}", least->width, least->height);
    if (std::all_of(shapes.begin(), shapes.end(), [&](ImageShape shape) { return same_size(shape, shapes[0]); })) {
      common = {shapes[0].height, shapes[0].width, channels};
    } else {
      sizes += fmt::format(" to {} x {}", most->width, most->height);
    }
    const auto side = [](ImageShape shape) { return std::min(shape.height, shape.width); };
    const auto middle = shapes.begin() + std::ssize(shapes) / 2;
    std::nth_element(shapes.begin(), middle, shapes.end(),
                     [&](ImageShape a, ImageShape b) { return side(a) < side(b); });
    median_side = side(*middle);
  }

  /// For a user who asked for no size. Photographs are far larger than a flow on pixels can learn.
  [[nodiscard]] ImageShape default_shape() const {
    constexpr std::size_t kMostKeptPixels = 512 * 512;
    constexpr std::size_t kLargestChosenSide = 64;
    if (common && common->pixels() <= kMostKeptPixels) return *common;
    const std::size_t side = std::min(median_side, kLargestChosenSide);
    return {side, side, channels};
  }
};

}  // namespace

bool is_image_source(const std::string& path) {
  std::error_code missing;
  return std::filesystem::is_directory(path, missing) || has_image_extension(path) || is_picture_file(path);
}

Data read_image_files(const std::string& path, const ReadOptions& options) {
  std::error_code missing;
  const bool folder = std::filesystem::is_directory(path, missing);
  if (missing) refuse_unreadable(path, missing.value());
  ImageListing listing = folder ? list_images(path) : ImageListing{{path}};
  Team team(options.threads);
  std::vector<ImageShape> shapes(listing.paths.size());
  each_picture(listing.paths, std::nullopt, team,
               [&](std::size_t i, const Picture& picture, std::size_t) { shapes[i] = picture.header.upright(); });
  const Survey survey(std::move(shapes));
  const std::optional<ImageShape> requested = requested_shape(options, survey.channels);
  const ImageShape shape = requested.value_or(survey.default_shape());
  if (!requested && shape != survey.common) {
    listing.notes.push_back(fmt::format("{}: images of {} pixels were brought to {} x {}; --size chooses another size.",
                                        path, survey.sizes, shape.width, shape.height));
  }

  const auto store = std::make_shared<const ByteStore>(listing.paths.size(), shape.size(), path);
  std::vector<Fitter> fitters(team.size(), Fitter(shape));
  each_picture(listing.paths, shape, team, [&](std::size_t i, const Picture& picture, std::size_t lane) {
    fitters[lane].fit(picture, store->view().row(i));
  });
  Data data = make_images(store->view(), shape, path, store);
  data.format = fmt::format("{} of {} pixels{}", folder ? "a folder of images" : "an image", survey.sizes,
                            store->on_disk() ? ", cached on disk" : "");
  data.notes = std::move(listing.notes);
  data.folders = std::move(listing.folders);
  if (folder) {
    for (std::string& file : listing.paths) file.erase(0, path.size() + (path.ends_with('/') ? 0 : 1));
    data.files = std::make_shared<const std::vector<std::string>>(std::move(listing.paths));
  }
  return data;
}

}  // namespace rectiflow
