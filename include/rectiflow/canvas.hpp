#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "rectiflow/matrix.hpp"

namespace rectiflow {

/// 0xRRGGBB.
using Colour = std::uint32_t;

struct Pen {
  Colour colour = 0;
  /// In pixels.
  double width = 1;
  double opacity = 1;
};

struct Point {
  double x = 0;
  double y = 0;
};

/// A grid of equal panels, to draw on with smoothed edges. What falls outside the chosen panel is cut off.
class Canvas {
 public:
  /// Each panel is `width` by `height` pixels. The whole may be up to 16,384 pixels a side.
  Canvas(std::size_t columns, std::size_t rows, std::size_t width, std::size_t height);

  /// Chooses a panel, counted in reading order from 0, and gives the coordinates of two of its corners.
  void select(std::size_t panel, Point bottom_left, Point top_right);

  void dot(Point at, const Pen& pen) { line(at, at, pen); }
  void line(Point from, Point to, const Pen& pen);
  void arrow(Point from, Point to, const Pen& pen);
  /// Tints the panel by `strength`, from 0 to 1, whose equal cells cover it from the bottom row up.
  void heat(Rows<const double> strength, Colour colour);

  /// The bytes of a PNG file.
  [[nodiscard]] std::string png() const;

 private:
  /// From the panel's top left corner.
  [[nodiscard]] Point to_pixels(Point at) const;
  void stroke(Point from, Point to, const Pen& pen);
  void tint(std::size_t x, std::size_t y, Colour colour, double opacity);

  std::size_t columns_;
  std::size_t rows_;
  std::size_t width_;
  std::size_t height_;
  /// Red, green and blue for each pixel of each line.
  Dense<std::uint8_t> pixels_;
  std::size_t panel_ = 0;
  Point bottom_left_ = {0, 0};
  Point top_right_ = {1, 1};
};

}  // namespace rectiflow
