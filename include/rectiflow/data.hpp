#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rectiflow/matrix.hpp"
#include "rectiflow/table.hpp"

namespace rectiflow {

struct Sheet;

/// At least one row, and where it came from. Copies share the cells.
struct Data {
  /// The path, for messages.
  std::string name;
  /// Empty without a header.
  std::vector<std::string> columns;
  /// Finite numbers. It has no rows if any cell is text, a date or missing: such data can only be a table.
  MatrixView values;
  /// Keeps `values` alive.
  std::shared_ptr<const void> storage;
  /// How the file was read, such as "text, separated by semicolons, decimal commas, header on line 3".
  std::string format;
  /// What the user should be told, a sentence each.
  std::vector<std::string> notes;
  /// The cells of a text file, of any kind.
  std::shared_ptr<const Sheet> sheet = {};

  [[nodiscard]] std::size_t rows() const;
};

struct ReadOptions {
  /// Whether text has a line of column names. By default that is found from the first lines.
  std::optional<bool> header = {};
  /// Whether the comma marks decimals, as against the point. By default that is found from the numbers.
  std::optional<bool> decimal_comma = {};
  /// Keeps every cell as it is written, with an unnamed index and rows of empty cells, for `impute` to hand back.
  bool verbatim = false;
  /// For parsing large text; 0 means one for each core.
  std::size_t threads = 0;
};

/// Reads delimited text (gzipped or not), maps a `.npy` array, or draws `builtin:NAME[:ROWS]`.
[[nodiscard]] Data read_data(const std::string& source, const ReadOptions& options = {});
/// Gives `data` back if it has `values`, and otherwise refuses the first cell that is not a number.
const Data& require_points(const Data& data);
[[nodiscard]] Data make_data(Matrix values, std::vector<std::string> columns = {}, std::string name = "the data");

/// Row i belongs to `classes[index[i]]`. Classes are sorted, by value if all are numbers.
struct Labels {
  std::vector<std::string> classes;
  std::vector<std::size_t> index;
};

/// Reads one label for each of `rows` rows, from one column of text or a `.npy` array of whole numbers.
/// A text file with one line more than `rows` has a header.
[[nodiscard]] Labels read_labels(const std::string& source, std::size_t rows);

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
};

/// Streams rows to a `.csv`, `.tsv`, `.txt` or `.npy` file, which appears only on `commit`.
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
