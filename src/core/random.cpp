#include "core/random.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

namespace rectiflow {

RandomStream::RandomStream(std::uint64_t seed, std::string_view purpose) : key_(seed) {
  for (const char letter : purpose) key_ = bits(static_cast<unsigned char>(letter));
}

double RandomStream::normal(std::uint64_t i) const {
  // Box-Muller on 24 bits of each word, which f32 holds exactly.
  const std::uint64_t words = bits(i);
  const double radius = std::sqrt(-2 * std::log(((low(words) >> 8) + 1) * 0x1p-24));
  return radius * std::sin(2 * std::numbers::pi * static_cast<double>(words >> 40) * 0x1p-24);
}

std::vector<std::size_t> RandomStream::permutation(std::size_t n) const {
  std::vector<std::size_t> order(n);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t i = 0; i + 1 < n; ++i) std::swap(order[i], order[i + below(i, n - i)]);
  return order;
}

}  // namespace rectiflow
