#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "report/pictures.hpp"
#include "support/errors.hpp"

namespace rectiflow::testing {
namespace {

constexpr Colour kWhite = 0xffffff;
/// Around each panel.
constexpr std::size_t kBorder = 12;

TEST(Canvas, ADotLandsAtItsCoordinatesInItsPanel) {
  Canvas canvas(2, 1, 100, 50);
  canvas.select(1, {-1, 10}, {1, 20});
  canvas.dot({0.5, 18}, {0x123456, 4});
  const Dense<Colour> pixels = decode_png(canvas.png());
  ASSERT_EQ(pixels.cols(), 200 + 3 * kBorder);
  ASSERT_EQ(pixels.rows(), 50 + 2 * kBorder);
  EXPECT_EQ(pixels(kBorder + 10, 2 * kBorder + 175), 0x123456);
  EXPECT_EQ(pixels(kBorder + 40, 2 * kBorder + 175), kWhite);
  EXPECT_EQ(pixels(kBorder + 10, kBorder + 75), kWhite);
}

TEST(Canvas, ALineUsesAsMuchInkAsItsArea) {
  Canvas canvas(1, 1, 100, 100);
  canvas.line({0.2, 0.1}, {0.8, 0.9}, {0, 3});
  const Dense<Colour> pixels = decode_png(canvas.png());
  double ink = 0;
  for (const Colour colour : pixels.flat()) ink += 1 - (colour & 0xff) / 255.0;
  EXPECT_NEAR(ink, 100 * 3 + std::numbers::pi * 1.5 * 1.5, 3);
}

TEST(Canvas, NothingSpillsOutOfAPanel) {
  Canvas canvas(2, 1, 20, 20);
  canvas.arrow({-1e6, 0.5}, {1e6, 0.5}, {0, 100});
  const Dense<Colour> pixels = decode_png(canvas.png());
  EXPECT_EQ(std::count(pixels.flat().begin(), pixels.flat().end(), kWhite), pixels.size() - 20 * 20);
}

TEST(Canvas, HeatRunsFromTheBottomRowUp) {
  Canvas canvas(1, 1, 20, 20);
  canvas.heat(Matrix{{1, 0}, {0, 0.2}}, 0);
  const Dense<Colour> pixels = decode_png(canvas.png());
  EXPECT_EQ(pixels(kBorder + 15, kBorder + 5), 0);
  EXPECT_EQ(pixels(kBorder + 5, kBorder + 5), kWhite);
  EXPECT_EQ(pixels(kBorder + 5, kBorder + 15), 0xcccccc);
}

TEST(Canvas, RefusesWhatItCannotDraw) {
  EXPECT_THAT(message_of([] { return Canvas(1000, 1, 1000, 10); }), HasSubstr("16384"));
  Canvas canvas(1, 1, 10, 10);
  EXPECT_THAT(message_of([&] { canvas.select(1, {0, 0}, {1, 1}); }), HasSubstr("no panel 1"));
  EXPECT_THAT(message_of([&] { canvas.dot({NAN, 0}, {}); }), HasSubstr("cannot be drawn"));
}

}  // namespace
}  // namespace rectiflow::testing
