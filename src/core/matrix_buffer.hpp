#pragma once

#include <cstddef>
#include <memory>

#include "core/aligned.hpp"
#include "rectiflow/matrix.hpp"

namespace rectiflow {

/// Room for a matrix that is written before it is read. It is left untouched, so that the threads that fill it share
/// the page faults.
template <class T>
class MatrixBuffer {
 public:
  /// The contents are unspecified. Allocates only to grow.
  Rows<T> reshape(std::size_t rows, std::size_t cols) {
    if (const std::size_t count = rows * cols; !block_ || count > block_.get_deleter().count) {
      block_.reset();
      block_ = {CacheLineAllocator<T>().allocate(count), Free{count}};
    }
    return {block_.get(), rows, cols};
  }

 private:
  struct Free {
    std::size_t count;
    void operator()(T* block) const { CacheLineAllocator<T>().deallocate(block, count); }
  };

  std::unique_ptr<T, Free> block_;
};

}  // namespace rectiflow
