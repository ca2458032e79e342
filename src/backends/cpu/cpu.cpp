#include "backends/cpu/cpu.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/executor.hpp"
#include "backends/cpu/packed_weights.hpp"
#include "backends/cpu/stages.hpp"
#include "core/aligned.hpp"
#include "core/blocks.hpp"
#include "core/denormals.hpp"
#include "graph/buffers.hpp"

namespace rectiflow::cpu {
namespace {

using graph::Instruction;
using graph::Phase;

/// Each product repacks its weights for each tile, which more rows than this no longer help to pay for.
constexpr std::size_t kMostTileRows = 256;
/// Very wide rows get shorter tiles, to keep a lane's scratch memory near this.
constexpr std::size_t kScratchBytes = 8 << 20;
/// Or near this, for images and wherever the weights are packed already.
constexpr std::size_t kCacheBytes = 2 << 20;
/// Tiles that grow to pay for reading the weights stop at this.
constexpr std::size_t kMostBytesForWeights = 96 << 20;
/// A launch of an unusual size is cut into multiples of this, since each tile height needs its own oneDNN
/// kernels.
constexpr std::size_t kTileGrain = 32;
/// Fewer lanes work on the batch if their partial sums would take more than this.
constexpr std::size_t kPartialSumBytes = std::size_t{1} << 30;
constexpr double kLeastFlopsPerLane = 5e5;

/// Whether an input is cut to the rows being worked on, or is seen whole.
bool follows_rows(const Instruction& instruction, std::size_t which, graph::Shape input) {
  if (input.batched() || instruction.phase == Phase::rows) return input.batched();
  if (instruction.as<graph::Product>() != nullptr) return which == 0 && !instruction.as<graph::Product>()->transpose_a;
  return input.rows == instruction.shape.rows;
}

class CpuProgram final : public graph::Program {
 public:
  CpuProgram(graph::Plan prepared, Team& team, const ProgramOptions& options)
      : Program(std::move(prepared)),
        instructions_(plan().instructions),
        team_(team),
        options_(options),
        once_(schedule(plan(), Phase::once, team.size())),
        before_(schedule(plan(), Phase::before, team.size())),
        after_(schedule(plan(), Phase::after, team.size())),
        packed_(plan(), options.rows),
        shared_(instructions_.size()) {
    for (std::size_t id = 0; id < instructions_.size(); ++id) {
      const Instruction& instruction = instructions_[id];
      if (instruction.phase != Phase::rows || instruction.as<graph::Input>() != nullptr) continue;
      by_rows_.push_back(id);
      places_ = std::max(places_, instruction.shape.places);
      flops_per_row_ += plan().flops(instruction, 1) + instruction.shape.cols;
      if (instruction.sums_batch()) sums_.emplace_back(id, std::exchange(sum_bytes_, sum_bytes_ + bytes_of(id)));
    }
    most_row_lanes_ = std::clamp<std::size_t>(kPartialSumBytes / (sum_bytes_ + 1), 1, team.size());
    most_row_lanes_ = lanes_for(options.rows);
    grain_ = places_ > 1 ? 1 : kTileGrain;
    tile_rows_ = std::min(best_tile_rows(), divide_up(options.rows, most_row_lanes_));
    if (options.rows == 1) bands_ = count_bands(plan(), team.size());
    for (std::size_t lane = 0; lane < team.size(); ++lane) lanes_.emplace_back(instructions_.size());
    place_values();
  }

  void run(const graph::Launch& launch) override {
    graph::expect(launch.rows > 0 && launch.rows <= options_.rows, "a launch fits its program");
    launch_ = launch;
    row_lanes_ = lanes_for(launch.rows);
    if (!std::exchange(started_, true)) {
      run_stages(once_);
      pack(packed_.frozen);
    }
    run_stages(before_);
    pack(packed_.changing);
    on_lanes(row_lanes_ > 1, [&](std::size_t lane) {
      if (lane < row_lanes_) run_rows(lane);
    });
    if (launch.ranks != nullptr) add_across(*launch.ranks);
    run_stages(after_);
  }

 private:
  struct Location {
    std::byte* data = nullptr;
    /// It holds the current tile alone, so it does not advance with the rows.
    bool per_tile = false;
  };
  struct alignas(kCacheLine) Lane {
    explicit Lane(std::size_t instructions) : executor(instructions), places(instructions) {}
    Executor executor;
    /// This lane's own copy of a value. Without one, it uses the shared copy.
    std::vector<Location> places;
    std::vector<Tile> operands;
    AlignedVector<std::byte> scratch;
    std::multimap<std::size_t, std::span<std::byte>> dead_after;
  };

  void attach(std::size_t instruction, float* memory) override {
    shared_[instruction] = reinterpret_cast<std::byte*>(memory);
  }

  [[nodiscard]] std::size_t bytes_of(std::size_t id) const {
    return instructions_[id].shape.size(0) * size_of(instructions_[id].type);
  }

  [[nodiscard]] std::size_t lanes_for(std::size_t rows) const {
    const auto worthwhile = static_cast<std::size_t>(flops_per_row_ * rows / kLeastFlopsPerLane);
    return std::clamp<std::size_t>(std::min({worthwhile, rows * places_ / 8, rows}), 1, most_row_lanes_);
  }

  [[nodiscard]] std::size_t best_tile_rows() const {
    const std::size_t grain_bytes = plan_buffers(plan(), by_rows_, grain_, true).bytes + 1;
    // Each tile passes over all the gradients, which more rows help to pay for.
    const std::size_t for_gradients = 5 * sum_bytes_ / 2;
    if (places_ == 1 && packed_.frozen.empty()) {
      return std::clamp(std::max(kScratchBytes, for_gradients) / grain_bytes * grain_, 2 * grain_, kMostTileRows);
    }
    constexpr std::size_t kMostTileImages = 16;
    std::size_t rows = std::max(kCacheBytes, for_gradients) / grain_bytes * grain_;
    if (outruns_dnnl()) {
      // Without bf16 the arithmetic is slow beside the cache, and the weights are large beside the rows.
      const std::size_t wanted = places_ == 1 ? 4 * grain_ : 8;
      rows = std::max(rows, std::min(wanted, kMostBytesForWeights / grain_bytes * grain_));
    }
    return std::clamp(rows, grain_, places_ == 1 ? kMostTileRows : kMostTileImages);
  }

  std::byte* allocate(std::size_t bytes) { return storage_.emplace_back(bytes).data(); }

  /// Values that one lane makes and uses up share its scratch memory. The rest get memory of their own.
  void place_values() {
    std::vector<bool> placed(instructions_.size());
    for (std::size_t index = 0; index < lanes_.size(); ++index) {
      Lane& lane = lanes_[index];
      std::vector<graph::BufferPlan> sequences;
      if (index < most_row_lanes_) sequences.push_back(plan_buffers(plan(), by_rows_, tile_rows_, !options_.poison));
      for (const auto* stages : {&once_, &before_, &after_}) {
        for (const Stage& stage : *stages) {
          std::vector<std::size_t> whole;
          for (const Piece piece : stage[index]) {
            if (piece.rows == instructions_[piece.instruction].shape.rows) whole.push_back(piece.instruction);
          }
          sequences.push_back(plan_buffers(plan(), whole, 0, !options_.poison));
        }
      }
      std::size_t bytes = 1;
      for (const graph::BufferPlan& sequence : sequences) bytes = std::max(bytes, sequence.bytes);
      lane.scratch.resize(bytes, options_.poison ? std::byte{0xFF} : std::byte{0});
      for (const graph::BufferPlan& sequence : sequences) {
        for (const auto& [id, slot] : sequence.slots) {
          lane.places[id] = {lane.scratch.data() + slot.offset, instructions_[id].shape.batched()};
          if (options_.poison) lane.dead_after.emplace(slot.last_reader, std::span(lane.places[id].data, slot.bytes));
          placed[id] = true;
        }
      }
    }
    partial_sums_.resize(instructions_.size());
    for (std::size_t id = 0; id < instructions_.size(); ++id) {
      if (!placed[id] && !instructions_[id].external && instructions_[id].has_result())
        shared_[id] = allocate(bytes_of(id));
      if (!instructions_[id].sums_batch()) continue;
      for (std::size_t lane = 1; lane < most_row_lanes_; ++lane) partial_sums_[id].push_back(allocate(bytes_of(id)));
    }
  }

  template <class Work>
  void on_lanes(bool several, const Work& work) {
    const auto flushed = [&](std::size_t lane) {
      [[maybe_unused]] const FlushDenormals scope{};
      work(lane);
    };
    several ? team_.each_lane(flushed) : flushed(0);
  }

  void run_stages(const std::vector<Stage>& stages) {
    for (const Stage& stage : stages) {
      const bool several = std::any_of(stage.begin() + 1, stage.end(), [](const auto& list) { return !list.empty(); });
      on_lanes(several, [&](std::size_t lane) {
        for (const Piece piece : stage[lane]) {
          instructions_[piece.instruction].sums_batch() ? add_partial_sums(piece) : run_piece(lane, piece, false);
        }
      });
    }
  }

  void pack(std::vector<PackedWeights::Copy>& copies) {
    if (copies.empty()) return;
    team_.each_task(copies.size(), [&](std::size_t index, std::size_t /*lane*/) {
      copies[index].pack(shared_[copies[index].source], copies[index].packed.data());
    });
  }

  void run_rows(std::size_t lane) {
    const std::size_t rows = launch_.rows;
    const std::size_t grain = rows == options_.rows || rows < 2 * grain_ * row_lanes_ ? 1 : grain_;
    const auto boundary = [&](std::size_t k) { return k == row_lanes_ ? rows : rows * k / row_lanes_ / grain * grain; };
    const std::size_t begin = boundary(lane);
    const std::size_t end = boundary(lane + 1);
    const std::size_t even =
        rows == options_.rows ? divide_up(end - begin, divide_up(end - begin, tile_rows_)) : tile_rows_;
    for (std::size_t first = begin; first < end;) {
      std::size_t height = std::min(even, end - first);
      if (rows != options_.rows && height > grain_) height -= height % grain_;
      for (const std::size_t id : by_rows_) run_piece(lane, {id, first, height}, first != begin);
      first += height;
    }
  }

  [[nodiscard]] Tile tile_of(const Lane& lane, std::size_t id, const Piece* cut) const {
    const Instruction& value = instructions_[id];
    const Location own = lane.places[id];
    Tile tile{own.data != nullptr ? own.data : shared_[id], value.shape.height(0), value.shape.cols, value.type,
              value.shape.places};
    if (tile.data == nullptr) graph::expect(false, "every input and output is bound before a run");
    if (cut == nullptr) return tile;
    tile.rows = cut->rows * tile.places;
    if (!own.per_tile) tile.data += cut->first * tile.places * tile.cols * size_of(tile.type);
    return tile;
  }

  void run_piece(std::size_t index, const Piece& piece, bool later_tile) {
    Lane& lane = lanes_[index];
    const std::size_t id = piece.instruction;
    const Instruction& instruction = instructions_[id];
    lane.operands.clear();
    for (const std::size_t input : instruction.inputs) {
      const bool cut = follows_rows(instruction, lane.operands.size(), instructions_[input].shape);
      lane.operands.push_back(tile_of(lane, input, cut ? &piece : nullptr));
    }
    const bool sums = instruction.sums_batch();
    Tile out = instruction.has_result() ? tile_of(lane, id, sums ? nullptr : &piece) : Tile{};
    if (sums && index > 0) out.data = partial_sums_[id][index - 1];
    const Executor::Call call{
        id, lane.operands, out, launch_.random, launch_.first_row + piece.first, sums && later_tile, packed_.of(id)};
    bands_.empty() || bands_[id] == 1 ? lane.executor.run(instruction, call) : run_in_bands(call);
    if (!options_.poison) return;
    for (auto [dead, end] = lane.dead_after.equal_range(id); dead != end; ++dead) {
      std::fill(dead->second.begin(), dead->second.end(), std::byte{0xFF});
    }
  }

  void run_in_bands(const Executor::Call& whole) {
    on_lanes(true, [&](std::size_t lane) {
      Executor::Call call = whole;
      call.band = {lane, bands_[whole.id]};
      if (lane < call.band.count) lanes_[lane].executor.run(instructions_[whole.id], call);
    });
  }

  void add_partial_sums(const Piece& piece) const {
    const Tile total = tile_of(lanes_[0], piece.instruction, &piece);
    const auto offset = total.data - shared_[piece.instruction];
    for (std::size_t lane = 1; lane < row_lanes_; ++lane) {
      const Tile part{partial_sums_[piece.instruction][lane - 1] + offset, 1, total.size()};
      run_sum({.over_cols = false}, {&part, 1}, total, true);
    }
  }

  /// Adds up the lanes' sums, and then the ranks' in one message.
  void add_across(Ranks& ranks) {
    const auto each_sum = [&](const auto& work) {
      team_.each_task(sums_.size(), [&](std::size_t index, std::size_t /*lane*/) {
        const auto [id, offset] = sums_[index];
        work(id, reinterpret_cast<std::byte*>(message_.data()) + offset);
      });
    };
    message_.resize(sum_bytes_ / sizeof(float));
    each_sum([&](std::size_t id, std::byte* slot) {
      add_partial_sums({id, 0, instructions_[id].shape.rows});
      std::copy_n(shared_[id], bytes_of(id), slot);
    });
    row_lanes_ = 1;
    ranks.add(message_);
    each_sum([&](std::size_t id, const std::byte* slot) { std::copy_n(slot, bytes_of(id), shared_[id]); });
  }

  const std::vector<Instruction>& instructions_;
  Team& team_;
  ProgramOptions options_;
  std::vector<Stage> once_;
  std::vector<Stage> before_;
  std::vector<Stage> after_;
  std::vector<std::size_t> by_rows_;
  /// Each sum over the batch, and where it lies in `message_`, in bytes.
  std::vector<std::pair<std::size_t, std::size_t>> sums_;
  std::size_t sum_bytes_ = 0;
  std::vector<float> message_;
  double flops_per_row_ = 0;
  std::size_t most_row_lanes_ = 1;
  /// The most that any value has.
  std::size_t places_ = 1;
  std::size_t grain_ = 1;
  std::size_t tile_rows_ = 1;
  /// By instruction, in a program for one row.
  std::vector<std::size_t> bands_;
  PackedWeights packed_;

  std::vector<Lane> lanes_;
  std::vector<std::byte*> shared_;
  /// By instruction, for lanes 1 and up. Lane 0 sums into the value itself.
  std::vector<std::vector<std::byte*>> partial_sums_;
  std::vector<AlignedVector<std::byte>> storage_;

  bool started_ = false;
  graph::Launch launch_;
  std::size_t row_lanes_ = 1;
};

}  // namespace

std::unique_ptr<graph::Program> prepare(graph::Plan plan, Team& team, const ProgramOptions& options) {
  return std::make_unique<CpuProgram>(std::move(plan), team, options);
}

}  // namespace rectiflow::cpu
