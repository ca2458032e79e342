#include "core/atomic_file.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace rectiflow::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using AtomicFileTest = Scratch;

void save_atomically(const std::string& path, std::string_view text) {
  AtomicFile file(path);
  file.write(text);
  file.commit();
}

TEST_F(AtomicFileTest, TheEarlierFileStaysUntilCommit) {
  AtomicFile file(write("a", "old"));
  file.write("ne");
  file.write("w");
  EXPECT_EQ(read("a"), "old");
  file.commit();
  EXPECT_EQ(read("a"), "new");
  EXPECT_THAT(files(), ElementsAre("a"));
}

TEST_F(AtomicFileTest, WithoutCommitNothingIsLeft) {
  AtomicFile(path("a")).write("new");
  EXPECT_TRUE(files().empty());
}

TEST_F(AtomicFileTest, AKilledWriterLeavesNoLitter) {
  const int probe = ::open(path("").c_str(), O_TMPFILE | O_WRONLY, 0600);
  if (probe < 0) GTEST_SKIP() << "this file system has no unnamed files";
  ::close(probe);
  const auto die_writing = [&] {
    AtomicFile file(write("a", "old"));
    file.write("new");
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(die_writing(), ::testing::KilledBySignal(SIGKILL), "");
  EXPECT_THAT(files(), ElementsAre("a"));
  EXPECT_EQ(read("a"), "old");
}

TEST_F(AtomicFileTest, AFailedWriteNamesItsCauseAndCannotBeCommitted) {
  AtomicFile file(write("a", "old"));
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{4, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  const std::string message = message_of<Error>([&] { file.write("more than fits"); });
  ::setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(message, HasSubstr("File too large"));
  EXPECT_THROW(file.commit(), Error);
  EXPECT_EQ(read("a"), "old");
}

TEST_F(AtomicFileTest, PermissionsAreKept) {
  const fs::perms mode = fs::perms::owner_read | fs::perms::owner_write | fs::perms::group_write;
  fs::permissions(write("a", "old"), mode);
  save_atomically(path("a"), "new");
  EXPECT_EQ(fs::status(path("a")).permissions(), mode);
}

TEST_F(AtomicFileTest, LinksAreFollowedEvenToAMissingFile) {
  fs::create_symlink("a", path("link"));
  for (const char* text : {"first", "second"}) {
    save_atomically(path("link"), text);
    EXPECT_EQ(read("a"), text);
  }
  EXPECT_TRUE(fs::is_symlink(path("link")));
}

TEST_F(AtomicFileTest, APipeIsWrittenAndNotReplaced) {
  ASSERT_EQ(::mkfifo(path("pipe").c_str(), 0600), 0);
  const AtomicFile check_that_does_not_wait(path("pipe"));
  const int reader = ::open(path("pipe").c_str(), O_RDONLY | O_NONBLOCK);
  save_atomically(path("pipe"), "new");
  std::string received(3, ' ');
  EXPECT_EQ(::read(reader, received.data(), received.size()), 3);
  ::close(reader);
  EXPECT_EQ(received, "new");
  EXPECT_TRUE(fs::is_fifo(path("pipe")));
}

TEST_F(AtomicFileTest, UnwritablePlacesAreRefusedAtOnce) {
  fs::permissions(write("locked", "old"), fs::perms::owner_read);
  fs::create_symlink("loop", path("loop"));
  const auto refusal = [&](const std::string& name) { return message_of([&] { AtomicFile file(path(name)); }); };
  EXPECT_THAT(refusal("locked"), HasSubstr("read-only"));
  EXPECT_THAT(refusal("."), HasSubstr("it is a folder"));
  EXPECT_THAT(refusal("missing/a"), HasSubstr("folder does not exist"));
  EXPECT_THAT(refusal("loop"), HasSubstr("symbolic links"));
  EXPECT_THAT(refusal(std::string(300, 'n')), HasSubstr("too long"));
}

}  // namespace
}  // namespace rectiflow::testing
