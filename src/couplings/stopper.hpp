#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include "core/fail.hpp"

namespace rectiflow {

/// Asks whether to stop after every few milliseconds of work, and never during a small problem.
class Stopper {
 public:
  explicit Stopper(std::function<bool()> should_stop = {}) : should_stop_(std::move(should_stop)) {}

  void count(std::size_t costs_read) {
    constexpr std::size_t kBetweenPolls = 1 << 23;
    if ((unpolled_ += costs_read) < kBetweenPolls) return;
    unpolled_ = 0;
    if (should_stop_ && should_stop_()) fail<Interrupted>("interrupted while pairing.");
  }

 private:
  std::function<bool()> should_stop_;
  std::size_t unpolled_ = 0;
};

}  // namespace rectiflow
