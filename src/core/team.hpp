#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <thread>
#include <vector>

namespace rectiflow {

/// The cores that this process may run on, and no more than its container may keep busy.
[[nodiscard]] std::size_t available_cores();

/// Threads that share one job. Work is cut into lanes, and whichever thread is free runs a lane. So results depend on
/// the number of lanes alone, and a thread that has lost its core delays nobody, as it would at a barrier.
class Team {
 public:
  static constexpr std::size_t kMostThreads = 1024;

  /// 0 means one for each available core. Threads start on first use.
  explicit Team(std::size_t threads);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] std::size_t size() const { return lanes_.size(); }

  /// Calls `work(lane)` once for each lane and waits. Rethrows the lowest lane's exception. Calls do not nest.
  template <class Work>
  void each_lane(const Work& work) {
    run([](const void* context, std::size_t lane) { (*static_cast<const Work*>(context))(lane); }, &work);
  }

  /// Calls `work(task, lane)` for each task below `count`. `lane` picks scratch space; a task may get any lane.
  template <class Work>
  void each_task(std::size_t count, const Work& work) {
    if (count == 1) return work(std::size_t{0}, std::size_t{0});
    std::atomic<std::size_t> next = 0;
    each_lane([&](std::size_t lane) {
      for (std::size_t task = next++; task < count; task = next++) work(task, lane);
    });
  }

 private:
  using Call = void (*)(const void*, std::size_t);
  struct alignas(64) Lane {
    std::atomic<std::uint32_t> claimed_round = 0;
    std::exception_ptr failure;
  };

  void start_workers();
  void run(Call call, const void* context);
  void serve(std::size_t own_lane);
  void claim_lanes(std::size_t own_lane, std::uint32_t round);

  std::vector<Lane> lanes_;
  std::vector<std::thread> workers_;
  /// The caller's included.
  std::size_t most_threads_ = available_cores();
  alignas(64) std::atomic<std::uint32_t> round_ = 0;
  std::atomic<bool> closing_ = false;
  Call call_ = nullptr;
  const void* context_ = nullptr;
  alignas(64) std::atomic<std::uint32_t> unfinished_ = 0;
};

}  // namespace rectiflow
