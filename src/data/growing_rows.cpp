#include "data/growing_rows.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "core/blocks.hpp"

namespace rectiflow {

GrowingRows::~GrowingRows() {
  if (values_ != nullptr) ::munmap(values_, mapped_bytes_);
}

bool GrowingRows::append(std::span<const double> values) {
  constexpr std::size_t kHugePageBytes = 1 << 21;
  const std::size_t needed = rows_ * cols_ * sizeof(double) + values.size_bytes();
  if (needed > mapped_bytes_) {
    const std::size_t bytes = round_up(needed + needed / 2, kHugePageBytes);
    void* grown = values_ == nullptr
                      ? ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                      : ::mremap(values_, mapped_bytes_, bytes, MREMAP_MAYMOVE);
    if (grown == MAP_FAILED) return false;
    // Faulting in small pages would take a good part of the time to read a file.
    ::madvise(grown, bytes, MADV_HUGEPAGE);
    values_ = static_cast<double*>(grown);
    mapped_bytes_ = bytes;
  }
  std::copy(values.begin(), values.end(), values_ + rows_ * cols_);
  rows_ += values.size() / cols_;
  return true;
}

}  // namespace rectiflow
