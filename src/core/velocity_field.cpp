#include "rectiflow/velocity_field.hpp"

#include <algorithm>
#include <cmath>

namespace rectiflow {

void VelocityField::jvp(const FieldPoints& at, Rows<const double> direction, Rows<double> velocity,
                        Rows<double> product) {
  constexpr double kRelativeStep = 6e-6;  // The cube root of epsilon balances truncation against rounding.
  const auto largest = [](std::span<const double> values, double floor) {
    for (const double value : values) floor = std::max(floor, std::abs(value));
    return floor;
  };
  std::vector<double> steps(at.x.rows());
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i] = kRelativeStep * largest(at.x.row(i), 1) / largest(direction.row(i), 1e-100);
  }
  Matrix moved(at.x);
  const auto evaluate = [&](double side, Rows<double> out) {
    for (std::size_t i = 0; i < moved.rows(); ++i) {
      for (std::size_t j = 0; j < moved.cols(); ++j) moved(i, j) = at.x(i, j) + side * steps[i] * direction(i, j);
    }
    this->velocity({moved, at.t, at.origin}, out);
  };
  evaluate(1, product);
  evaluate(-1, velocity);
  for (std::size_t i = 0; i < moved.rows(); ++i) {
    for (std::size_t j = 0; j < moved.cols(); ++j) product(i, j) = (product(i, j) - velocity(i, j)) / (2 * steps[i]);
  }
  this->velocity(at, velocity);
}

void VelocityField::divergence(const FieldPoints& at, Rows<double> velocity, std::span<double> divergence) {
  Matrix axis(at.x.rows(), at.x.cols());
  Matrix column(at.x.rows(), at.x.cols());
  std::fill(divergence.begin(), divergence.end(), 0.0);
  for (std::size_t j = 0; j < axis.cols(); ++j) {
    for (std::size_t i = 0; i < axis.rows(); ++i) axis(i, j) = 1;
    jvp(at, axis, velocity, column);
    for (std::size_t i = 0; i < axis.rows(); ++i) {
      divergence[i] += column(i, j);
      axis(i, j) = 0;
    }
  }
}

}  // namespace rectiflow
