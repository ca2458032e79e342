#pragma once

#include <cstddef>

#include "simd/product.hpp"

namespace rectiflow::cpu {

/// Contiguous rows of one value, as a kernel sees them.
struct Tile {
  std::byte* data = nullptr;
  std::size_t rows = 0;
  std::size_t cols = 0;
  Dtype type = Dtype::f32;

  [[nodiscard]] std::size_t size() const { return rows * cols; }
  [[nodiscard]] float* floats() const { return reinterpret_cast<float*>(data); }
};

}  // namespace rectiflow::cpu
