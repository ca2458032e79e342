#pragma once

#include "backends/cuda/expression.hpp"

// From an op and the buffers that hold its inputs to commands: launch shapes, and what cuBLASLt and cuDNN are told.
namespace rectiflow::cuda {

struct Stored {
  Buffer buffer;
  Extent extent;
};
using StoredValues = std::vector<Stored>;

/// What a product does to its result on the way out: it multiplies by `scale` and adds `weight` times `addend`.
struct Epilogue {
  double scale = 1;
  double weight = 0;
  Buffer addend = {};
};

/// The bias has the result's type.
void launch(Sequence& sequence, const graph::Product& op, const StoredValues& in, const Buffer& out,
            const Epilogue& epilogue);
void launch(Sequence& sequence, const graph::Sum& op, const StoredValues& in, const Buffer& out);
void launch(Sequence& sequence, const graph::Patches& op, const StoredValues& in, const Stored& out);
void launch(Sequence& sequence, const graph::Normalize& op, const StoredValues& in, const Destination& out);
void launch(Sequence& sequence, const graph::Attention& op, const StoredValues& in, const Buffer& out);
void launch(Sequence& sequence, const graph::Softmax& op, const StoredValues& in, const Buffer& out);
/// Only the momentum rule has an `out`.
void launch(Sequence& sequence, const graph::Update& op, const StoredValues& in, const Buffer& out);

/// Without the bias. All three have one type, and weights and their gradient are transposed, as cuDNN has them.
void launch(Sequence& sequence, const graph::Convolution& op, const Stored& a, const Stored& b, const Stored& out);
void transpose(Sequence& sequence, const Stored& in, const Buffer& out);

}  // namespace rectiflow::cuda
