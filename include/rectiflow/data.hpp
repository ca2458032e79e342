#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rectiflow/image.hpp"
#include "rectiflow/matrix.hpp"
#include "rectiflow/table.hpp"

namespace rectiflow {

struct Sheet;

/// Row i belongs to `classes[index[i]]`. Classes are sorted, by value if all are numbers.
struct Labels {
  std::vector<std::string> classes;
  std::vector<std::size_t> index;
};

/// At least one row, and where it came from. Copies share the cells.
struct Data {
  /// The path, for messages.
  std::string name;
  /// Empty without a header.
  std::vector<std::string> columns;
  /// Finite numbers. It has no rows for images, or if any cell is text, a date or missing, as only a table's may be.
  MatrixView values;
  /// Keeps `values` and `pixels` alive.
  std::shared_ptr<const void> storage;
  /// How the file was read, such as "text, separated by semicolons, decimal commas, header on line 3".
  std::string format;
  /// What the user should be told, a sentence each.
  std::vector<std::string> notes;
  /// The cells of a text file, of any kind.
  std::shared_ptr<const Sheet> sheet = {};
  /// Set for images, which have one channel or three.
  std::optional<ImageShape> image = {};
  /// One image a row.
  Rows<const std::uint8_t> pixels = {};
  /// The sub-folder of each image, if every image lies in one.
  std::optional<Labels> folders = {};
  /// For a folder of images, the path of each within it.
  std::shared_ptr<const std::vector<std::string>> files = {};

  /// Counts rows of any kind, and images.
  [[nodiscard]] std::size_t rows() const;
  /// `values`, or for images `pixels`, from 0 to 255.
  [[nodiscard]] MatrixView numbers() const;
};

struct ReadOptions {
  /// Whether text has a line of column names. By default that is found from the first lines.
  std::optional<bool> header = {};
  /// Whether the comma marks decimals, as against the point. By default that is found from the numbers.
  std::optional<bool> decimal_comma = {};
  /// Keeps every cell as it is written, with an unnamed index and rows of empty cells, for `impute` to hand back.
  bool verbatim = false;
  /// For parsing large text and decoding images; 0 means one for each core.
  std::size_t threads = 0;
  /// Brings images to `size` x `size`: scaled to cover the square, then cropped about the centre.
  std::optional<std::size_t> size = {};
  /// Brings images to this size and these channels, as a model's; it overrides `size`.
  std::optional<ImageShape> image = {};
  /// Gives `values` whatever the source: an array's further axes are flattened, and image files become rows of pixels.
  bool points = false;
};

/// Reads delimited text or IDX (gzipped or not), a `.npy` array, a PNG or JPEG file or a folder of them, or draws
/// `builtin:NAME[:ROWS]`. An array of three or four axes holds images.
[[nodiscard]] Data read_data(const std::string& source, const ReadOptions& options = {});
/// Gives `data` back if it has `values`, and otherwise refuses the first cell that is not a number.
const Data& require_points(const Data& data);
[[nodiscard]] Data make_data(Matrix values, std::vector<std::string> columns = {}, std::string name = "the data");
/// Wraps memory without a copy. It must outlive the result, unless `storage` owns it.
[[nodiscard]] Data make_images(Rows<const std::uint8_t> pixels, ImageShape shape, std::string name = "the images",
                               std::shared_ptr<const void> storage = {});
/// Takes a C-order array in memory as `read_data` takes a `.npy` file. What needs no conversion is wrapped.
[[nodiscard]] Data make_array(const void* numbers, ElementType type, std::span<const std::size_t> shape,
                              const ReadOptions& options = {}, std::string name = "the array",
                              std::shared_ptr<const void> storage = {});

/// Reads one label for each of `rows` rows, from one column of text, or a `.npy` or IDX array of whole numbers.
/// A text file with one line more than `rows` has a header.
[[nodiscard]] Labels read_labels(const std::string& source, std::size_t rows);
/// The same for the rows of `data`. For a folder of images the file may also give a file's name beside each label, and
/// it must if the files' names and the numbers in them sort differently.
[[nodiscard]] Labels read_labels(const std::string& source, const Data& data);
/// Reads any number of labels. Each is one of `classes`, but for a header with a usual name such as `label`.
[[nodiscard]] Labels read_labels(const std::string& source, std::span<const std::string> classes);
/// Sorts the classes that `labels` name. `source` is for messages.
[[nodiscard]] Labels make_labels(const std::vector<std::string>& labels, const std::string& source = "the labels");

struct OutputLayout {
  enum class Numbers { f32, f64, integers };

  /// Empty for no header line.
  std::vector<std::string> columns;
  /// Rows in each frame.
  std::size_t rows = 0;
  std::size_t cols = 0;
  /// With frames, `.npy` has shape (frames, rows, cols) and text gains a first column, `frame`, counted from 0.
  std::optional<std::size_t> frames;
  Numbers numbers = Numbers::f32;
  /// One value a row: `.npy` leaves out the last axis.
  bool flat = false;
  /// For a table: how each column's values are written. A `.npy` file takes only numbers, with NaN for a gap.
  std::vector<ColumnFormat> formats = {};
  /// Each row is an image, in pixel units: values are rounded and clamped to 0 to 255, whatever `numbers` says.
  std::optional<ImageShape> image = {};
};

/// Streams rows to a `.csv`, `.tsv`, `.txt` or `.npy` file, which appears only on `commit`. Images go to a `.png` grid,
/// a uint8 `.npy` of shape (rows, height, width, channels), or a folder of PNG files if the name has no extension.
class RowWriter {
 public:
  /// Throws `InputError` for an unknown extension or an unwritable place.
  RowWriter(const std::filesystem::path& path, OutputLayout layout);
  RowWriter(RowWriter&&) noexcept;
  RowWriter& operator=(RowWriter&&) noexcept;
  ~RowWriter();

  /// Appends any number of rows, frame after frame.
  void write(Rows<const double> rows);
  /// Appends one row of cells to a text file. What a spreadsheet would run as a formula gets an apostrophe in front.
  void write(std::span<const std::string> cells);
  /// Call once every row of the layout is written.
  void commit();

 private:
  class Output;
  std::unique_ptr<Output> output_;
};

}  // namespace rectiflow
