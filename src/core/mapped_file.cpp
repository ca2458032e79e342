#include "core/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <string>
#include <system_error>

#include "core/fail.hpp"

namespace rectiflow {

MappedFile::MappedFile(const std::filesystem::path& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (descriptor < 0) refuse_unreadable(path, errno);
  struct stat status {};
  const bool regular = ::fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
  const auto size = static_cast<std::size_t>(status.st_size);
  void* address = regular && size > 0 ? ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : nullptr;
  const int code = errno;
  ::close(descriptor);
  if (!regular) fail("{}: this is a folder, a pipe or a device.\n  Name a regular file.", path.string());
  if (address == MAP_FAILED) refuse_unreadable(path, code);
  bytes_ = {static_cast<const char*>(address), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

bool has_magic(const std::filesystem::path& path, std::string_view magic, std::size_t offset) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(path, missing)) return false;
  std::string head(offset + magic.size(), '\0');
  std::ifstream file(path, std::ios::binary);
  return file.read(head.data(), std::ssize(head)) && head.ends_with(magic);
}

void refuse_unreadable(const std::filesystem::path& path, int code) {
  fail("{}: cannot be read: {}.\n  Check the name, and that it is a file you may read.", path.string(),
       std::generic_category().message(code));
}

}  // namespace rectiflow
