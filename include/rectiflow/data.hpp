#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rectiflow/matrix.hpp"

namespace rectiflow {

/// At least one row of finite numbers, and where they came from. Copies share the numbers.
struct Data {
  /// The path, for messages.
  std::string name;
  /// Empty without a header.
  std::vector<std::string> columns;
  MatrixView values;
  /// Keeps `values` alive.
  std::shared_ptr<const void> storage;
  /// How the file was read, such as "text, separated by semicolons, decimal commas, header on line 3".
  std::string format;
  /// What the user should be told, a sentence each.
  std::vector<std::string> notes;
};

/// Reads delimited text (gzipped or not), maps a `.npy` array, or draws `builtin:NAME[:ROWS]`.
/// Large text is parsed by `threads` threads; 0 means one for each core.
[[nodiscard]] Data read_data(const std::string& source, std::size_t threads = 0);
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
  /// Call once every row of the layout is written.
  void commit();

 private:
  class Output;
  std::unique_ptr<Output> output_;
};

}  // namespace rectiflow
