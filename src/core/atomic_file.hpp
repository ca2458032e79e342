#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string_view>

namespace rectiflow {

/// A file that appears whole or not at all. Until `commit` succeeds, an earlier file at the path is untouched.
/// A symbolic link is followed, and a device or a pipe is written in place.
class AtomicFile {
 public:
  /// Throws `InputError` if the path cannot be written, so one that is never committed serves as a check.
  explicit AtomicFile(std::filesystem::path path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  /// Unbuffered.
  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  void open_draft();
  int descriptor();
  void discard() noexcept;
  /// Discards the draft and reports `errno`.
  [[noreturn]] void abandon();

  std::filesystem::path path_;
  /// `path_` with links followed; empty for a device or a pipe.
  std::filesystem::path target_;
  /// Empty while the draft has no name.
  std::filesystem::path draft_;
  int descriptor_ = -1;
  bool finished_ = false;
};

}  // namespace rectiflow
