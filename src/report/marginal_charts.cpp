#include "report/marginal_charts.hpp"

#include <algorithm>
#include <cmath>

namespace rectiflow::report {
namespace {

/// Where the density is below this share of its peak, too little passes for the velocity to matter or be learnt.
constexpr double kThinnest = 0.02;
constexpr std::size_t kCellsPerArrow = 3;

struct Side {
  const char* name;
  Colour colour;
  const Marginal& marginal;
};

/// What the sides share, so that they can be compared by eye.
struct SharedScales {
  /// Of the density, in each frame.
  std::vector<double> peaks;
  /// Of all nodes that are not thin, rising.
  std::vector<double> speeds;

  explicit SharedScales(const std::vector<Side>& sides) : peaks(sides[0].marginal.density.size(), 1e-300) {
    for (std::size_t frame = 0; frame < peaks.size(); ++frame) {
      for (const Side& side : sides) {
        for (const double value : side.marginal.density[frame].flat()) peaks[frame] = std::max(peaks[frame], value);
      }
      for (const Side& side : sides) {
        const Matrix& v = side.marginal.velocity[frame];
        for (std::size_t i = 0; i < v.rows(); ++i) {
          if (!thin(side, frame, i)) speeds.push_back(std::hypot(v(i, 0), v.cols() == 2 ? v(i, 1) : 0));
        }
      }
    }
    speeds.push_back(1e-9);
    std::sort(speeds.begin(), speeds.end());
  }

  [[nodiscard]] bool thin(const Side& side, std::size_t frame, std::size_t node) const {
    return side.marginal.density[frame](node, 0) < kThinnest * peaks[frame];
  }
  /// The speed that `percent` of the nodes stay below.
  [[nodiscard]] double speed(std::size_t percent) const {
    return std::max(speeds[speeds.size() * percent / 100], 1e-9);
  }
};

Chart map_chart(const Marginals& all, const Side& side, const SharedScales& scales) {
  const double spacing = kCellsPerArrow * (all.axes[0].to - all.axes[0].from) / all.side;
  const double stretch = spacing / scales.speed(85);
  Layer heat{Mark::heat, {side.colour, 1, 0.9}, {}, "density"};
  Layer arrows{Mark::arrows, {kInk, 1, 0.85}, {}, "velocity"};
  for (std::size_t frame = 0; frame < scales.peaks.size(); ++frame) {
    const std::span<double> strength = heat.frames.emplace_back(all.side, all.side).flat();
    std::vector<double> ends;
    for (std::size_t i = 0; i < strength.size(); ++i) {
      strength[i] = std::pow(side.marginal.density[frame](i, 0) / scales.peaks[frame], 0.8);
      if (i % all.side % kCellsPerArrow != 1 || i / all.side % kCellsPerArrow != 1) continue;
      if (scales.thin(side, frame, i)) continue;
      for (const double half : {-0.5, 0.5}) {
        for (const std::size_t k : {0, 1}) {
          ends.push_back(all.nodes(i, k) + half * stretch * side.marginal.velocity[frame](i, k));
        }
      }
    }
    arrows.frames.emplace_back(ends.size() / 4, 4, ends);
  }
  return {side.name, all.axes[0], all.axes[1], {heat, arrows}};
}

std::vector<Chart> curve_charts(const Marginals& all, const std::vector<Side>& sides, const SharedScales& scales) {
  const Axis& axis = all.axes[0];
  const double tallest = 1.05 * *std::max_element(scales.peaks.begin(), scales.peaks.end());
  const double fastest = 1.2 * scales.speed(99);
  Chart density{"Density", axis, {.to = tallest, .scale = 1 / axis.scale}, {}, 0.7};
  Chart velocity{"Velocity", axis, {.from = -fastest, .to = fastest, .scale = axis.scale}, {}, 0.7};
  const std::vector<double> x(all.nodes.flat().begin(), all.nodes.flat().end());
  for (const Side& side : sides) {
    Layer area{Mark::areas, {side.colour, 1.8}, {}, side.name};
    Layer line{Mark::lines, {side.colour, 1.8}, {}, side.name};
    for (std::size_t frame = 0; frame < scales.peaks.size(); ++frame) {
      const std::span<const double> p = side.marginal.density[frame].flat();
      const Matrix& v = side.marginal.velocity[frame];
      area.frames.push_back(line_through(x, {p.begin(), p.end()}));
      std::vector<double> pieces;
      for (std::size_t i = 1; i < x.size(); ++i) {
        if (!scales.thin(side, frame, i)) pieces.insert(pieces.end(), {x[i - 1], v(i - 1, 0), x[i], v(i, 0)});
      }
      line.frames.emplace_back(pieces.size() / 4, 4, pieces);
    }
    density.layers.push_back(std::move(area));
    velocity.layers.push_back(std::move(line));
  }
  return {density, velocity};
}

}  // namespace

std::vector<Chart> marginal_charts(const Marginals& marginals) {
  std::vector<Side> sides;
  if (marginals.exact) sides.push_back({"Exact", kRealColour, *marginals.exact});
  sides.push_back({"Learnt", kModelColour, marginals.learnt});
  const SharedScales scales(sides);
  if (marginals.axes.size() == 1) return curve_charts(marginals, sides, scales);
  std::vector<Chart> charts;
  charts.reserve(sides.size());
  for (const Side& side : sides) charts.push_back(map_chart(marginals, side, scales));
  return charts;
}

}  // namespace rectiflow::report
