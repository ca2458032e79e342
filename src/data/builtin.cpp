#include "data/builtin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <complex>
#include <numbers>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

using PlanePoint = std::complex<double>;
using std::numbers::pi;

/// The dark squares of a 4 x 4 board, at the size used by Lipman et al.
PlanePoint on_checkerboard(const RandomStream& random) {
  constexpr double kSide = 1 / 0.45;
  const std::size_t column = random.below(0, 4);
  const std::size_t row = 2 * random.below(1, 2) + column % 2;
  return kSide * PlanePoint(column + random.uniform(2) - 2, row + random.uniform(3) - 2);
}

PlanePoint on_moons(const RandomStream& random) {
  const PlanePoint upper = std::polar(2.0, pi * random.uniform(0)) - 1.0;
  return random.below(1, 2) == 0 ? upper : PlanePoint(0, 1) - upper;
}

PlanePoint on_octagon(const RandomStream& random) { return std::polar(5.0, pi / 4 * random.below(0, 8)); }

PlanePoint on_s_curve(const RandomStream& random) {
  const double angle = 3 * pi * (random.uniform(0) - 0.5);
  return 1.5 * PlanePoint(std::sin(angle), std::copysign(1 - std::cos(angle), -angle));
}

PlanePoint at_origin(const RandomStream& /*random*/) { return {}; }

/// Two turns; the root spreads points about evenly along the arm.
PlanePoint on_spiral(const RandomStream& random) {
  const double along = std::sqrt(random.uniform(0));
  return std::polar(4 * along, 4 * pi * along);
}

/// A figure blurred by Gaussian noise.
struct BuiltinSet {
  std::string_view name;
  PlanePoint (*figure)(const RandomStream&);
  double noise;
};

constexpr std::array<BuiltinSet, 6> kBuiltinSets{{{"checkerboard", on_checkerboard, 0},
                                                  {"moons", on_moons, 0.1},
                                                  {"8gaussians", on_octagon, 1},
                                                  {"scurve", on_s_curve, 0.075},
                                                  {"normal", at_origin, 1},
                                                  {"spiral", on_spiral, 0.1}}};

const BuiltinSet& builtin_named(std::string_view name, std::string_view source) {
  std::vector<std::string_view> names;
  for (const BuiltinSet& set : kBuiltinSets) {
    if (set.name == name) return set;
    names.push_back(set.name);
  }
  fail("{}: no built-in set has this name.\n  Choose from {}.", source, fmt::join(names, ", "));
}

std::size_t builtin_rows(std::string_view text, std::string_view source) {
  constexpr std::size_t kMostRows = 100'000'000;
  std::size_t rows = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, rows).ptr != end || rows == 0 || rows > kMostRows) {
    fail("{}: {} is not a usable number of rows.\n  Give a whole number from 1 to {}.", source, excerpt(text),
         kMostRows);
  }
  return rows;
}

}  // namespace

Data draw_builtin(const std::string& source) {
  constexpr std::size_t kDefaultRows = 100'000;
  const std::string_view request = std::string_view(source).substr(kBuiltinPrefix.size());
  const std::size_t colon = request.find(':');
  const BuiltinSet& set = builtin_named(request.substr(0, colon), source);
  Matrix points(colon == std::string_view::npos ? kDefaultRows : builtin_rows(request.substr(colon + 1), source), 2);

  const RandomStream figure(0, fmt::format("{} figure", set.name));
  const RandomStream noise(0, fmt::format("{} noise", set.name));
  for (std::size_t i = 0; i < points.rows(); ++i) {
    const PlanePoint point = set.figure(figure.fork(i));
    points(i, 0) = point.real() + set.noise * noise.normal(2 * i);
    points(i, 1) = point.imag() + set.noise * noise.normal(2 * i + 1);
  }
  Data data = make_data(std::move(points), {"x", "y"}, source);
  data.format = "built-in set";
  return data;
}

}  // namespace rectiflow
