#pragma once

#include <string>
#include <vector>

#include "rectiflow/canvas.hpp"

// What a chart shows, apart from how it is drawn: by page.js on the page, or on a `Canvas`.
namespace rectiflow::report {

inline constexpr Colour kRealColour = 0x1f63b5;
inline constexpr Colour kModelColour = 0xdd6b12;
inline constexpr Colour kInk = 0x1d2433;
inline constexpr Colour kGrey = 0x8a93a3;

struct Axis {
  std::string label;
  double from = 0;
  double to = 1;
  /// The coordinate z is marked as offset + scale z, so coordinates need few digits in any units.
  double offset = 0;
  double scale = 1;
  bool logarithmic = false;
  /// Round numbers, if empty.
  std::vector<double> ticks = {};
};

/// How a layer's numbers are read.
enum class Mark {
  /// Each row is x, y.
  points,
  /// Each row is one line: x, y, x, y, ...
  lines,
  dashes,
  /// Lines with what lies below them shaded.
  areas,
  /// Each row is a tail and a tip.
  arrows,
  /// As `Canvas::heat`.
  heat,
};

struct Layer {
  Mark mark = Mark::points;
  Pen pen;
  /// One, or one for each position of a slider.
  std::vector<Matrix> frames;
  /// For the legend.
  std::string label = {};
};

struct Chart {
  std::string title;
  Axis x;
  Axis y;
  std::vector<Layer> layers = {};
  /// Height over width.
  double shape = 1;
};

/// One line through the points (x[i], y[i]).
[[nodiscard]] inline Matrix line_through(const std::vector<double>& x, const std::vector<double>& y) {
  Matrix line(1, 2 * x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    line(0, 2 * i) = x[i];
    line(0, 2 * i + 1) = y[i];
  }
  return line;
}

}  // namespace rectiflow::report
