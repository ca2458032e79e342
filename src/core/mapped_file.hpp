#pragma once

#include <filesystem>
#include <string_view>

namespace rectiflow {

/// A regular file's bytes, read-only and paged in on demand.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

/// Whether `path` is a regular file that holds `magic` at `offset`. A pipe is left unread.
[[nodiscard]] bool has_magic(const std::filesystem::path& path, std::string_view magic, std::size_t offset = 0);

/// Reports the `errno` value `code` as the reason that `path` cannot be read.
[[noreturn]] void refuse_unreadable(const std::filesystem::path& path, int code);

}  // namespace rectiflow
