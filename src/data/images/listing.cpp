#include "data/images/listing.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <set>
#include <string_view>
#include <utility>

#include "core/fail.hpp"
#include "core/mapped_file.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

/// What file managers and archivers leave behind.
bool is_litter(std::string_view name) {
  constexpr std::array<std::string_view, 4> kNames{"__MACOSX", "@eaDir", "Thumbs.db", "desktop.ini"};
  return name.starts_with('.') || std::find(kNames.begin(), kNames.end(), name) != kNames.end();
}

struct FolderWalk {
  std::vector<std::string> images;
  std::vector<std::string> others;
  /// A link may lead to a folder a second time, or in a circle.
  std::set<std::filesystem::path> seen;

  /// `folder` ends in a slash.
  void visit(const std::string& folder) {
    std::error_code error;
    const std::filesystem::path real = std::filesystem::canonical(folder, error);
    if (!error && !seen.insert(real).second) return;
    std::vector<std::pair<std::string, bool>> entries;
    for (std::filesystem::directory_iterator next(folder, error), end; next != end; next.increment(error)) {
      std::error_code dangling;
      entries.emplace_back(next->path().filename(), next->is_directory(dangling));
    }
    if (error) refuse_unreadable(folder, error.value());
    std::sort(entries.begin(), entries.end());
    for (const auto& [name, is_folder] : entries) {
      if (is_litter(name)) continue;
      if (is_folder) {
        visit(folder + name + '/');
      } else {
        (has_image_extension(name) ? images : others).push_back(folder + name);
      }
    }
  }
};

/// The folder in `path` whose name begins at `start`; empty if the file's own name does.
std::string folder_at(const std::string& path, std::size_t start) {
  const std::size_t end = path.find('/', start);
  return end == std::string::npos ? "" : path.substr(start, end - start);
}

/// Labels are the first level of folders, not counting those that wrap all the others.
void label_by_folder(ImageListing& listing, std::size_t start) {
  const std::vector<std::string>& paths = listing.paths;
  for (;;) {
    const std::string first = folder_at(paths.front(), start);
    const std::size_t next = start + first.size() + 1;
    const auto wrapped = [&](const auto& path) {
      return folder_at(path, start) == first && !folder_at(path, next).empty();
    };
    if (!std::all_of(paths.begin(), paths.end(), wrapped)) break;
    start = next;
  }
  std::vector<std::string> names;
  names.reserve(paths.size());
  for (const std::string& path : paths) names.push_back(folder_at(path, start));
  if (std::all_of(names.begin(), names.end(), [](const std::string& name) { return name.empty(); })) return;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty() && ((i > 0 && names[i] == names[i - 1]) || is_utf8(names[i]))) continue;
    listing.notes.push_back(fmt::format("{} is in {}, so the folders cannot serve as labels.", paths[i],
                                        names[i].empty() ? "no sub-folder" : "a folder whose name is not UTF-8"));
    return;
  }
  listing.folders = make_labels(names);
}

}  // namespace

bool has_image_extension(const std::string& name) {
  constexpr std::array<std::string_view, 5> kExtensions{".png", ".jpg", ".jpeg", ".jpe", ".jfif"};
  const std::string extension = lower_case(name.substr(std::min(name.rfind('.'), name.size())));
  return std::find(kExtensions.begin(), kExtensions.end(), extension) != kExtensions.end();
}

std::optional<std::string> surprising_order(const std::vector<std::string>& paths) {
  const auto numbers_fall = [](const std::string& a, const std::string& b) {
    return ::strverscmp(a.c_str(), b.c_str()) > 0;
  };
  const auto early = std::adjacent_find(paths.begin(), paths.end(), numbers_fall);
  return early == paths.end() ? std::nullopt : std::optional(fmt::format("{} comes before {}", early[0], early[1]));
}

ImageListing list_images(const std::string& folder) {
  const std::string root = folder.ends_with('/') ? folder : folder + '/';
  FolderWalk walk;
  walk.visit(root);
  const std::string others =
      walk.others.empty() ? "" : fmt::format("{}, such as {}", counted(walk.others.size(), "file"), walk.others[0]);
  if (walk.images.empty()) {
    fail("{}: the folder has no PNG or JPEG images{}.\n  Name a folder of .png or .jpg files, or one data file.",
         folder, others.empty() ? "" : ", only " + others);
  }
  ImageListing listing{std::move(walk.images)};
  if (!others.empty())
    listing.notes.push_back(fmt::format("{}: left out what is not PNG or JPEG: {}.", folder, others));
  if (const auto order = surprising_order(listing.paths)) listing.notes.push_back(*order + ", in any results too.");
  label_by_folder(listing, root.size());
  return listing;
}

}  // namespace rectiflow
