#include "core/team.hpp"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <system_error>
#include <utility>

#include "core/cgroup.hpp"
#include "core/fail.hpp"

namespace rectiflow {
namespace {

/// Waits for `word` to leave `seen`: spinning at first, then offering the core to others, then asleep.
void await_change(const std::atomic<std::uint32_t>& word, std::uint32_t seen) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  while (word.load(std::memory_order_acquire) == seen) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (waited > 1ms) {
      word.wait(seen, std::memory_order_acquire);
    } else if (waited > 20us) {
      std::this_thread::yield();
    }
  }
}

std::size_t checked_size(std::size_t threads) {
  if (threads > Team::kMostThreads) {
    fail("{} threads are more than the limit of {}.\n  Leave --threads out to use every core.", threads,
         Team::kMostThreads);
  }
  return threads == 0 ? available_cores() : threads;
}

}  // namespace

std::size_t available_cores() {
  static const auto quota = static_cast<std::size_t>(std::clamp(std::ceil(cgroup_limit("cpu.max")), 1.0, 1e6));
  cpu_set_t allowed;
  const bool masked = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  return std::clamp<std::size_t>(masked ? CPU_COUNT(&allowed) : std::thread::hardware_concurrency(), 1, quota);
}

Team::Team(std::size_t threads) : lanes_(checked_size(threads)) {}

Team::~Team() {
  closing_ = true;
  ++round_;
  round_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void Team::start_workers() {
  try {
    while (workers_.size() + 1 < std::min(size(), most_threads_)) {
      workers_.emplace_back(&Team::serve, this, workers_.size() + 1);
    }
  } catch (const std::system_error&) {
    most_threads_ = workers_.size() + 1;  // The system allows no more, and these can run every lane.
  }
}

void Team::run(Call call, const void* context) {
  if (size() == 1) return call(context, 0);
  start_workers();
  call_ = call;
  context_ = context;
  unfinished_.store(static_cast<std::uint32_t>(size()), std::memory_order_relaxed);
  const std::uint32_t round = ++round_;
  round_.notify_all();
  claim_lanes(0, round);
  while (const std::uint32_t left = unfinished_.load(std::memory_order_acquire)) await_change(unfinished_, left);

  std::exception_ptr first;
  for (Lane& lane : lanes_) {
    if (!lane.failure) continue;
    const std::exception_ptr failure = std::exchange(lane.failure, nullptr);
    if (!first) first = failure;
  }
  if (first) std::rethrow_exception(first);
}

void Team::serve(std::size_t own_lane) {
  for (std::uint32_t seen = 0;;) {
    await_change(round_, seen);
    seen = round_;
    if (closing_) return;
    claim_lanes(own_lane, seen);
  }
}

void Team::claim_lanes(std::size_t own_lane, std::uint32_t round) {
  for (std::size_t offset = 0; offset < size(); ++offset) {
    const std::size_t index = (own_lane + offset) % size();
    Lane& lane = lanes_[index];
    // Every lane is claimed once a round, so a thread that wakes late for an old round can claim nothing.
    std::uint32_t previous = round - 1;
    if (lane.claimed_round.load(std::memory_order_relaxed) != previous) continue;
    if (!lane.claimed_round.compare_exchange_strong(previous, round)) continue;
    try {
      call_(context_, index);
    } catch (...) {
      lane.failure = std::current_exception();
    }
    if (--unfinished_ == 0) unfinished_.notify_one();
  }
}

}  // namespace rectiflow
