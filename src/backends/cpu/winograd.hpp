#pragma once

#include "simd/convolution.hpp"

// Convolutions in f32 by Winograd's F(4x4, 3x3), with a quarter of the multiplications (Lavin and Gray, arXiv
// 1509.09308). Each function runs on the calling thread.
namespace rectiflow::cpu {

[[nodiscard]] std::size_t winograd_weight_bytes(const ConvolutionSpec& spec);
/// Packed weights take four times the memory, and serve any number and size of images.
void pack_for_winograd(const ConvolutionSpec& spec, const float* weights, float* packed);
/// As `DnnlConvolution`: weights come packed, and their gradient is in the plain layout.
void run_winograd(const ConvolutionSpec& spec, const float* a, const float* b, float* result, const float* bias);

}  // namespace rectiflow::cpu
