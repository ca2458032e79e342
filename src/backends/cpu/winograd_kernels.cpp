#include "backends/cpu/winograd.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/winograd_kernels.cpp"
#include <hwy/foreach_target.h>

#include "backends/cpu/panel-inl.hpp"
#include "backends/cpu/winograd_transforms-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace rectiflow::HWY_NAMESPACE {
namespace {

using Gives = ConvolutionGives;

constexpr std::size_t kTaps = graph::Convolution::kTaps;
constexpr std::size_t kPoints = kWindow * kWindow;

/// One matrix for each point of a transformed window.
struct Spectrum {
  float* data = nullptr;
  std::size_t stride;
  /// A spare cache line keeps the matrices in different sets of the cache.
  std::size_t step;

  Spectrum(std::size_t lines, std::size_t cols)
      : stride(round_up(cols, kLanes)), step(round_up(lines * stride, 32) + 16) {}

  [[nodiscard]] std::size_t size() const { return kPoints * step; }
  [[nodiscard]] Panel operator[](std::size_t point) const { return {data + point * step, stride}; }
};

/// The thread's scratch memory, shared out.
void give_room(std::initializer_list<Spectrum*> spectra) {
  thread_local AlignedVector<float> scratch;
  std::size_t size = 0;
  for (const Spectrum* spectrum : spectra) size += spectrum->size();
  scratch.resize(std::max(scratch.size(), size));
  float* next = scratch.data();
  for (Spectrum* spectrum : spectra) spectrum->data = std::exchange(next, next + spectrum->size());
}

/// Images, cut into squares of `kSquare` pixels a side.
class Squares {
 public:
  explicit Squares(const ConvolutionSpec& spec)
      : spec_(spec), across_(divide_up(spec.width, kSquare)), per_image_(across_ * divide_up(spec.height, kSquare)) {}

  [[nodiscard]] std::size_t size() const { return spec_.images * per_image_; }

  /// Transforms the squares of a range into the lines of `to`.
  template <class Transform>
  [[gnu::flatten]] void read(const float* images, std::size_t channels, RowRange range, const Spectrum& to) const {
    thread_local std::vector<float> zeros;
    zeros.resize(std::max(zeros.size(), channels));
    const float* pixels[Transform::kFrom * Transform::kFrom];
    for (std::size_t i = 0; i < range.count; ++i) {
      locate<Transform::kFrom, const float>(images, channels, range.first + i, zeros.data(), pixels);
      for_each_vector(channels, [&, line = to[0].from(i).data, step = to.step](std::size_t c, auto run) HWY_ATTR {
        transform<Transform>([&](std::size_t k) HWY_ATTR { return run.load(pixels[k] + c); },
                             [&](std::size_t k, Real value) HWY_ATTR { Whole{}.store(value, line + k * step + c); });
      });
    }
  }

  [[gnu::flatten]] void write(const Spectrum& from, const float* bias, std::size_t channels, RowRange range,
                              float* images) const {
    thread_local std::vector<float> ignored;
    ignored.resize(std::max(ignored.size(), channels));
    float* pixels[kSquare * kSquare];
    for (std::size_t i = 0; i < range.count; ++i) {
      locate<kSquare>(images, channels, range.first + i, ignored.data(), pixels);
      for_each_vector(channels, [&, line = from[0].from(i).data, step = from.step](std::size_t c, auto run) HWY_ATTR {
        const Real offset = bias != nullptr ? run.load(bias + c) : real(0);
        transform<ToSquare>([&](std::size_t k) HWY_ATTR { return Whole{}.load(line + k * step + c); },
                            [&](std::size_t k, Real value) HWY_ATTR { run.store(value + offset, pixels[k] + c); });
      });
    }
  }

 private:
  /// The pixels of a square, or of the window around it. Those past the edge are `outside`.
  template <std::size_t kSide, class Number>
  void locate(Number* images, std::size_t channels, std::size_t square, Number* outside, Number** pixels) const {
    constexpr std::size_t kBorder = (kSide - kSquare) / 2;
    const std::size_t above = spec_.line_above ? kBorder : 0;
    const std::size_t height = above + spec_.height + (spec_.line_below ? kBorder : 0);
    // Places before the first wrap round, and so lie past the last.
    const std::size_t top = square % per_image_ / across_ * kSquare + above - kBorder;
    const std::size_t left = square % across_ * kSquare - kBorder;
    Number* const image = images + square / per_image_ * height * spec_.width * channels;
    for (std::size_t y = top; y != top + kSide; ++y) {
      for (std::size_t x = left; x != left + kSide; ++x) {
        *pixels++ = y < height && x < spec_.width ? image + (y * spec_.width + x) * channels : outside;
      }
    }
  }

  const ConvolutionSpec& spec_;
  std::size_t across_;
  std::size_t per_image_;
};

/// The input's gradient is a convolution too, from the outputs to the inputs. Packed weights are in strips.
struct Channels {
  std::size_t from, to;

  explicit Channels(const ConvolutionSpec& spec) : from(spec.inputs), to(spec.outputs) {
    if (spec.gives == Gives::input_gradient) std::swap(from, to);
  }
  [[nodiscard]] std::size_t strip_at(std::size_t point, std::size_t channel) const {
    return (point * round_up(to, kStrip) + channel) * from + point * kStrip;
  }
};

std::size_t weight_bytes_kernel(const ConvolutionSpec& spec) {
  return sizeof(float) * Channels(spec).strip_at(kPoints, 0);
}

[[gnu::flatten]] void pack_kernel(const ConvolutionSpec& spec, const float* weights, float* packed) {
  const Channels channels(spec);
  if (spec.gives == Gives::input_gradient) {
    thread_local std::vector<float> turned;
    turned.resize(std::max(turned.size(), kTaps * spec.inputs * spec.outputs));
    for (std::size_t tap = 0; tap < kTaps; ++tap) {
      const float* mirrored = weights + (kTaps - 1 - tap) * spec.inputs * spec.outputs;
      for (std::size_t i = 0; i < spec.inputs; ++i) {
        for (std::size_t j = 0; j < spec.outputs; ++j) {
          turned[(tap * spec.outputs + j) * spec.inputs + i] = mirrored[i * spec.outputs + j];
        }
      }
    }
    weights = turned.data();
  }
  for (std::size_t j = 0; j < channels.to; j += kStrip) {
    for (std::size_t i = 0; i < channels.from; ++i) {
      for_each_vector(std::min(kStrip, channels.to - j), [&](std::size_t c, auto run) HWY_ATTR {
        transform<FromWeights>(
            [&](std::size_t tap)
                HWY_ATTR { return run.load(weights + (tap * channels.from + i) * channels.to + j + c); },
            [&](std::size_t k, Real value)
                HWY_ATTR { Whole{}.store(value, packed + channels.strip_at(k, j) + i * kStrip + c); });
      });
    }
  }
}

void convolve(const ConvolutionSpec& spec, const float* images, const float* weights, float* result,
              const float* bias) {
  // Enough to pay for reading the weights, and few enough to stay in the cache.
  constexpr std::size_t kSquaresAtOnce = 48;
  const Squares squares(spec);
  const Channels channels(spec);
  Spectrum windows(kSquaresAtOnce, channels.from);
  Spectrum products(kSquaresAtOnce, channels.to);
  give_room({&windows, &products});
  for_each_part(squares.size(), kSquaresAtOnce, 6, [&](RowRange range) HWY_ATTR {
    squares.read<FromWindow>(images, channels.from, range, windows);
    for (std::size_t point = 0; point < kPoints; ++point) {
      for (std::size_t j = 0; j < channels.to; j += kStrip) {
        multiply(Dtype::f32, windows[point], {const_cast<float*>(weights) + channels.strip_at(point, j), kStrip},
                 {products[point].data + j, products.stride},
                 {range.count, std::min(kStrip, channels.to - j), channels.from});
      }
    }
    squares.write(products, bias, channels.to, range, result);
  });
}

[[gnu::flatten]] void write_weights(const ConvolutionSpec& spec, const Spectrum& from, float* weights) {
  for (std::size_t i = 0; i < spec.inputs; ++i) {
    for_each_vector(spec.outputs, [&, line = from[0].from(i).data, step = from.step](std::size_t c, auto run) HWY_ATTR {
      transform<ToWeights>([&](std::size_t k) HWY_ATTR { return Whole{}.load(line + k * step + c); },
                           [&](std::size_t tap, Real value) HWY_ATTR {
                             float* to = weights + (tap * spec.inputs + i) * spec.outputs + c;
                             run.store(spec.accumulate ? value + run.load(to) : value, to);
                           });
    });
  }
}

void find_weight_gradient(const ConvolutionSpec& spec, const float* images, const float* cotangent, float* result) {
  constexpr std::size_t kSquaresAtOnce = 96;
  const Squares squares(spec);
  Spectrum windows(kSquaresAtOnce, spec.inputs);
  Spectrum pulled(kSquaresAtOnce, spec.outputs);
  Spectrum sums(spec.inputs, spec.outputs);
  give_room({&windows, &pulled, &sums});
  for_each_part(squares.size(), kSquaresAtOnce, 1, [&](RowRange range) HWY_ATTR {
    squares.read<FromWindow>(images, spec.inputs, range, windows);
    squares.read<FromSquare>(cotangent, spec.outputs, range, pulled);
    for (std::size_t point = 0; point < kPoints; ++point) {
      multiply(Dtype::f32, windows[point].transposed(), pulled[point], sums[point],
               {spec.inputs, spec.outputs, range.count}, range.first > 0);
    }
  });
  write_weights(spec, sums, result);
}

void winograd_kernel(const ConvolutionSpec& spec, const float* a, const float* b, float* result, const float* bias) {
  spec.gives == Gives::weight_gradient ? find_weight_gradient(spec, a, b, result) : convolve(spec, a, b, result, bias);
}

}  // namespace
}  // namespace rectiflow::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rectiflow {

HWY_EXPORT(weight_bytes_kernel);
HWY_EXPORT(pack_kernel);
HWY_EXPORT(winograd_kernel);

std::size_t cpu::winograd_weight_bytes(const ConvolutionSpec& spec) {
  return HWY_DYNAMIC_DISPATCH(weight_bytes_kernel)(spec);
}

void cpu::pack_for_winograd(const ConvolutionSpec& spec, const float* weights, float* packed) {
  HWY_DYNAMIC_DISPATCH(pack_kernel)(spec, weights, packed);
}

void cpu::run_winograd(const ConvolutionSpec& spec, const float* a, const float* b, float* result, const float* bias) {
  HWY_DYNAMIC_DISPATCH(winograd_kernel)(spec, a, b, result, bias);
}

}  // namespace rectiflow
#endif
