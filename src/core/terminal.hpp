#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/stopwatch.hpp"
#include "rectiflow/monitor.hpp"

namespace rectiflow {

/// `text` with control characters made harmless, since names from a user's file end up on the terminal.
[[nodiscard]] std::string printable(std::string_view text);

/// Progress and messages for people: a bar with the time left where one is watching, and plain lines elsewhere.
class Terminal {
 public:
  /// On standard error.
  Terminal();
  /// `write` must not throw. A bar needs only that a carriage return starts the line again, as it does in a notebook.
  Terminal(std::function<void(const std::string&)> write, bool interactive);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal() { clear(); }

  void show(const Progress& progress);
  void say(std::string_view line);
  /// Takes the bar off the screen.
  void clear();

 private:
  std::function<void(const std::string&)> write_;
  bool interactive_;
  std::size_t bar_length_ = 0;
  std::string activity_;
  Stopwatch clock_;
  std::size_t first_done_ = 0;
  std::size_t last_done_ = 0;
  double next_showing_ = 0;
};

}  // namespace rectiflow
