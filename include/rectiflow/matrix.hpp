#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include "rectiflow/error.hpp"

namespace rectiflow {

/// Contiguous row-major numbers that someone else owns.
template <class T>
class Rows {
 public:
  Rows() = default;
  Rows(T* data, std::size_t rows, std::size_t cols) : data_(data), rows_(rows), cols_(cols) {}
  template <class U>
  requires std::same_as<const U, T> Rows(Rows<U> other) : Rows(other.data(), other.rows(), other.cols()) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t cols() const { return cols_; }
  [[nodiscard]] std::size_t size() const { return rows_ * cols_; }
  [[nodiscard]] std::span<T> flat() const { return {data_, size()}; }
  [[nodiscard]] std::span<T> row(std::size_t i) const { return {data_ + i * cols_, cols_}; }
  [[nodiscard]] Rows slice(std::size_t first, std::size_t count) const { return {data_ + first * cols_, count, cols_}; }
  T& operator()(std::size_t i, std::size_t j) const { return data_[i * cols_ + j]; }

 private:
  T* data_ = nullptr;
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
};

/// Contiguous row-major numbers, owned.
template <class T>
class Dense {
 public:
  Dense() = default;
  Dense(std::size_t rows, std::size_t cols, T fill = {}) : values_(rows * cols, fill), rows_(rows), cols_(cols) {}
  Dense(std::size_t rows, std::size_t cols, std::vector<T> values)
      : values_(std::move(values)), rows_(rows), cols_(cols) {
    if (values_.size() != rows * cols) throw InputError("a matrix needs rows times columns values.");
  }
  Dense(std::initializer_list<std::initializer_list<T>> rows) : rows_(rows.size()) {
    for (const auto& row : rows) {
      if (!values_.empty() && row.size() != cols_) throw InputError("the rows of a matrix must have one length.");
      cols_ = row.size();
      values_.insert(values_.end(), row.begin(), row.end());
    }
  }
  template <class U>
  explicit Dense(Rows<U> other)
      : values_(other.data(), other.data() + other.size()), rows_(other.rows()), cols_(other.cols()) {}

  [[nodiscard]] Rows<T> view() { return {values_.data(), rows_, cols_}; }
  [[nodiscard]] Rows<const T> view() const { return {values_.data(), rows_, cols_}; }
  operator Rows<T>() { return view(); }
  operator Rows<const T>() const { return view(); }

  [[nodiscard]] T* data() { return values_.data(); }
  [[nodiscard]] const T* data() const { return values_.data(); }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t cols() const { return cols_; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] std::span<T> flat() { return values_; }
  [[nodiscard]] std::span<const T> flat() const { return values_; }
  [[nodiscard]] std::span<T> row(std::size_t i) { return view().row(i); }
  [[nodiscard]] std::span<const T> row(std::size_t i) const { return view().row(i); }
  [[nodiscard]] Rows<T> slice(std::size_t first, std::size_t count) { return view().slice(first, count); }
  [[nodiscard]] Rows<const T> slice(std::size_t first, std::size_t count) const { return view().slice(first, count); }
  T& operator()(std::size_t i, std::size_t j) { return values_[i * cols_ + j]; }
  const T& operator()(std::size_t i, std::size_t j) const { return values_[i * cols_ + j]; }
  bool operator==(const Dense&) const = default;

 private:
  std::vector<T> values_;
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
};

using Matrix = Dense<double>;

/// How one stored number is laid out.
struct ElementType {
  enum class Kind : std::uint8_t { floating, signed_integer, unsigned_integer };
  Kind kind = Kind::floating;
  /// 1, 2, 4 or 8; a floating type of 16 is the platform's `long double`.
  std::uint8_t bytes = 8;
  bool big_endian = false;
};

/// A read-only matrix of any real type and any strides, such as a mapped file or a caller's array.
class MatrixView {
 public:
  MatrixView() = default;
  /// Strides are in bytes.
  MatrixView(const void* data, ElementType type, std::size_t rows, std::size_t cols, std::ptrdiff_t row_stride,
             std::ptrdiff_t col_stride);
  template <std::floating_point T>
  MatrixView(Rows<T> rows)
      : MatrixView(rows.data(), {.bytes = sizeof(T)}, rows.rows(), rows.cols(),
                   static_cast<std::ptrdiff_t>(rows.cols() * sizeof(T)), sizeof(T)) {}
  template <std::floating_point T>
  MatrixView(const Dense<T>& matrix) : MatrixView(matrix.view()) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t cols() const { return cols_; }
  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] MatrixView slice(std::size_t first, std::size_t count) const;
  /// Converts rows `first` to `first + out.rows()` into `out`.
  void read(std::size_t first, Rows<double> out) const;
  [[nodiscard]] Matrix to_matrix() const;

 private:
  const std::byte* data_ = nullptr;
  ElementType type_;
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
  std::ptrdiff_t row_stride_ = 0;
  std::ptrdiff_t col_stride_ = 0;
};

}  // namespace rectiflow
