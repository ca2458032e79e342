#include "core/atomic_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>
#include <string>
#include <system_error>
#include <utility>

#include "core/fail.hpp"

namespace rectiflow {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_output(const fs::path& path, std::string_view cause) {
  fail("{}: cannot be written: {}.\n  Name a file that you may write, in a folder that exists.", path.string(), cause);
}

/// Unlike `fs::canonical`, follows a link to a file that does not exist yet.
fs::path follow_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return fs::absolute(path);
}

fs::path draft_beside(const fs::path& target) {
  std::random_device entropy;
  return target.parent_path() / fmt::format(".rectiflow-{:08x}{:08x}.tmp", entropy(), entropy());
}

/// Makes a rename survive a power cut. The file is already in place, so a failure here is not the caller's.
void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {
  struct stat earlier {};
  const bool exists = ::stat(path_.c_str(), &earlier) == 0;
  if (!exists && errno != ENOENT) refuse_output(path_, std::generic_category().message(errno));
  if (S_ISDIR(earlier.st_mode)) refuse_output(path_, "it is a folder");
  if (!path_.has_filename()) refuse_output(path_, "the file has no name");
  // The mode is checked as well because `access` lets root write anything.
  if (exists && ((earlier.st_mode & 0222) == 0 || ::access(path_.c_str(), W_OK) != 0)) {
    refuse_output(path_, "it is read-only");
  }
  if (exists && !S_ISREG(earlier.st_mode)) return;

  target_ = follow_links(path_);
  open_draft();
  if (exists) {
    // Only root may give a file away, and some file systems have no modes; neither should stop the write.
    [[maybe_unused]] const int given = ::fchown(descriptor_, earlier.st_uid, earlier.st_gid);
    ::fchmod(descriptor_, earlier.st_mode & 0777);
  }
}

AtomicFile::~AtomicFile() { discard(); }

void AtomicFile::open_draft() {
  // A file without a name vanishes with the process, even after kill -9. Naming it later takes /proc.
  if (::access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = ::open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor_ >= 0) return;
  }
  draft_ = draft_beside(target_);
  descriptor_ = ::open(draft_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor_ >= 0) return;
  if (errno == ENOSPC || errno == EDQUOT) abandon();
  refuse_output(path_, errno == ENOENT ? "its folder does not exist" : std::generic_category().message(errno));
}

int AtomicFile::descriptor() {
  if (finished_) fail<Error>("{}: the file is already closed.\n  Open it again to write it anew.", path_.string());
  // A pipe is opened late: its reader would take the close after a mere check for the end of the output.
  if (descriptor_ < 0) descriptor_ = ::open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  if (descriptor_ < 0) abandon();
  return descriptor_;
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) abandon();
    if (written > 0) bytes = bytes.subspan(static_cast<std::size_t>(written));
  }
}

void AtomicFile::commit() {
  const int file = descriptor();
  if (!target_.empty()) {
    if (::fsync(file) != 0) abandon();
    if (draft_.empty()) {
      draft_ = draft_beside(target_);
      const std::string unnamed = fmt::format("/proc/self/fd/{}", file);
      if (::linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0) abandon();
    }
    if (std::rename(draft_.c_str(), target_.c_str()) != 0) abandon();
    draft_.clear();
    sync_folder(target_.parent_path());
  }
  discard();
}

void AtomicFile::discard() noexcept {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
  if (!draft_.empty()) ::unlink(draft_.c_str());
  draft_.clear();
  finished_ = true;
}

void AtomicFile::abandon() {
  const int code = errno;
  discard();
  const std::string cause = std::generic_category().message(code);
  if (code == ENOSPC || code == EDQUOT) {
    fail<Error>("{}: the disk is full ({}).\n  Free some space or write to another disk.", path_.string(), cause);
  }
  fail<Error>("{}: writing failed: {}.\n  Write to another place.", path_.string(), cause);
}

}  // namespace rectiflow
