#pragma once

#include <optional>

#include "rectiflow/coupling.hpp"
#include "rectiflow/exact_field.hpp"
#include "rectiflow/flow.hpp"

// The calls that work on data files and need no model.
namespace rectiflow {

enum class FieldQuantity { velocity, log_density, score, weights };

struct FieldOptions {
  std::optional<double> t = {};
  FieldQuantity what = FieldQuantity::velocity;
  /// For weights: the row numbers of this many of the largest, counted from 0, and then those weights.
  std::optional<std::size_t> top = {};
  PathOptions path = {};
  FieldPrecision precision = FieldPrecision::f32;
  std::optional<std::size_t> threads = {};
  Device device = Device::cpu;
};

/// Streams the exact marginal field of `data` at each row of `points`, on the numbers as they are.
/// `inputs.source` lists the other end of each pair; without it the source is N(0, I).
void field(const Data& data, const Data& points, const FieldOptions& options, const Inputs& inputs,
           const RowSink& sink);

enum class Transport { ot, sinkhorn };

struct CoupleOptions {
  Transport coupling = Transport::ot;
  std::optional<double> epsilon = {};
  std::optional<double> tolerance = {};
  std::uint64_t seed = 0;
  std::optional<std::size_t> threads = {};
};

struct Couples {
  /// For each row of the source, its row in the target, counted from 0.
  std::vector<std::size_t> partners;
  /// The mean squared distance between partners.
  double cost = 0;
  std::optional<SinkhornReport> sinkhorn;
};

[[nodiscard]] Couples couple(const Data& source, const Data& target, const CoupleOptions& options = {},
                             const Monitor& monitor = {});

/// How a file was read, and the range of each column; for a table, its type too.
[[nodiscard]] std::vector<Fact> describe(const Data& data, const TypeOptions& options = {});

[[nodiscard]] std::span<const Option<FieldOptions>> field_options();
[[nodiscard]] std::span<const Option<CoupleOptions>> couple_options();

}  // namespace rectiflow
