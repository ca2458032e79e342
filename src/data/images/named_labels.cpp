#include "data/images/named_labels.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <unordered_map>

#include "core/fail.hpp"
#include "data/images/listing.hpp"
#include "data/text/dialect.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

/// Finds an image by its path, its name, or its name without the extension.
class FileIndex {
 public:
  explicit FileIndex(const std::vector<std::string>& files) {
    for (std::size_t i = 0; i < files.size(); ++i) add(files[i], i);
    // A whole path wins over another file's shorter name.
    const auto whole_paths = images_;
    for (std::size_t i = 0; i < files.size(); ++i) {
      std::filesystem::path path = files[i];
      add(path.filename(), i);
      add(path.stem(), i);
      add(path.replace_extension(), i);
    }
    for (const auto& [key, image] : whole_paths) images_[key] = image;
  }

  /// `name` may begin with the folders that lead to the images.
  [[nodiscard]] std::optional<std::size_t> find(std::string name) const {
    std::replace(name.begin(), name.end(), '\\', '/');
    for (std::size_t start = 0;;) {
      if (const auto found = images_.find(key_of(name.substr(start))); found != images_.end()) return found->second;
      start = name.find('/', start) + 1;
      if (start == 0) return std::nullopt;
    }
  }

 private:
  /// A spreadsheet takes the zeros off the front of a number.
  static std::string key_of(std::string name) {
    if (std::all_of(name.begin(), name.end(), is_digit))
      name.erase(0, std::min(name.find_first_not_of('0'), name.size() - 1));
    return lower_case(std::move(name));
  }

  void add(const std::string& name, std::size_t image) {
    auto& known = images_.try_emplace(key_of(name), image).first->second;
    if (known != image) known.reset();
  }

  /// Empty for a name that several images have.
  std::unordered_map<std::string, std::optional<std::size_t>> images_;
};

struct Row {
  std::size_t line;
  std::array<std::string, 2> cells;
};

/// Empty for a plain list, which may have an unnamed index or spaces in its labels.
std::vector<Row> read_rows(LineReader& lines) {
  const std::vector<std::string> head = lines.peek(100);
  const char separator = find_separator(head);
  const std::vector<Record> records = split_lines(head, separator);
  if (records.empty()) return {};
  const std::size_t first = records.front()[0].empty() ? 1 : 0;
  const Record& typical = records.back();
  if (typical.width() <= first) return {};
  const bool starts_with_image = has_image_extension(std::string(typical[first]));
  if (typical.width() == first + 1 && starts_with_image) {
    fail("{}: {} has no label.\n  Put one beside each file's name.", lines.path(), excerpt(typical[first]));
  }
  if (typical.width() == first + 1 || (separator == ' ' && !starts_with_image)) return {};

  std::vector<Row> rows;
  RecordSplitter splitter(separator);
  while (const Record* record = next_record(lines, splitter)) {
    if (record->width() == first + 2) {
      rows.push_back({record->line, {std::string((*record)[first]), std::string((*record)[first + 1])}});
    } else if (record->width() == typical.width()) {
      fail("{}, line {}: there are {} columns.\n  Keep two: the name of a file, and its label.", lines.path(),
           record->line, record->width() - first);
    }
  }
  return rows;
}

/// The column that names more different images. Numbered classes may look like the names of a few.
std::size_t column_of_names(const std::vector<Row>& rows, const FileIndex& index, std::size_t images) {
  const auto named_by = [&](std::size_t column) {
    std::vector<bool> named(images);
    for (const Row& row : rows) {
      if (const auto image = index.find(row.cells.at(column))) named[*image] = true;
    }
    return std::count(named.begin(), named.end(), true);
  };
  return named_by(1) > named_by(0) ? 1 : 0;
}

}  // namespace

std::optional<std::vector<std::string>> labels_by_file_name(LineReader& lines, const Data& images) {
  const std::vector<Row> rows = read_rows(lines);
  if (rows.empty()) return std::nullopt;
  const std::vector<std::string>& files = *images.files;
  const FileIndex index(files);
  const std::size_t names = column_of_names(rows, index, files.size());

  std::vector<std::string> labels(files.size());
  for (const Row& row : rows) {
    const auto image = index.find(row.cells.at(names));
    if (!image) continue;
    const std::string& label = row.cells.at(1 - names);
    if (!labels[*image].empty() && labels[*image] != label) {
      fail("{}, line {}: {} has the label {} here, and {} above.\n  Keep one of them.", lines.path(), row.line,
           excerpt(files[*image]), excerpt(label), excerpt(labels[*image]));
    }
    labels[*image] = label;
  }
  if (const auto gap = std::find(labels.begin(), labels.end(), ""); gap != labels.end()) {
    fail("{} has no label for {} in {}, such as {}.\n  Give each a row with that name and a label, or move them out.",
         lines.path(), counted(std::count(gap, labels.end(), ""), "image"), images.name,
         excerpt(files[gap - labels.begin()]));
  }
  return labels;
}

}  // namespace rectiflow
