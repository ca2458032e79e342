#pragma once

#include <png.h>

#include <stdexcept>
#include <string>

#include "rectiflow/canvas.hpp"

namespace rectiflow::testing {

/// The pixels of a PNG file, from the top line down.
inline Dense<Colour> decode_png(const std::string& bytes) {
  png_image image{.version = PNG_IMAGE_VERSION};
  if (png_image_begin_read_from_memory(&image, bytes.data(), bytes.size()) == 0) throw std::runtime_error("not a PNG");
  image.format = PNG_FORMAT_RGB;
  Dense<png_byte> channels(std::size_t{image.height} * image.width, 3);
  if (png_image_finish_read(&image, nullptr, channels.data(), 0, nullptr) == 0) throw std::runtime_error("a bad PNG");
  Dense<Colour> pixels(image.height, image.width);
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    pixels.flat()[i] = channels(i, 0) << 16 | channels(i, 1) << 8 | channels(i, 2);
  }
  return pixels;
}

}  // namespace rectiflow::testing
