#include "rectiflow/matrix.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/fail.hpp"

namespace rectiflow {
namespace {

/// IEEE 754 binary16.
struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    double magnitude = exponent == 0 ? 0x1p-24 * fraction : 0x1p-25 * (1024 + fraction) * (1U << exponent);
    if (exponent == 31) magnitude = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    return (bits >> 15) != 0 ? -magnitude : magnitude;
  }
};

template <class Stored, bool kSwap>
void convert(const std::byte* first, std::ptrdiff_t row_stride, std::ptrdiff_t col_stride, Rows<double> out) {
  for (std::size_t i = 0; i < out.rows(); ++i, first += row_stride) {
    const std::byte* cell = first;
    for (double& value : out.row(i)) {
      std::array<std::byte, sizeof(Stored)> bytes;
      std::memcpy(bytes.data(), cell, sizeof(Stored));
      if constexpr (kSwap) std::reverse(bytes.begin(), bytes.end());
      Stored stored;
      std::memcpy(&stored, bytes.data(), sizeof(Stored));
      value = static_cast<double>(stored);
      cell += col_stride;
    }
  }
}

using Converter = void (*)(const std::byte*, std::ptrdiff_t, std::ptrdiff_t, Rows<double>);

template <class... Candidates>
Converter converter_of_size(ElementType type) {
  const bool swap = type.big_endian != (std::endian::native == std::endian::big);
  Converter found = nullptr;
  ((found = sizeof(Candidates) != type.bytes ? found : (swap ? convert<Candidates, true> : convert<Candidates, false>)),
   ...);
  if (found == nullptr) fail("numbers of {} bytes cannot be read.\n  Convert them to float64.", type.bytes);
  return found;
}

Converter converter_for(ElementType type) {
  switch (type.kind) {
    case ElementType::Kind::signed_integer:
      return converter_of_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(type);
    case ElementType::Kind::unsigned_integer:
      return converter_of_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(type);
    default: return converter_of_size<Half, float, long double, double>(type);
  }
}

}  // namespace

MatrixView::MatrixView(const void* data, ElementType type, std::size_t rows, std::size_t cols,
                       std::ptrdiff_t row_stride, std::ptrdiff_t col_stride)
    : data_(static_cast<const std::byte*>(data)),
      type_(type),
      rows_(rows),
      cols_(cols),
      row_stride_(row_stride),
      col_stride_(col_stride) {}

MatrixView MatrixView::slice(std::size_t first, std::size_t count) const {
  if (first > rows_ || count > rows_ - first) {
    fail("rows {} to {} lie outside a matrix of {}.\n  Keep within its rows.", first, first + count, rows_);
  }
  return {data_ + static_cast<std::ptrdiff_t>(first) * row_stride_, type_, count, cols_, row_stride_, col_stride_};
}

void MatrixView::read(std::size_t first, Rows<double> out) const {
  if (out.cols() != cols_) {
    fail("a matrix of {} columns cannot be read into {}.\n  Give both one width.", cols_, out.cols());
  }
  // Rows that follow one another are read as one, since a short row costs more to start than to convert.
  const bool adjoining = row_stride_ == col_stride_ * static_cast<std::ptrdiff_t>(cols_);
  converter_for(type_)(slice(first, out.rows()).data_, row_stride_, col_stride_,
                       adjoining ? Rows(out.data(), 1, out.size()) : out);
}

Matrix MatrixView::to_matrix() const {
  Matrix result(rows_, cols_);
  read(0, result);
  return result;
}

}  // namespace rectiflow
