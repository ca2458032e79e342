#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "core/aligned.hpp"

namespace rectiflow {

/// Steps down a convex function of which only gradients are known, by limited-memory BFGS.
class QuasiNewton {
 public:
  /// Forgets every earlier step. Allocates only to grow.
  void restart(std::size_t size);
  /// The next move, from the gradient where the last one ended. The first is `-scales * gradient`, which must be safe
  /// to take, and none goes further along any axis than that would, or than `kReach`.
  [[nodiscard]] std::span<const float> next_move(std::span<const float> gradient, std::span<const float> scales);

 private:
  static constexpr std::size_t kMemory = 4;
  static constexpr float kReach = 8;

  /// A step, the change in the gradient over it, and their dot product.
  struct Secant {
    AlignedVector<float> step;
    AlignedVector<float> change;
    float curvature = 0;
  };
  void remember(std::span<const float> gradient, std::span<const float> scales, float curvature);

  /// The newest first.
  std::array<Secant, kMemory> secants_;
  std::size_t known_ = 0;
  /// What the latest secant says that `scales` fall short by.
  float stretch_ = 1;
  /// The gradient at the last point that was accepted, and the way from there to here.
  AlignedVector<float> gradient_;
  AlignedVector<float> step_;
  AlignedVector<float> move_;
};

}  // namespace rectiflow
