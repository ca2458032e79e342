#pragma once

#include <string>
#include <string_view>

#include "core/stopwatch.hpp"
#include "rectiflow/monitor.hpp"

namespace rectiflow::cli {

/// `text` with control characters made harmless, since names from a user's file end up on the terminal.
[[nodiscard]] std::string printable(std::string_view text);

/// Progress and messages on standard error: a bar with the time left on a terminal, and plain lines elsewhere.
class Terminal {
 public:
  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { clear(); }

  void show(const Progress& progress);
  void say(std::string_view line);
  /// Takes the bar off the screen.
  void clear();

 private:
  bool interactive_;
  bool bar_showing_ = false;
  std::string activity_;
  Stopwatch clock_;
  std::size_t first_done_ = 0;
  double next_showing_ = 0;
};

}  // namespace rectiflow::cli
