#pragma once

#include "model/populations.hpp"

namespace rectiflow {

inline constexpr std::size_t kLeastTableRows = 10;

/// Gives `model` the table's schema, and the rows in the form that training draws from.
[[nodiscard]] Populations encode_table(Model& model, const Data& data, const Monitor& monitor);

}  // namespace rectiflow
