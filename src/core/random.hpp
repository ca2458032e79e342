#pragma once

#include <Random123/threefry.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace rectiflow {

/// Counter-based random numbers: draw `i` depends on the key and `i` alone, so there is no state to share or save.
class RandomStream {
 public:
  /// Streams with different purposes, such as "weights" and "noise", are independent.
  RandomStream(std::uint64_t seed, std::string_view purpose);
  explicit RandomStream(std::uint64_t key) : key_(key) {}

  /// An independent stream for each `index`, such as a step number.
  [[nodiscard]] RandomStream fork(std::uint64_t index) const { return RandomStream(RandomStream(~key_).bits(index)); }
  [[nodiscard]] std::uint64_t key() const { return key_; }

  [[nodiscard, gnu::always_inline]] std::uint64_t bits(std::uint64_t i) const {
    const threefry2x32_ctr_t words = threefry2x32_R(20, {{low(i), low(i >> 32)}}, {{low(key_), low(key_ >> 32)}});
    return std::uint64_t{words.v[1]} << 32 | words.v[0];
  }
  /// Uniform on (0, 1), ends excluded.
  [[nodiscard]] double uniform(std::uint64_t i) const { return (static_cast<double>(bits(i) >> 12) + 0.5) * 0x1p-52; }
  /// Standard normal. The vector kernel `fill_normal` gives the same numbers to f32 rounding.
  [[nodiscard]] double normal(std::uint64_t i) const;
  /// Uniform on 0 to n - 1.
  [[nodiscard]] std::size_t below(std::uint64_t i, std::size_t n) const { return scale_below(bits(i), n); }
  /// 0 to n - 1 in random order.
  [[nodiscard]] std::vector<std::size_t> permutation(std::size_t n) const;

  [[nodiscard]] static std::size_t scale_below(std::uint64_t bits, std::size_t n) {
    return static_cast<std::size_t>(static_cast<__uint128_t>(bits) * n >> 64);
  }

 private:
  static constexpr std::uint32_t low(std::uint64_t word) { return static_cast<std::uint32_t>(word); }

  std::uint64_t key_;
};

}  // namespace rectiflow
