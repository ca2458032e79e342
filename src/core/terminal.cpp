#include "core/terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>

namespace rectiflow {
namespace {

std::string clock_text(double seconds) {
  const auto whole = static_cast<long>(std::ceil(seconds));
  if (whole < 60) return fmt::format("{}s", whole);
  return whole < 3600 ? fmt::format("{}m{:02}s", whole / 60, whole % 60)
                      : fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::size_t screen_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    // U+0080 to U+009F are controls too, and one of them starts an escape sequence.
    if (code >= 0x80 && code < 0xA0 && safe.ends_with('\xC2')) {
      safe.back() = '?';
    } else {
      safe += (code < ' ' && code != '\n') || code == 127 ? '?' : letter;
    }
  }
  return safe;
}

Terminal::Terminal()
    : Terminal([](const std::string& text) { std::fputs(text.c_str(), stderr); }, isatty(STDERR_FILENO) != 0) {}

Terminal::Terminal(std::function<void(const std::string&)> write, bool interactive)
    : write_(std::move(write)), interactive_(interactive) {}

void Terminal::show(const Progress& progress) {
  const bool began_again = progress.done < std::exchange(last_done_, progress.done);
  if (began_again || progress.activity != activity_) {
    activity_ = progress.activity;
    clock_ = {};
    first_done_ = progress.done;
    next_showing_ = interactive_ ? 0.2 : 1;
  }
  const double now = clock_.seconds();
  if (now < next_showing_ || progress.done == first_done_) return;
  next_showing_ = now + (interactive_ ? 0.1 : std::clamp(now / 2, 1.0, 60.0));

  const double share = static_cast<double>(progress.done) / progress.total;
  std::string status = fmt::format("{:3.0f}%  {} left", 100 * share,
                                   clock_text(now * (progress.total - progress.done) / (progress.done - first_done_)));
  if (progress.loss) status += fmt::format("  loss {:.4g}", *progress.loss);
  if (progress.held_out_loss) status += fmt::format("  held out {:.4g}", *progress.held_out_loss);
  if (!interactive_) return say(fmt::format("{} {}/{} {}", activity_, progress.done, progress.total, status));

  constexpr std::size_t kBar = 20;
  const std::string filled(static_cast<std::size_t>(share * kBar), '#');
  std::string line = fmt::format("{} [{:<{}}] {}", activity_, filled, kBar, status);
  bar_length_ = std::min(std::max(bar_length_, line.size()), screen_width() - 1);
  line.resize(bar_length_, ' ');
  write_("\r" + line);
}

void Terminal::say(std::string_view line) {
  clear();
  write_(printable(line) + "\n");
}

void Terminal::clear() {
  if (bar_length_ > 0) write_(fmt::format("\r{:{}}\r", "", bar_length_));
  bar_length_ = 0;
}

}  // namespace rectiflow
