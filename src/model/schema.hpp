#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "data/encoding.hpp"
#include "rectiflow/flow.hpp"

namespace rectiflow {

/// The column that marks the snapshots of a time course.
struct TimeColumn {
  static constexpr std::size_t kMostSnapshots = 1000;

  /// Empty without a header.
  std::string name;
  /// Where it stood in the training file.
  std::size_t position = 0;
  /// Those that were trained on, rising.
  std::vector<double> snapshots;
};

/// A source, a snapshot or the data, where one encoding for all of them would squeeze some.
struct Stage {
  Encoding units;
  /// What its scales have in common, beside those of the other stages.
  double size = 1;

  bool operator==(const Stage&) const = default;
};

/// How a user's rows become points and conditions in model space.
struct Schema {
  /// Of every column but the time column. Empty without a header.
  std::vector<std::string> names;
  /// The columns that are conditions.
  std::vector<std::size_t> given;
  /// Of the other columns, and of the given ones.
  Encoding points;
  Encoding given_encoding;
  std::vector<std::string> classes;
  std::vector<double> class_shares;
  std::optional<TimeColumn> time;
  /// If rows are images. `points` is then the same for every pixel value.
  std::optional<ImageShape> image = {};
  /// Empty if they share `points`, which is otherwise the last one's units. See timeline.hpp.
  std::vector<Stage> stages = {};

  [[nodiscard]] const Encoding& units_of(std::size_t stage) const {
    return stages.empty() ? points : stages[stage].units;
  }
  /// For the modelled columns, at every stage.
  [[nodiscard]] bool f32_suffices() const;
  [[nodiscard]] std::size_t columns() const { return points.columns() + given.size(); }
  [[nodiscard]] std::vector<std::size_t> modelled() const;
  [[nodiscard]] std::vector<std::string> names_of(std::span<const std::size_t> columns) const;
  [[nodiscard]] std::size_t legs() const { return time ? time->snapshots.size() - 1 : 1; }
  /// The width of a condition: the given columns that vary, then a code for the class.
  [[nodiscard]] std::size_t condition_width() const;
  [[nodiscard]] std::size_t class_columns() const;
  void set_classes(const Labels& labels);
  [[nodiscard]] std::size_t class_number(const std::string& name) const;
  /// `given_values` and `class_numbers` have a row for each row of `out`, or are empty if the model has none.
  void encode_conditions(Rows<const double> given_values, std::span<const std::size_t> class_numbers,
                         Rows<float> out) const;
  [[nodiscard]] OutputLayout layout(std::size_t rows) const;
  /// Puts modelled and given values back in the file's order, in the first columns of `out`.
  void join(Rows<const double> points_part, Rows<const double> given_part, Rows<double> out) const;
};

/// A file's rows, sorted into what each column is to the model.
struct SortedRows {
  Data points;
  Data given;
  /// Empty if the model has no classes.
  std::vector<std::size_t> classes;
  /// Empty if there is no time column.
  std::vector<double> times;

  [[nodiscard]] std::size_t size() const { return points.values.rows(); }
  /// The rows at each time.
  [[nodiscard]] std::map<double, SortedRows> snapshots() const;
};

/// `one_scale` keeps distances in proportion.
[[nodiscard]] Schema make_schema(const Data& data, const FitOptions& options, const Inputs& inputs, bool one_scale);

/// The class of each of `rows` rows, from `labels` or `label`. Empty if the model has no classes.
[[nodiscard]] std::vector<std::size_t> class_numbers(const Schema& schema, const Inputs& inputs, std::size_t rows);

/// Gives `data` back if it holds images of the shape that the model has.
const Data& require_images(const Schema& schema, const Data& data);

/// Matches columns by name where both sides have names. The time column may be absent. Classes come from `inputs`.
/// The `values` of images are their pixels.
[[nodiscard]] SortedRows sort_rows(const Schema& schema, const Data& data, const Inputs& inputs);

/// The modelled columns of rows to start from: those at the first time, if they have a time column.
[[nodiscard]] Data starting_rows(const Schema& schema, const Data& data);

}  // namespace rectiflow
