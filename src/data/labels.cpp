#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "core/fail.hpp"
#include "data/columns.hpp"
#include "data/idx.hpp"
#include "data/images/listing.hpp"
#include "data/images/named_labels.hpp"
#include "data/npy.hpp"
#include "data/text/cells.hpp"
#include "data/text/dialect.hpp"
#include "data/text/lines.hpp"
#include "data/text/records.hpp"
#include "data/words.hpp"
#include "rectiflow/data.hpp"

namespace rectiflow {
namespace {

std::vector<std::string> array_labels(const Array& array) {
  const std::string& path = array.name;
  const Data data = points_of(array);
  if (data.values.cols() != 1) {
    fail("{}: the array has {} columns.\n  Save one label for each row.", path, data.values.cols());
  }
  const Matrix values = data.values.to_matrix();
  std::vector<std::string> labels;
  for (const double value : values.flat()) {
    if (!is_whole(value)) {
      fail("{}, row {}: {} is not a whole number below 2^53.\n  Number the classes 0, 1, 2 and so on.", path,
           labels.size() + 1, value);
    }
    labels.push_back(std::to_string(static_cast<std::int64_t>(value)));
  }
  return labels;
}

/// numpy.savetxt writes the label 3 as 3.000000000000000000e+00.
std::string plain_label(std::string_view cell) {
  const std::optional<double> value = parse_number(cell, Decimal::unknown);
  const bool padded = value && is_whole(*value) && cell.find(".0") != std::string_view::npos;
  const bool scientific = value && is_whole(*value) && cell.find("e+") != std::string_view::npos;
  return padded || scientific ? std::to_string(static_cast<std::int64_t>(*value)) : std::string(cell);
}

struct LabelLines {
  std::vector<std::string> labels;
  std::size_t first_line = 0;
  /// Whether the first stands beside the empty name of an index.
  bool indexed = false;
  /// Whether an empty line, which may have been a missing label, lies among the others.
  bool has_gap = false;

  [[nodiscard]] bool first_recurs() const { return std::count(labels.begin(), labels.end(), labels[0]) > 1; }

  /// Whether the first is a header by its own look: a usual name for the column, or a word above numbers.
  [[nodiscard]] bool first_is_name() const {
    constexpr std::array<std::string_view, 8> kNames{"label",    "labels", "class", "classes",
                                                     "category", "target", "y",     "x"};
    if (labels.size() < 2 || first_recurs()) return indexed;
    const auto numeric = [](const std::string& label) { return is_numeric(label); };
    return indexed || std::find(kNames.begin(), kNames.end(), lower_case(labels[0])) != kNames.end() ||
           (!numeric(labels[0]) && std::all_of(labels.begin() + 1, labels.end(), numeric));
  }
};

LabelLines text_labels(LineReader& lines) {
  const std::string& path = lines.path();
  RecordSplitter splitter(',', Comments::none);
  LabelLines found;
  std::size_t last_line = 0;
  while (const std::optional<std::string_view> text = lines.next()) {
    // A label such as #1 is no comment.
    if (text->starts_with("# ") || (lines.line() == 1 && declares_separator(*text))) continue;
    const Record* record = finish_record(*text, lines, splitter);
    if (record == nullptr) continue;
    if (found.labels.empty()) found = {.first_line = record->line, .indexed = (*record)[0].empty()};
    const std::size_t column = found.indexed ? 1 : 0;
    if (record->width() != column + 1) {
      fail("{}, line {}: expected one label but found {}.\n  Keep one column, and quote a label that has a comma.",
           path, record->line, counted(record->width() - column, "label"));
    }
    found.has_gap = found.has_gap || (last_line > 0 && record->line > last_line + 1);
    last_line = lines.line();
    found.labels.push_back(plain_label((*record)[column]));
  }
  if (found.labels.empty()) fail("{} has no labels.\n  Give one on each line.", path);
  return found;
}

/// `has_header` is asked of the lines of a text file. `folder` has the images that are labelled, if they are files.
template <class HasHeader>
std::vector<std::string> listed_labels(const std::string& source, const HasHeader& has_header,
                                       const Data* folder = nullptr) {
  std::optional<LineReader> text;
  if (!is_npy(source) && !is_idx(source)) text.emplace(source);
  if (folder != nullptr) {
    if (auto named = text ? labels_by_file_name(*text, *folder) : std::nullopt) {
      std::transform(named->begin(), named->end(), named->begin(), plain_label);
      return std::move(*named);
    }
    if (const auto order = surprising_order(*folder->files)) {
      fail(
          "{}: a plain list could follow the images' names or their numbers, since {} in {}.\n  Put each file's name "
          "beside its label, or pad the numbers in the names with zeros.",
          source, *order, folder->name);
    }
  }
  if (!text) return array_labels(is_npy(source) ? read_npy(source) : read_idx(source));
  LabelLines lines = text_labels(*text);
  if (has_header(lines)) lines.labels.erase(lines.labels.begin());
  return std::move(lines.labels);
}

Labels labels_of_rows(const std::string& source, std::size_t rows, const Data* folder) {
  const auto has_header = [&](const LabelLines& lines) {
    // pandas calls a column without a name 0.
    if (lines.labels.size() == rows + 1) return lines.indexed || !lines.first_recurs() || lines.labels[0] == "0";
    // The count alone would take a header above too few labels for one of them.
    return lines.first_is_name() || (lines.has_gap && !lines.first_recurs());
  };
  const auto labels = listed_labels(source, has_header, folder);
  if (labels.size() != rows) {
    fail("{}: {} for {} of data.\n  Give one label for each row, in the same order, and put # before a title.", source,
         counted(labels.size(), "label"), counted(rows, "row"));
  }
  return make_labels(labels, source);
}

}  // namespace

Labels make_labels(const std::vector<std::string>& labels, const std::string& source) {
  if (labels.empty()) fail("{}: the list is empty.\n  Give at least one label.", source);
  std::map<std::string_view, std::size_t> position;
  for (const std::string& label : labels) position.try_emplace(label);
  std::vector<std::pair<double, std::string_view>> order;
  for (const auto& entry : position) {
    require_utf8(entry.first, source);
    const double value = parse_number(entry.first, Decimal::unknown).value_or(HUGE_VAL);
    order.emplace_back(std::isnan(value) ? HUGE_VAL : value, entry.first);
  }
  std::sort(order.begin(), order.end());

  Labels result;
  for (const auto& [value, label] : order) {
    position[label] = result.classes.size();
    result.classes.emplace_back(label);
  }
  result.index.reserve(labels.size());
  for (const std::string& label : labels) result.index.push_back(position[label]);
  return result;
}

Labels read_labels(const std::string& source, std::size_t rows) { return labels_of_rows(source, rows, nullptr); }

Labels read_labels(const std::string& source, const Data& data) {
  return labels_of_rows(source, data.rows(), data.files ? &data : nullptr);
}

Labels read_labels(const std::string& source, std::span<const std::string> classes) {
  const auto labels = listed_labels(source, [&](const LabelLines& lines) {
    if (!lines.indexed && find_column(classes, 0, lines.labels[0])) return false;
    if (lines.first_is_name()) return true;
    fail("{}, line {}: the model knows no class {}.\n  Correct it, or put # and a space before it if it is a header.",
         source, lines.first_line, excerpt(lines.labels[0]));
  });
  return make_labels(labels, source);
}

}  // namespace rectiflow
