#include "backends/cpu/kernels.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/linear_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/tile-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {
namespace {

using cpu::Tile;
using cpu::Tiles;

constexpr std::size_t kMixBlock = 1024;

Tile float_tile(float* values) { return {reinterpret_cast<std::byte*>(values)}; }

float only_value(const Tile& tile) {
  float value = 0;
  with_types([&](auto* from) HWY_ATTR { value = hn::GetLane(broadcast(from)); }, tile);
  return value;
}

/// Elements `first` to `first + count` of `operand` at the shape of `out`, spelt out in `spare` if it is broadcast.
Tile block_of(const Tile& operand, const Tile& out, std::size_t first, std::size_t count, float* spare) {
  if (operand.size() == out.size()) return {operand.data + first * size_of(operand.type), 0, 0, operand.type};
  with_types(
      [&](auto* from) HWY_ATTR {
        const std::size_t cols = out.cols;
        const bool one_column = operand.cols == 1;
        std::size_t row = first / cols;
        // Whole vectors overrun a row's end; the next row, or the padding of `spare`, takes that.
        for (std::size_t done = 0, col = first % cols; done < count; done += cols - col, col = 0, ++row) {
          const std::size_t length = std::min(cols - col, count - done);
          if (one_column) {
            for (std::size_t i = 0; i < length; i += kLanes) store(Whole{}, broadcast(from + row), spare + done + i);
          } else {
            for_each_vector(length, [&](std::size_t i, auto run)
                                        HWY_ATTR { store(Whole{}, load(run, from + col + i), spare + done + i); });
          }
        }
      },
      operand);
  return float_tile(spare);
}

/// to = (so_far or offset) + weight * a [* b]
void add_term(float weight, const Tile& a, const Tile* b, const float* so_far, float offset, const Tile& to,
              std::size_t count) {
  const auto pass = [=](auto* out, auto*... factors) HWY_ATTR {
    for_each_vector(count, [=](std::size_t i, auto run) HWY_ATTR {
      const Real start = so_far != nullptr ? load(run, so_far + i) : real(offset);
      store(run, multiply_add(real(weight), (load(run, factors + i) * ...), start), out + i);
    });
  };
  b == nullptr ? with_types(pass, to, a) : with_types(pass, to, a, *b);
}

/// a [* row] [+ b] in one pass, where b is whole or a row: a residual sum, a gate or a modulation. Gives false, and
/// does nothing, for any other mix.
[[gnu::flatten]] bool mix_in_one_pass(const graph::Mix& op, Tiles in, const Tile& out) {
  const auto is_plain = [](graph::Mix::Term term) { return term.weight == 1; };
  if (op.offset != 0 || in.size() < 2 || in.size() > 3 || op.terms.size() > 2) return false;
  if (!std::all_of(op.terms.begin(), op.terms.end(), is_plain)) return false;
  const bool scaled_last = op.terms.size() == 2 && op.terms[1].has_factor;
  const Tile a = in[scaled_last ? 1 : 0];
  const Tile* row = in.size() > op.terms.size() ? &in[scaled_last ? 2 : 1] : nullptr;
  const Tile* b = op.terms.size() == 2 ? &in[scaled_last ? 0 : in.size() - 1] : nullptr;
  if (a.size() != out.size() || (b != nullptr && b->cols != out.cols)) return false;
  if (row != nullptr && (row->rows != 1 || row->cols != out.cols || row->type != Dtype::f32)) return false;

  const bool flat = row == nullptr && b->size() == out.size();
  if (!flat && out.cols < kLanes) return false;
  const std::size_t lines = flat ? 1 : out.rows;
  const std::size_t cols = out.size() / lines;
  const std::size_t b_stride = b != nullptr && b->rows > 1 ? cols : 0;
  const float* scales = row != nullptr ? row->floats() : nullptr;
  const auto pass = [=](auto* to, auto* x, auto*... addend) HWY_ATTR {
    for_each_strip_in_bands(lines, cols, [=](auto width, std::size_t j, auto run, RowRange band) HWY_ATTR {
      Real scale[width];
      for (std::size_t v = 0; v < width; ++v)
        scale[v] = scales != nullptr ? load(run, scales + j + v * kLanes) : real(1);
      for (std::size_t line = band.first; line < band.first + band.count; ++line) {
        for (std::size_t v = 0, i = j; v < width; ++v, i += kLanes) {
          const Real scaled = scale[v] * load(run, x + line * cols + i);
          store(run, (scaled + ... + load(run, addend + line * b_stride + i)), to + line * cols + i);
        }
      }
    });
  };
  b == nullptr ? with_types(pass, out, a) : with_types(pass, out, a, *b);
  return true;
}

void mix_kernel(const graph::Mix& op, Tiles in, const Tile& out) {
  if (mix_in_one_pass(op, in, out)) return;
  HWY_ALIGN float total[kMixBlock];
  HWY_ALIGN float spare[2][kMixBlock + kLanes];
  for (std::size_t first = 0; first < out.size(); first += kMixBlock) {
    const std::size_t count = std::min(kMixBlock, out.size() - first);
    const Tile result = block_of(out, out, first, count, nullptr);
    auto offset = static_cast<float>(op.offset);
    // Each term is applied one late, because only the last one writes to the result.
    struct {
      float weight;
      Tile operands[2];
      std::size_t count = 0;
    } pending;
    const float* so_far = nullptr;
    const auto apply_pending = [&](const Tile& to) HWY_ATTR {
      const Tile a = block_of(pending.operands[0], out, first, count, spare[0]);
      const Tile b = pending.count == 2 ? block_of(pending.operands[1], out, first, count, spare[1]) : Tile{};
      add_term(pending.weight, a, pending.count == 2 ? &b : nullptr, so_far, offset, to, count);
      so_far = total;
    };
    for (const bool numbers : {true, false}) {
      const Tile* operand = in.data();
      for (const graph::Mix::Term term : op.terms) {
        decltype(pending) next{static_cast<float>(term.weight), {}, 0};
        for (const Tile* end = operand + (term.has_factor ? 2 : 1); operand != end; ++operand) {
          if (operand->size() == 1) {
            next.weight *= only_value(*operand);
          } else {
            next.operands[next.count++] = *operand;
          }
        }
        if (numbers && next.count == 0) offset += next.weight;
        if (numbers || next.count == 0) continue;
        if (pending.count > 0) apply_pending(float_tile(total));
        pending = next;
      }
    }
    if (pending.count > 0) {
      apply_pending(result);
      continue;
    }
    with_types(
        [&](auto* to) HWY_ATTR {
          for_each_vector(count, [=](std::size_t i, auto run) HWY_ATTR { store(run, real(offset), to + i); });
        },
        result);
  }
}

void copy_columns_kernel(const Tile& from, std::size_t from_col, const Tile& to, std::size_t to_col,
                         std::size_t count) {
  with_types(
      [=](auto* source, auto* target) HWY_ATTR {
        for_each_strip_in_bands(to.rows, count, [=](auto width, std::size_t j, auto run, RowRange lines) HWY_ATTR {
          for (std::size_t row = lines.first; row < lines.first + lines.count; ++row) {
            for (std::size_t v = 0, i = j; v < width; ++v, i += kLanes) {
              store(run, load(run, source + row * from.cols + from_col + i), target + row * to.cols + to_col + i);
            }
          }
        });
      },
      from, to);
}

void sum_kernel(const graph::Sum& op, Tiles in, const Tile& out, bool accumulate) {
  const std::size_t rows = op.over_rows && op.over_cols ? 1 : in[0].rows;
  const std::size_t cols = in[0].size() / rows;
  float* const to = out.floats();
  const auto pass = [=](auto*... factors) HWY_ATTR {
    if (!op.over_cols) {
      return for_each_band(rows, cols, [=](RowRange band) HWY_ATTR {
        sum_columns<1>(
            band.count, cols,
            [=](Real* sum, std::size_t at, auto run)
                HWY_ATTR { *sum += (load(run, factors + band.first * cols + at) * ...); },
            [=](std::size_t /*k*/, Real sum, std::size_t j, auto run)
                HWY_ATTR { store(run, accumulate || band.first > 0 ? sum + load(run, to + j) : sum, to + j); });
      });
    }
    // Four running sums hide the latency of addition.
    const auto total = [=](auto run, std::size_t first, std::size_t count) HWY_ATTR {
      Real sums[4] = {real(0), real(0), real(0), real(0)};
      std::size_t i = 0;
      for (; i + 4 <= count; i += 4) {
        for (std::size_t k = 0; k < 4; ++k) sums[k] += (load(run, factors + first + (i + k) * kLanes) * ...);
      }
      for (; i < count; ++i) sums[0] += (load(run, factors + first + i * kLanes) * ...);
      return (sums[0] + sums[1]) + (sums[2] + sums[3]);
    };
    const std::size_t tail = cols % kLanes;
    for (std::size_t row = 0; row < rows; ++row) {
      const Real sum =
          total(Whole{}, row * cols, cols / kLanes) + total(Partial{tail}, (row + 1) * cols - tail, tail == 0 ? 0 : 1);
      to[row] = lane_sum(sum) + (accumulate ? to[row] : 0);
    }
  };
  in.size() == 1 ? with_types(pass, in[0]) : with_types(pass, in[0], in[1]);
}

bool has_bf16_kernel() {
#if HWY_TARGET == HWY_AVX3
  return __builtin_cpu_supports("avx512bf16") != 0;
#else
  return false;
#endif
}

}  // namespace
}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rectiflow {

HWY_EXPORT(mix_kernel);
HWY_EXPORT(copy_columns_kernel);
HWY_EXPORT(sum_kernel);
HWY_EXPORT(has_bf16_kernel);

void cpu::run_mix(const graph::Mix& op, Tiles in, const Tile& out) { HWY_DYNAMIC_DISPATCH(mix_kernel)(op, in, out); }

void cpu::copy_columns(const Tile& from, std::size_t from_col, const Tile& to, std::size_t to_col, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(copy_columns_kernel)(from, from_col, to, to_col, count);
}

void cpu::run_sum(const graph::Sum& op, Tiles in, const Tile& out, bool accumulate) {
  HWY_DYNAMIC_DISPATCH(sum_kernel)(op, in, out, accumulate);
}

bool cpu::has_bf16() { return HWY_DYNAMIC_DISPATCH(has_bf16_kernel)() && dnnl_has_bf16(); }

}  // namespace rectiflow
#endif
