#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <vector>

namespace rectiflow {

inline constexpr std::size_t kCacheLine = 64;

inline constexpr std::size_t kHugePage = std::size_t{1} << 21;

[[nodiscard]] constexpr std::align_val_t alignment_for(std::size_t bytes) {
  return std::align_val_t{bytes >= kHugePage ? kHugePage : kCacheLine};
}

/// A large block asks for huge pages, so that it has few faults and its addresses are quick to translate.
template <class T>
struct CacheLineAllocator {
  using value_type = T;

  CacheLineAllocator() = default;
  template <class U>
  CacheLineAllocator(CacheLineAllocator<U> /*other*/) {}

  T* allocate(std::size_t n) {
    const std::size_t bytes = n * sizeof(T);
    void* block = ::operator new(bytes, alignment_for(bytes));
    if (bytes >= kHugePage) madvise(block, bytes, MADV_HUGEPAGE);
    return static_cast<T*>(block);
  }
  void deallocate(T* block, std::size_t n) { ::operator delete(block, alignment_for(n * sizeof(T))); }
  bool operator==(const CacheLineAllocator&) const = default;
};

/// A vector that starts on a cache line, so that vector loads do not straddle two.
template <class T>
using AlignedVector = std::vector<T, CacheLineAllocator<T>>;

}  // namespace rectiflow
