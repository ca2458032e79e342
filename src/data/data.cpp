#include "rectiflow/data.hpp"

#include <cstdint>
#include <utility>

#include "core/fail.hpp"
#include "data/builtin.hpp"
#include "data/idx.hpp"
#include "data/images/image_files.hpp"
#include "data/images/picture.hpp"
#include "data/npy.hpp"
#include "data/text/reader.hpp"
#include "data/words.hpp"
#include "rectiflow/columns.hpp"

namespace rectiflow {
namespace {

Data read_source(const std::string& source, const ReadOptions& options) {
  if (source.starts_with(kBuiltinPrefix)) return draw_builtin(source);
  if (is_npy(source)) return data_of(read_npy(source), options);
  if (is_image_source(source)) return read_image_files(source, options);
  return is_idx(source) ? data_of(read_idx(source), options) : read_delimited(source, options);
}

Data as_asked(Data data, const ReadOptions& options) {
  if (options.size && !data.image && !options.image) {
    fail("--size scales images, and {} does not hold any.\n  Leave it out.", data.name);
  }
  if (!options.points || !data.image) return data;
  data.values = data.numbers();
  data.image.reset();
  data.pixels = {};
  return data;
}

}  // namespace

Data read_data(const std::string& source, const ReadOptions& options) {
  return as_asked(read_source(source, options), options);
}

Data make_array(const void* numbers, ElementType type, std::span<const std::size_t> shape, const ReadOptions& options,
                std::string name, std::shared_ptr<const void> storage) {
  const Array array{
      std::move(name),   dtype_name(type) + " in memory", type, {shape.begin(), shape.end()}, false, numbers,
      std::move(storage)};
  static_cast<void>(array.checked_bytes(SIZE_MAX));
  return as_asked(data_of(array, options), options);
}

Data make_data(Matrix values, std::vector<std::string> columns, std::string name) {
  const auto owned = std::make_shared<const Matrix>(std::move(values));
  Data data = view_data(*owned, std::move(name), owned);
  if (!columns.empty() && columns.size() != owned->cols()) {
    fail("{}: {} for {}.\n  Name every column or none.", data.name, counted(columns.size(), "name"),
         counted(owned->cols(), "column"));
  }
  data.columns = std::move(columns);
  return data;
}

Data make_images(Rows<const std::uint8_t> pixels, ImageShape shape, std::string name,
                 std::shared_ptr<const void> storage) {
  if (pixels.size() == 0) fail("{}: there are no pixels.\n  Give at least one image.", name);
  require_image_rows(shape, pixels.cols(), name);
  return {.name = std::move(name),
          .storage = std::move(storage),
          .format = "images in memory",
          .image = shape,
          .pixels = pixels};
}

MatrixView Data::numbers() const {
  if (!image) return values;
  const ElementType byte{.kind = ElementType::Kind::unsigned_integer, .bytes = 1};
  return {pixels.data(), byte, pixels.rows(), pixels.cols(), static_cast<std::ptrdiff_t>(pixels.cols()), 1};
}

}  // namespace rectiflow
