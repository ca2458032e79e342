#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>

#include "core/aligned.hpp"
#include "core/blocks.hpp"
#include "rectiflow/matrix.hpp"

namespace rectiflow {

/// Room for a matrix that is written before it is read. It is left untouched, so that the threads that fill it share
/// the page faults, and a large one asks for huge pages, so that there are few.
template <class T>
class MatrixBuffer {
 public:
  /// The contents are unspecified. Allocates only to grow.
  Rows<T> reshape(std::size_t rows, std::size_t cols) {
    constexpr std::size_t kHugePage = std::size_t{1} << 21;
    if (const std::size_t bytes = rows * cols * sizeof(T); bytes > capacity_) {
      const std::size_t alignment = bytes >= kHugePage ? kHugePage : kCacheLine;
      capacity_ = 0;
      block_.reset();
      block_.reset(static_cast<T*>(std::aligned_alloc(alignment, round_up(bytes, alignment))));
      if (!block_) throw std::bad_alloc();
      capacity_ = round_up(bytes, alignment);
      if (alignment == kHugePage) madvise(block_.get(), capacity_, MADV_HUGEPAGE);
    }
    return {block_.get(), rows, cols};
  }

 private:
  struct Free {
    void operator()(T* block) const { std::free(block); }
  };

  std::unique_ptr<T, Free> block_;
  std::size_t capacity_ = 0;
};

}  // namespace rectiflow
