#pragma once

#include <algorithm>
#include <span>

#include "rectiflow/matrix.hpp"

namespace rectiflow {

/// The rows `picks` of `all`, in that order.
template <class T>
[[nodiscard]] Dense<T> gather_rows(Rows<const T> all, std::span<const std::size_t> picks) {
  Dense<T> chosen(picks.size(), all.cols());
  for (std::size_t i = 0; i < picks.size(); ++i)
    std::copy_n(all.row(picks[i]).data(), all.cols(), chosen.row(i).data());
  return chosen;
}

}  // namespace rectiflow
