#include "backends/cpu/kernels.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/product_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/panel-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {
namespace {

using cpu::Tile;
using cpu::Tiles;

// A strip of b stays in the first cache while a block of a passes by it from the second.
constexpr std::size_t kMostInner = 256;
constexpr std::size_t kBlockNumbers = 64 << 10;
/// Strips are copied out of b this many at a time, so that each of its lines is read in long runs.
constexpr std::size_t kStrips = 4;
/// A transposed a is regrouped in bands of this many lines.
constexpr std::size_t kBand = 24;

/// Part of a matrix, as panels of `kWidth` columns that follow each other.
template <std::size_t kWidth>
struct Regrouped {
  float* data;
  std::size_t lines;

  /// A gap keeps the panels in different sets of the cache.
  static constexpr std::size_t size(std::size_t lines, std::size_t cols) {
    return (lines + 1) * round_up(cols, kWidth);
  }
  /// The panel that starts at a column.
  [[nodiscard]] Panel at(std::size_t col) const { return {data + size(lines, col), kWidth}; }

  [[gnu::flatten]] void fill(Panel from, std::size_t cols) const {
    const std::size_t step = size(lines, kWidth);
    for (std::size_t i = 0, end = lines; i < end; ++i) {
      const float* line = from.from(i).data;
      float* to = data + i * kWidth;
      std::size_t left = cols;
      for (; left >= kWidth; left -= kWidth, line += kWidth, to += step) {
        for (std::size_t j = 0; j < kWidth; j += kLanes) Whole{}.store(Whole{}.load(line + j), to + j);
      }
      for_each_vector(left, [&](std::size_t j, auto run) HWY_ATTR { Whole{}.store(run.load(line + j), to + j); });
    }
  }

  /// `from` has a line for each of the `cols`.
  [[gnu::flatten]] void fill_transposed(Panel from, std::size_t cols) const {
    for (std::size_t j = 0; j < cols; j += kLanes) {
      const Panel to{at(j / kWidth * kWidth).data + j % kWidth, kWidth};
      for_each_vector(lines, [&](std::size_t i, auto run) HWY_ATTR {
        Real square[kLanes];
        for (std::size_t k = 0; k < kLanes; ++k) square[k] = run.load(from.from(std::min(j + k, cols - 1)).data + i);
        transpose(square);
        for (std::size_t k = 0; k < kLanes; ++k) {
          if (std::is_same_v<decltype(run), Whole> || i + k < lines) Whole{}.store(square[k], to.from(i + k).data);
        }
      });
    }
  }
};

Panel corner_of(const Tile& tile, std::size_t line, std::size_t col) {
  return {tile.from(line).floats() + col, tile.cols};
}

/// One strip, or the part of one that `sizes.cols` covers.
template <std::size_t kWidth = kStripVectors>
void multiply_ragged(Panel a, Panel b, Panel start, Panel c, Sizes sizes) {
  const std::size_t before_last = (kWidth - 1) * kLanes;
  if constexpr (kWidth > 1) {
    if (sizes.cols <= before_last) return multiply_ragged<kWidth - 1>(a, b, start, c, sizes);
  }
  if (sizes.cols % kLanes == 0) return multiply_strip<kWidth>(a, b, start, c, sizes, Whole{}, AddProduct{});
  multiply_strip<kWidth>(a, b, start, c, sizes, Partial{sizes.cols - before_last}, AddProduct{});
}

std::size_t packed_bytes_kernel(std::size_t inner, std::size_t cols) {
  return sizeof(float) * Regrouped<kStrip>::size(inner, cols);
}

void pack_kernel(const Tile& b, bool transposed, float* packed) {
  transposed ? Regrouped<kStrip>{packed, b.cols}.fill_transposed(corner_of(b, 0, 0), b.rows)
             : Regrouped<kStrip>{packed, b.rows}.fill(corner_of(b, 0, 0), b.cols);
}

void product_kernel(const graph::Product& op, Tiles in, float* packed, const Tile& out, bool accumulate) {
  const Regrouped<kStrip> whole{packed, op.transpose_a ? in[0].rows : in[0].cols};
  for_each_part(whole.lines, kMostInner, kLanes, [&](RowRange inner) HWY_ATTR {
    for_each_part(out.rows, kBlockNumbers / inner.count, kBand, [&](RowRange lines) HWY_ATTR {
      const std::size_t strip_numbers = round_up(Regrouped<kStrip>::size(inner.count, kStrips * kStrip), kStrip);
      thread_local AlignedVector<float> scratch;
      scratch.resize(std::max(scratch.size(), strip_numbers + Regrouped<kBand>::size(inner.count, lines.count)));
      const Regrouped<kStrip> strips{scratch.data(), inner.count};
      const Regrouped<kBand> bands{scratch.data() + strip_numbers, inner.count};
      if (op.transpose_a) bands.fill(corner_of(in[0], inner.first, lines.first), lines.count);

      const std::size_t band = op.transpose_a ? kBand : lines.count;
      for (std::size_t j = 0; j < out.cols; j += kStrip) {
        const std::size_t offset = j % (kStrips * kStrip);
        if (const std::size_t cols = std::min(kStrips * kStrip, out.cols - j); offset == 0 && packed == nullptr) {
          op.transpose_b ? strips.fill_transposed(corner_of(in[1], j, inner.first), cols)
                         : strips.fill(corner_of(in[1], inner.first, j), cols);
        }
        const Panel b = packed != nullptr ? whole.at(j).from(inner.first) : strips.at(offset);
        for (std::size_t i = 0; i < lines.count; i += band) {
          const Panel a = op.transpose_a ? bands.at(i).transposed() : corner_of(in[0], lines.first, inner.first);
          const Panel c = corner_of(out, lines.first + i, j);
          const Panel bias{in.size() == 3 ? in[2].floats() + j : nullptr};
          multiply_ragged(a, b, accumulate || inner.first > 0 ? c : bias, c,
                          {std::min(band, lines.count - i), std::min(kStrip, out.cols - j), inner.count});
        }
      }
    });
  });
}

bool outruns_dnnl_kernel() { return HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_NEON; }

}  // namespace
}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rectiflow {

HWY_EXPORT(packed_bytes_kernel);
HWY_EXPORT(pack_kernel);
HWY_EXPORT(product_kernel);
HWY_EXPORT(outruns_dnnl_kernel);

std::size_t cpu::packed_product_bytes(std::size_t inner, std::size_t cols) {
  return HWY_DYNAMIC_DISPATCH(packed_bytes_kernel)(inner, cols);
}

void cpu::pack_for_product(const Tile& b, bool transposed, float* packed) {
  HWY_DYNAMIC_DISPATCH(pack_kernel)(b, transposed, packed);
}

void cpu::run_product(const graph::Product& op, Tiles in, float* packed, const Tile& out, bool accumulate) {
  HWY_DYNAMIC_DISPATCH(product_kernel)(op, in, packed, out, accumulate);
}

bool cpu::outruns_dnnl() { return HWY_DYNAMIC_DISPATCH(outruns_dnnl_kernel)(); }

}  // namespace rectiflow
#endif
