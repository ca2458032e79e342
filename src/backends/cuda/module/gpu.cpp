#include <algorithm>
#include <optional>

#include "backends/cuda/module/calls.hpp"
#include "core/fail.hpp"
#include "core/module.hpp"
#include "graph/graph.hpp"

namespace rectiflow::cuda {
namespace {

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using CapturedGraph = Owned<cudaGraph_t, cudaGraphDestroy>;
using Workspace = Owned<void*, cudaFree>;

Stream make_stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "making a stream");
  return Stream(stream);
}

/// An event that marks all that is in `stream` so far.
Event mark(cudaStream_t stream) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "making an event");
  Event owner(event);
  check(cudaEventRecord(event, stream), "recording an event");
  return owner;
}

void follow(cudaStream_t stream, const Event& event) {
  check(cudaStreamWaitEvent(stream, event.get(), 0), "ordering two streams");
}

/// The machine's GPUs go to its ranks in turn.
int choose_device(std::size_t local_rank) {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "asking for its driver");
  if (driver == 0)
    fail<Error>("--device cuda: this machine has no NVIDIA driver.\n  Install one, or use --device cpu.");
  if (driver / 1000 < CUDART_VERSION / 1000) {
    fail<Error>("--device cuda: the driver supports CUDA {}.{}, and this build needs CUDA {}.\n  Update the driver.",
                driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
  }
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess || count == 0) {
    fail<Error>(
        "--device cuda: no GPU was found ({}).\n  Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --device cpu.",
        cudaGetErrorString(status));
  }
  const int device = static_cast<int>(local_rank) % count;
  int major = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device), "asking for its generation");
  if (major < 8) {
    fail<Error>(
        "--device cuda: the GPU has compute capability {}, and 8 (Ampere) or later is needed.\n  Use --device cpu.",
        major);
  }
  return device;
}

class Gpu final : public Driver {
 public:
  explicit Gpu(std::size_t local_rank) : device_(choose_device(local_rank)) {
    select();
    queue_ = make_stream();
    check(cudaDeviceGetAttribute(&shared_bytes_, cudaDevAttrMaxSharedMemoryPerBlockOptin, device_),
          "asking for its limits");
  }

  [[nodiscard]] std::byte* allocate(std::size_t bytes) override {
    select();
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes), "allocating memory");
    return static_cast<std::byte*>(memory);
  }
  void release(std::byte* memory) noexcept override { cudaFree(memory); }

  void upload(std::byte* to, const void* from, std::size_t bytes) override {
    move(to, from, bytes, cudaMemcpyHostToDevice);
  }
  void download(void* to, const std::byte* from, std::size_t bytes) override {
    move(to, from, bytes, cudaMemcpyDeviceToHost);
  }
  void copy(std::byte* to, const std::byte* from, std::size_t bytes) override {
    move(to, from, bytes, cudaMemcpyDeviceToDevice);
  }
  void wait() override { check(cudaStreamSynchronize(queue_.get()), "computing"); }

  [[nodiscard]] std::size_t shared_bytes() const override { return static_cast<std::size_t>(shared_bytes_); }

  [[nodiscard]] std::unique_ptr<Recording> record(std::span<const Command> commands) override {
    select();
    std::vector<Call> calls;
    std::array<std::size_t, Command::kLanes> workspace_bytes{};
    for (const Command& command : commands) {
      calls.push_back(call_for(command));
      workspace_bytes[command.lane] = std::max(workspace_bytes[command.lane], calls.back().workspace_bytes);
    }
    auto recording = std::make_unique<Replay>(*this);
    for (std::size_t lane = 0; lane < Command::kLanes; ++lane) {
      if (!lanes_[lane]) lanes_[lane] = make_stream();
      if (workspace_bytes[lane] > 0) recording->workspaces[lane].reset(allocate(workspace_bytes[lane]));
    }

    // The libraries set things up on a call's first run, in ways that a capture forbids.
    wait();
    for (std::size_t i = 0; i < commands.size(); ++i) {
      if (std::holds_alternative<Kernel>(commands[i].work)) continue;
      const std::size_t lane = commands[i].lane;
      calls[i].enqueue(lanes_[lane].get(), recording->workspaces[lane].get());
      check(cudaStreamSynchronize(lanes_[lane].get()), "trying a product or a convolution");
    }

    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiate(&executable, capture(commands, calls, *recording).get(), 0), "building a graph");
    recording->executable.reset(executable);
    return recording;
  }

 private:
  struct Replay final : Recording {
    explicit Replay(Gpu& owner) : gpu(owner) {}
    void replay() override {
      gpu.select();
      check(cudaGraphLaunch(executable.get(), gpu.queue_.get()), "launching a graph");
    }

    Gpu& gpu;
    /// Each lane has its own, since lanes run at the same time.
    std::array<Workspace, Command::kLanes> workspaces;
    Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable;
  };

  /// The current device belongs to the calling thread, which other code may share.
  void select() const { check(cudaSetDevice(device_), "selecting it"); }

  void move(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
    select();
    check(cudaMemcpyAsync(to, from, bytes, kind, queue_.get()), "copying");
  }

  template <class Library>
  static Library& started(std::optional<Library>& library) {
    return library ? *library : library.emplace();
  }

  Call call_for(const Command& command) {
    return std::visit(
        graph::Overloaded{[&](const Kernel& kernel) { return prepare(kernel, shared_bytes()); },
                          [&](const Gemm& gemm) { return started(products_).prepare(gemm); },
                          [&](const Convolve& convolve) { return started(convolutions_).prepare(convolve); }},
        command.work);
  }

  /// Lanes fork from the queue and join it again, and events between them become the graph's edges.
  CapturedGraph capture(std::span<const Command> commands, std::span<const Call> calls, const Replay& recording) {
    // They outlive the capture.
    std::vector<Event> ends;
    Event start;
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(queue_.get(), cudaStreamCaptureModeThreadLocal), "starting a capture");
    try {
      start = mark(queue_.get());
      std::array<std::optional<std::size_t>, Command::kLanes> latest;
      for (std::size_t i = 0; i < commands.size(); ++i) {
        const std::size_t lane = commands[i].lane;
        cudaStream_t stream = lanes_[lane].get();
        if (!latest[lane]) follow(stream, start);
        for (const std::size_t earlier : commands[i].waits) follow(stream, ends[earlier]);
        calls[i].enqueue(stream, recording.workspaces[lane].get());
        ends.push_back(mark(stream));
        latest[lane] = i;
      }
      for (const std::optional<std::size_t>& last : latest) {
        if (last) follow(queue_.get(), ends[*last]);
      }
    } catch (...) {
      if (cudaStreamEndCapture(queue_.get(), &graph) == cudaSuccess) cudaGraphDestroy(graph);
      throw;
    }
    check(cudaStreamEndCapture(queue_.get(), &graph), "ending a capture");
    return CapturedGraph(graph);
  }

  int device_;
  int shared_bytes_ = 0;
  Stream queue_;
  std::array<Stream, Command::kLanes> lanes_;
  std::optional<Products> products_;
  std::optional<Convolutions> convolutions_;
};

}  // namespace

void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  if (status == cudaErrorMemoryAllocation) {
    fail<Error>("the GPU ran out of memory while {}.\n  Lower --batch or --width, or stop what else is using it.",
                doing);
  }
  fail<Error>("the GPU failed while {}: {}.\n  Check it with nvidia-smi and ./run gpu-check, or use --device cpu.",
              doing, cudaGetErrorString(status));
}

}  // namespace rectiflow::cuda

RECTIFLOW_MODULE_ENTRY rectiflow::cuda::Driver* rectiflow_cuda(std::size_t local_rank) {
  return new rectiflow::cuda::Gpu(local_rank);
}
