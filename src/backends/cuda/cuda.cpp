#include "backends/cuda/cuda.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/cuda/lowering.hpp"
#include "core/blocks.hpp"
#include "core/module.hpp"

namespace rectiflow::cuda {
namespace {

using graph::Instruction;
using graph::Phase;

/// Values side by side in one allocation, with a twin on the host, so that one copy moves them all.
class Parcel {
 public:
  /// Gives the value's offset.
  std::size_t reserve(std::size_t bytes) {
    const std::size_t offset = size();
    host_.resize(round_up(offset + bytes, Driver::kAlignment) / sizeof(float));
    return offset;
  }
  void allocate(DeviceMemory& memory) { device_ = host_.empty() ? nullptr : memory.lasting(size()).data; }

  [[nodiscard]] std::size_t size() const { return host_.size() * sizeof(float); }
  [[nodiscard]] std::span<float> host() { return host_; }
  [[nodiscard]] std::byte* device() const { return device_; }
  /// The twin of an address on the device.
  [[nodiscard]] void* on_host(const void* address) {
    return &host_[(static_cast<const std::byte*>(address) - device_) / sizeof(float)];
  }

 private:
  std::vector<float> host_;
  std::byte* device_ = nullptr;
};

class CudaProgram final : public graph::Program {
 public:
  CudaProgram(graph::Plan prepared, std::shared_ptr<Driver> driver, const ProgramOptions& options)
      : Program(std::move(prepared)),
        instructions_(plan().instructions),
        most_rows_(options.rows),
        driver_(std::move(driver)),
        memory_(*driver_, options.reuse_all ? 0 : DeviceMemory::kLeastReused),
        roles_(instructions_.size()),
        stale_(instructions_.size()) {
    assign_roles();
    place_values();
  }

  void run(const graph::Launch& launch) override {
    const Step& step = step_for(launch);
    send(launch, true);
    replay(step, launch);
    receive(launch);
  }

  void iterate(const graph::Launch& launch, const Loop& loop) override {
    const Step& step = step_for(launch);
    const std::size_t output = plan().bindings.at(loop.output.id);
    std::byte* input = homes_.values[plan().bindings.at(loop.input.id)].data;
    for (std::size_t i = 0; i < loop.runs; ++i) {
      driver_->wait();
      loop.before_each(i);
      send(launch, i == 0);
      if (i > 0) driver_->copy(input, homes_.values[output].data, bytes_of(output, launch.rows));
      replay(step, launch);
    }
    receive(launch);
  }

  void fetch_state() override {
    for (std::size_t id = 0; id < instructions_.size(); ++id) {
      if (roles_[id] == Role::state && !stale_[id]) download(id, 0);
    }
    driver_->wait();
  }

 private:
  enum class Role : std::uint8_t {
    computed,
    /// Inputs that stay on the device.
    constant,
    state,
    /// Inputs that are sent for each run, alone or in one parcel.
    large,
    small,
  };
  /// The recordings for one height of launch. Without ranks, the first holds everything.
  struct Step {
    std::unique_ptr<Recording> rows, after;
  };

  void attach(std::size_t instruction, float* /*memory*/) override { stale_[instruction] = true; }

  [[nodiscard]] std::size_t bytes_of(std::size_t id, std::size_t rows) const {
    return instructions_[id].shape.size(rows) * size_of(instructions_[id].type);
  }

  void assign_roles() {
    constexpr std::size_t kMostSmallBytes = 4096;
    for (std::size_t id = 0; id < instructions_.size(); ++id) {
      const Instruction& instruction = instructions_[id];
      if (const auto* input = instruction.as<graph::Input>()) {
        const bool small = !instruction.shape.batched() && bytes_of(id, 0) <= kMostSmallBytes;
        roles_[id] = input->frozen ? Role::constant : (small ? Role::small : Role::large);
      } else if (instruction.as<graph::Draw>() != nullptr) {
        roles_[instruction.inputs[0]] = Role::constant;
      } else if (const auto* update = instruction.as<graph::Update>()) {
        for (const std::size_t state : std::span(instruction.inputs).subspan(update->first_state())) {
          roles_[state] = Role::state;
        }
      }
    }
  }

  void place_values() {
    std::map<std::uint64_t, std::size_t> key_numbers;
    for (const Instruction& instruction : instructions_) {
      std::visit(
          [&](const auto& op) {
            if constexpr (requires { op.stream; }) key_numbers.emplace(op.stream, key_numbers.size() + 1);
          },
          instruction.op);
    }
    // The parcel starts with the launch's first row and the key of each random stream.
    small_inputs_.reserve((1 + key_numbers.size()) * sizeof(std::uint64_t));
    const auto parcel_of = [&](std::size_t id) {
      return roles_[id] == Role::small ? &small_inputs_ : (instructions_[id].sums_batch() ? &sums_ : nullptr);
    };
    std::vector<std::size_t> offsets(instructions_.size());
    for (std::size_t id = 0; id < instructions_.size(); ++id) {
      if (Parcel* parcel = parcel_of(id)) offsets[id] = parcel->reserve(bytes_of(id, 0));
    }
    small_inputs_.allocate(memory_);
    sums_.allocate(memory_);

    const auto* words = reinterpret_cast<const std::uint64_t*>(small_inputs_.device());
    for (const auto& [stream, number] : key_numbers) homes_.streams[stream] = {words + number, words};
    homes_.values.resize(instructions_.size());
    for (std::size_t id = 0; id < instructions_.size(); ++id) {
      const Instruction& instruction = instructions_[id];
      if (const Parcel* parcel = parcel_of(id)) {
        homes_.values[id] = {parcel->device() + offsets[id]};
      } else if (instruction.external || instruction.phase == Phase::once) {
        homes_.values[id] = memory_.lasting(bytes_of(id, most_rows_), instruction.type);
      }
    }
  }

  [[nodiscard]] const Step& step_for(const graph::Launch& launch) {
    graph::expect(launch.rows > 0 && launch.rows <= most_rows_, "a launch fits its program");
    // Each height is a recording of its own. Unless they are summed, a few stale rows can run along unread.
    constexpr std::size_t kLeastHeight = 256;
    const std::size_t height =
        sums_.size() > 0 ? launch.rows : std::min(std::bit_ceil(std::max(launch.rows, kLeastHeight)), most_rows_);
    const std::pair key{height, launch.ranks != nullptr};
    if (const auto known = steps_.find(key); known != steps_.end()) return known->second;

    Sequence sequence(memory_);
    Lowering lowering(plan(), homes_, height, sequence);
    if (steps_.empty()) {
      lowering.add_phase(Phase::once);
      once_ = sequence.record();
    }
    Step step;
    lowering.add_phase(Phase::before);
    lowering.add_phase(Phase::rows);
    if (launch.ranks != nullptr) step.rows = sequence.record();
    lowering.add_phase(Phase::after);
    (launch.ranks != nullptr ? step.after : step.rows) = sequence.record();
    return steps_[key] = std::move(step);
  }

  void send(const graph::Launch& launch, bool with_batch) {
    std::memcpy(small_inputs_.host().data(), &launch.first_row, sizeof launch.first_row);
    for (const auto& [number, stream] : homes_.streams) {
      const std::uint64_t key = launch.random.fork(number).key();
      std::memcpy(small_inputs_.on_host(stream.key), &key, sizeof key);
    }
    for (std::size_t id = 0; id < instructions_.size(); ++id) {
      if (!instructions_[id].external) continue;
      graph::expect(bound(id) != nullptr, "every input and output is bound before a run");
      const Role role = roles_[id];
      if (role == Role::small) {
        std::memcpy(small_inputs_.on_host(homes_.values[id].data), bound(id), bytes_of(id, 0));
      } else if (role == Role::large ? with_batch || !instructions_[id].shape.batched()
                                     : role != Role::computed && stale_[id]) {
        driver_->upload(homes_.values[id].data, bound(id), bytes_of(id, launch.rows));
      }
      stale_[id] = false;
    }
    driver_->upload(small_inputs_.device(), small_inputs_.host().data(), small_inputs_.size());
  }

  void replay(const Step& step, const graph::Launch& launch) {
    if (once_ && !started_) once_->replay();
    started_ = true;
    if (step.rows) step.rows->replay();
    if (launch.ranks != nullptr && sums_.size() > 0) {
      driver_->download(sums_.host().data(), sums_.device(), sums_.size());
      driver_->wait();
      launch.ranks->add(sums_.host());
      driver_->upload(sums_.device(), sums_.host().data(), sums_.size());
    }
    if (step.after) step.after->replay();
  }

  void download(std::size_t id, std::size_t rows) {
    driver_->download(bound(id), homes_.values[id].data, bytes_of(id, rows));
  }

  void receive(const graph::Launch& launch) {
    for (const auto& [node, id] : plan().bindings) {
      if (roles_[id] == Role::computed) download(id, launch.rows);
    }
    driver_->wait();
  }

  const std::vector<Instruction>& instructions_;
  std::size_t most_rows_;
  std::shared_ptr<Driver> driver_;
  DeviceMemory memory_;
  std::vector<Role> roles_;
  /// It has been bound since it was last sent.
  std::vector<bool> stale_;
  Parcel small_inputs_, sums_;
  Homes homes_;
  std::unique_ptr<Recording> once_;
  bool started_ = false;
  std::map<std::pair<std::size_t, bool>, Step> steps_;
};

}  // namespace

std::shared_ptr<Driver> open_gpu() {
  constexpr Module kCuda{"cuda",
                         "--device cuda needs a build made where nvcc and cuDNN are installed, and cuBLASLt and cuDNN "
                         "on the library path; see docs/gpu.md."};
  const Ranks* ranks = joined_ranks();
  return std::shared_ptr<Driver>(kCuda.entry<Driver*(std::size_t)>()(ranks != nullptr ? ranks->local_rank() : 0));
}

std::unique_ptr<graph::Program> prepare(graph::Plan plan, std::shared_ptr<Driver> driver,
                                        const ProgramOptions& options) {
  return std::make_unique<CudaProgram>(std::move(plan), std::move(driver), options);
}

}  // namespace rectiflow::cuda
