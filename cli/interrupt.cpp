#include "interrupt.hpp"

#include <atomic>
#include <csignal>
#include <cstdlib>

namespace rectiflow::cli {
namespace {

std::atomic<bool> polled = false;
std::atomic<bool> signalled = false;

void on_signal(int /*number*/) {
  if (signalled.exchange(true) || !polled) std::_Exit(130);
}

}  // namespace

bool interrupt_requested() {
  polled.store(true, std::memory_order_relaxed);
  return signalled.load(std::memory_order_relaxed);
}

void handle_signals() {
  std::signal(SIGINT, on_signal);
  std::signal(SIGTERM, on_signal);
  // A write past the file-size limit then fails with an error that can be reported.
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace rectiflow::cli
