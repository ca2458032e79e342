#include "rectiflow/velocity_field.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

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

void VelocityField::probe(const FieldPoints& at, const ProbeDirections& directions, Rows<double> velocity,
                          Rows<double> forms) {
  Dense<float> drawn(at.x.rows(), at.x.cols());
  Matrix product(at.x.rows(), at.x.cols());
  for (std::size_t k = 0; k < forms.cols(); ++k) {
    directions(k, 0, drawn);
    const Matrix direction(drawn.view());
    jvp(at, direction, velocity, product);
    for (std::size_t i = 0; i < forms.rows(); ++i) {
      forms(i, k) = std::inner_product(direction.row(i).begin(), direction.row(i).end(), product.row(i).begin(), 0.0);
    }
  }
}

void VelocityField::divergence(const FieldPoints& at, Rows<double> velocity, std::span<double> divergence) {
  const auto axes = [](std::size_t axis, std::size_t /*first*/, Rows<float> directions) {
    std::fill_n(directions.data(), directions.size(), 0);
    for (std::size_t i = 0; i < directions.rows(); ++i) directions(i, axis) = 1;
  };
  Matrix diagonal(at.x.rows(), at.x.cols());
  probe(at, axes, velocity, diagonal);
  for (std::size_t i = 0; i < diagonal.rows(); ++i) {
    divergence[i] = std::accumulate(diagonal.row(i).begin(), diagonal.row(i).end(), 0.0);
  }
}

}  // namespace rectiflow
