#pragma once

namespace rectiflow {

/// A number and its derivative in time. Write a formula on duals and its derivative comes with it.
struct Dual {
  double value = 0;
  double derivative = 0;
};

}  // namespace rectiflow
