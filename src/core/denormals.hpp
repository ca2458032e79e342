#pragma once

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace rectiflow {

/// Treats denormal numbers as zero on this thread while it lives. On x86 each can cost a hundred cycles, and decaying
/// optimiser state is full of them.
class FlushDenormals {
#ifdef __SSE__
 public:
  FlushDenormals() { _mm_setcsr(previous_ | kFlushToZero | kDenormalsAreZero); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(previous_); }

 private:
  static constexpr unsigned kFlushToZero = 1U << 15;
  static constexpr unsigned kDenormalsAreZero = 1U << 6;
  unsigned previous_ = _mm_getcsr();
#endif
};

}  // namespace rectiflow
