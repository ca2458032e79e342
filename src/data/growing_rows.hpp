#pragma once

#include <cstddef>
#include <span>

#include "rectiflow/matrix.hpp"

namespace rectiflow {

/// A matrix whose height is not known in advance. Unlike a vector, it grows by remapping its pages, so the numbers
/// are never held twice.
class GrowingRows {
 public:
  explicit GrowingRows(std::size_t cols) : cols_(cols) {}
  GrowingRows(const GrowingRows&) = delete;
  GrowingRows& operator=(const GrowingRows&) = delete;
  ~GrowingRows();

  /// Takes one or more whole rows. False when memory runs out.
  [[nodiscard]] bool append(std::span<const double> values);
  [[nodiscard]] Rows<const double> view() const { return {values_, rows_, cols_}; }

 private:
  double* values_ = nullptr;
  std::size_t mapped_bytes_ = 0;
  std::size_t rows_ = 0;
  std::size_t cols_;
};

}  // namespace rectiflow
