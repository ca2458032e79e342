// Draws the pictures of docs/paths.md into the folder that it is given.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <numbers>

#include "rectiflow/canvas.hpp"
#include "rectiflow/exact_field.hpp"
#include "rectiflow/solver.hpp"

using namespace rectiflow;

namespace {

constexpr Colour kBlue = 0x1f63b5;
constexpr Colour kOrange = 0xdd6b12;
constexpr Colour kInk = 0x1d2433;
constexpr Colour kGrey = 0x8a93a3;
/// Every picture shows positions from -kReach to kReach.
constexpr double kReach = 3;

double cell_centre(std::size_t i, std::size_t cells) { return kReach * ((2 * i + 1.0) / cells - 1); }

/// The centres of `side` by `side` cells, from the bottom row up.
Matrix lattice(std::size_t side) {
  Matrix nodes(side * side, 2);
  for (std::size_t i = 0; i < nodes.rows(); ++i) {
    nodes(i, 0) = cell_centre(i % side, side);
    nodes(i, 1) = cell_centre(i / side, side);
  }
  return nodes;
}

Matrix ring(std::size_t count) {
  Matrix rows(count, 2);
  for (std::size_t i = 0; i < count; ++i) {
    rows(i, 0) = 2.4 * std::cos(2 * std::numbers::pi * i / count);
    rows(i, 1) = 2.4 * std::sin(2 * std::numbers::pi * i / count);
  }
  return rows;
}

/// The density, scaled so that its peak is a tint that lines still show on.
std::vector<double> density_tint(MarginalField& field, const Matrix& points, double t) {
  std::vector<double> density(points.rows());
  field.log_density({points, std::vector(points.rows(), t)}, density);
  const double peak = *std::max_element(density.begin(), density.end());
  for (double& value : density) value = 0.6 * std::exp(value - peak);
  return density;
}

/// One dimension against time: the density, with the trajectories that leave `particles`.
void draw_over_time(Canvas& canvas, std::size_t panel, MarginalField&& field, Matrix particles) {
  constexpr std::size_t kCells = 280;
  Matrix heights(kCells, 1);
  for (std::size_t i = 0; i < kCells; ++i) heights(i, 0) = cell_centre(i, kCells);
  Matrix strength(kCells, kCells);
  for (std::size_t column = 0; column < kCells; ++column) {
    const std::vector<double> density = density_tint(field, heights, (column + 0.5) / kCells);
    for (std::size_t i = 0; i < kCells; ++i) strength(i, column) = density[i];
  }
  canvas.select(panel, {0, -kReach}, {1, kReach});
  canvas.heat(strength, kBlue);

  const std::vector<double> times = time_grid({.from = 0.001, .to = 0.999, .steps = 100, .spacing = Spacing::cosine});
  for (std::size_t k = 1; k < times.size(); ++k) {
    const Matrix before = particles;
    solve(field, particles, {.from = times[k - 1], .to = times[k], .steps = 4});
    for (std::size_t i = 0; i < particles.rows(); ++i) {
      canvas.line({times[k - 1], before(i, 0)}, {times[k], particles(i, 0)}, {kInk, 0.7, 0.7});
    }
  }
}

/// Evenly spaced, out to two standard deviations.
Matrix particles_around(double mean, double spread, std::size_t count = 5) {
  Matrix particles(count, 1);
  for (std::size_t i = 0; i < count; ++i) particles(i, 0) = mean + spread * (4.0 * i / (count - 1) - 2);
  return particles;
}

/// The marginal path of a single pair or row is its conditional path.
Canvas beams() {
  Canvas canvas(2, 1, 400, 280);
  const Matrix x0{{-1.5}};
  const Matrix x1{{1.5}};
  const GaussianPath two_sided{.kind = PathKind::two_sided, .sigma = 0.3};
  const GaussianPath bridge{.kind = PathKind::bridge, .sigma = 1};
  draw_over_time(canvas, 0, ExactField(x0, x1, two_sided), particles_around(-1.5, 0.3));
  draw_over_time(canvas, 1, ExactField(x0, x1, bridge), particles_around(-1.497, bridge.position(0.001).noise));
  return canvas;
}

Canvas spotlights() {
  Canvas canvas(2, 1, 400, 280);
  const Matrix x1{{1.5}};
  const GaussianPath classic{.kind = PathKind::one_sided, .sigma_min = 0.05};
  const GaussianPath near{.kind = PathKind::one_sided, .sigma_min = 0.05, .start_mean = 0.5, .start_scale = 0.5};
  draw_over_time(canvas, 0, ExactField(x1, classic), particles_around(0, 1));
  draw_over_time(canvas, 1, ExactField(x1, near), particles_around(0.75, 0.5));
  return canvas;
}

/// Straight conditional paths cross; the marginal field's trajectories cannot.
Canvas crossings() {
  Canvas canvas(2, 1, 400, 280);
  const Matrix data{{-2}, {0.8}, {2}};
  const Matrix starts = particles_around(0, 1, 17);
  canvas.select(0, {0, -kReach}, {1, kReach});
  for (const double x0 : starts.flat()) {
    for (const double x1 : data.flat()) canvas.line({0, x0}, {1, x1}, {kInk, 0.7, 0.5});
  }
  draw_over_time(canvas, 1, ExactField(data, GaussianPath()), starts);
  return canvas;
}

Canvas posterior_weights() {
  constexpr std::array kTimes{0.1, 0.4, 0.7};
  const Matrix data = ring(20);
  ExactField field(data, GaussianPath());
  const Matrix point{{0.55, 0.75}};
  const Point x{point(0, 0), point(0, 1)};

  Canvas canvas(kTimes.size(), 1, 280, 280);
  for (std::size_t panel = 0; panel < kTimes.size(); ++panel) {
    const double t = kTimes[panel];
    Matrix weights(1, data.rows());
    Matrix velocity(1, 2);
    field.weights({point, {&t, 1}}, weights);
    field.velocity({point, {&t, 1}}, velocity);
    canvas.select(panel, {-kReach, -kReach}, {kReach, kReach});
    for (std::size_t k = 0; k < data.rows(); ++k) {
      const Point row{data(k, 0), data(k, 1)};
      canvas.line(x, row, {kBlue, 1, 4 * weights(0, k)});
      canvas.dot(row, {kBlue, 50 * std::sqrt(weights(0, k)), 0.4});
      canvas.dot(row, {kGrey, 3});
    }
    canvas.arrow(x, {x.x + (1 - t) * velocity(0, 0), x.y + (1 - t) * velocity(0, 1)}, {kOrange, 2.5});
    canvas.dot(x, {kInk, 7});
  }
  return canvas;
}

Canvas marginals() {
  constexpr std::array kTimes{0.1, 0.4, 0.6, 0.8};
  constexpr std::size_t kCells = 110;
  ExactField field(ring(6), GaussianPath());
  const Matrix tails = lattice(15);

  Canvas canvas(kTimes.size(), 1, 2 * kCells, 2 * kCells);
  for (std::size_t panel = 0; panel < kTimes.size(); ++panel) {
    const double t = kTimes[panel];
    canvas.select(panel, {-kReach, -kReach}, {kReach, kReach});
    canvas.heat(Matrix(kCells, kCells, density_tint(field, lattice(kCells), t)), kBlue);
    const std::vector<double> density = density_tint(field, tails, t);
    Matrix v(tails.rows(), 2);
    field.velocity({tails, std::vector(tails.rows(), t)}, v);
    for (std::size_t i = 0; i < tails.rows(); ++i) {
      if (density[i] < 0.02) continue;
      canvas.arrow({tails(i, 0), tails(i, 1)}, {tails(i, 0) + 0.11 * v(i, 0), tails(i, 1) + 0.11 * v(i, 1)},
                   {kInk, 0.9});
    }
  }
  return canvas;
}

void save(const Canvas& canvas, const std::filesystem::path& path) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << canvas.png()).flush()) throw Error(path.string() + " cannot be written.");
}

}  // namespace

int main(int count, char** words) try {
  if (count != 2) throw InputError("give one folder, such as docs/pictures.");
  const std::filesystem::path folder = words[1];
  std::filesystem::create_directories(folder);
  save(beams(), folder / "beam.png");
  save(spotlights(), folder / "spotlight.png");
  save(crossings(), folder / "crossings.png");
  save(posterior_weights(), folder / "weights.png");
  save(marginals(), folder / "marginal.png");
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
