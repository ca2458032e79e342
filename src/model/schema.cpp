#include "model/schema.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/blocks.hpp"
#include "core/fail.hpp"
#include "core/random.hpp"
#include "data/words.hpp"
#include "model/columns.hpp"

namespace rectiflow {
namespace {

/// Up to this many classes are coded one-hot. More get random signs, so memory does not grow with rows times classes.
constexpr std::size_t kClassCode = 64;

/// Takes the time column out of `data`, if it is there.
std::vector<double> take_times(const Schema& schema, Data& data) {
  if (!schema.time) return {};
  const std::size_t count = data.values.cols();
  std::optional<std::size_t> position;
  if (!schema.time->name.empty() && !data.columns.empty()) {
    position = find_column(data.columns, 0, schema.time->name);
  } else if (count == schema.columns() + 1) {
    position = schema.time->position;
  }
  if (!position) return {};
  const Matrix times = select_columns(data, {&*position, 1}).values.to_matrix();
  data = select_columns(data, columns_except(count, {&*position, 1}));
  return {times.flat().begin(), times.flat().end()};
}

std::vector<double> trained_snapshots(const Data& data, std::size_t position, std::optional<double> leave_out) {
  const Matrix times = select_columns(data, {&position, 1}).values.to_matrix();
  std::set<double> distinct;
  for (const double time : times.flat()) {
    if (distinct.insert(time).second && distinct.size() > TimeColumn::kMostSnapshots) {
      fail("{}: the time column has over {} different values.\n  Round them to the times of the snapshots.", data.name,
           TimeColumn::kMostSnapshots);
    }
  }
  if (distinct.size() < 2) fail("{}: the time column has one value.\n  A time course needs two or more.", data.name);
  if (leave_out &&
      (*leave_out == *distinct.begin() || *leave_out == *distinct.rbegin() || distinct.erase(*leave_out) == 0)) {
    fail("--leave-out {} is not a snapshot between the first and the last.\n  The times in {} are: {}.", *leave_out,
         data.name, fmt::join(distinct, ", "));
  }
  return {distinct.begin(), distinct.end()};
}

/// Images, or plain rows with a number for each pixel value.
Data pixel_rows(const Schema& schema, const Data& data) {
  if (!data.image) return match_columns(data, {}, schema.columns());
  Data rows = require_images(schema, data);
  rows.values = rows.numbers();
  return rows;
}

}  // namespace

bool Schema::f32_suffices() const {
  return points.f32_suffices() &&
         std::all_of(stages.begin(), stages.end(), [](const Stage& stage) { return stage.units.f32_suffices(); });
}

std::vector<std::size_t> Schema::modelled() const { return columns_except(columns(), given); }

std::vector<std::string> Schema::names_of(std::span<const std::size_t> columns) const {
  std::vector<std::string> selected;
  for (std::size_t j = 0; j < columns.size() && !names.empty(); ++j) selected.push_back(names[columns[j]]);
  return selected;
}

std::size_t Schema::condition_width() const { return given_encoding.dimension() + class_columns(); }

std::size_t Schema::class_columns() const { return std::min(classes.size(), kClassCode); }

void Schema::set_classes(const Labels& labels) {
  if (labels.classes.size() > kClassCode / 2 && 10 * labels.classes.size() > 9 * labels.index.size()) {
    fail(
        "the labels name {} classes for {} rows, such as {}.\n  Give one column of classes that rows share, or use "
        "--given for a measured value.",
        labels.classes.size(), labels.index.size(), excerpt(labels.classes[0]));
  }
  classes = labels.classes;
  class_shares.assign(classes.size(), 0);
  for (const std::size_t index : labels.index) class_shares.at(index) += 1.0 / labels.index.size();
}

std::size_t Schema::class_number(const std::string& name) const {
  if (const auto number = find_column(classes, 0, name)) return *number;
  fail("the model knows no class \"{}\".\n  Its classes are: {}{}.", name,
       fmt::join(std::span(classes).first(std::min(classes.size(), kClassCode)), ", "),
       classes.size() > kClassCode ? ", ..." : "");
}

void Schema::encode_conditions(Rows<const double> given_values, std::span<const std::size_t> class_numbers,
                               Rows<float> out) const {
  const std::size_t continuous = given_encoding.dimension();
  for (std::size_t i = 0; i < out.rows() && continuous > 0; ++i)
    given_encoding.encode_row(given_values.row(i), out.row(i));
  for (std::size_t i = 0; i < class_numbers.size(); ++i) {
    const std::span<float> code = out.row(i).subspan(continuous);
    const bool one_hot = classes.size() <= kClassCode;
    const std::uint64_t bits = one_hot ? std::uint64_t{1} << class_numbers[i] : RandomStream(0).bits(class_numbers[i]);
    for (std::size_t j = 0; j < code.size(); ++j) code[j] = one_hot ? 2.F * (bits >> j & 1) : (bits >> j & 1) - 0.5F;
  }
}

OutputLayout Schema::layout(std::size_t rows) const {
  const bool narrow = given.empty() && f32_suffices();
  return {.columns = names,
          .rows = rows,
          .cols = columns(),
          .numbers = narrow ? OutputLayout::Numbers::f32 : OutputLayout::Numbers::f64,
          .image = image};
}

void Schema::join(Rows<const double> points_part, Rows<const double> given_part, Rows<double> out) const {
  for (std::size_t j = 0, next_given = 0; j < columns(); ++j) {
    const bool is_given = next_given < given.size() && given[next_given] == j;
    for (std::size_t i = 0; i < out.rows(); ++i) {
      out(i, j) = is_given ? given_part(i, next_given) : points_part(i, j - next_given);
    }
    next_given += is_given ? 1 : 0;
  }
}

std::map<double, SortedRows> SortedRows::snapshots() const {
  std::map<double, std::vector<std::size_t>> members;
  for (std::size_t i = 0; i < times.size(); ++i) members[times[i]].push_back(i);
  std::map<double, SortedRows> result;
  for (const auto& [time, rows] : members) result[time].points = select_rows(points, rows);
  return result;
}

Schema make_schema(const Data& data, const FitOptions& options, const Inputs& inputs, bool one_scale) {
  Schema schema;
  Data rest = data;
  if (options.time) {
    const std::size_t position = require_column(data, *options.time, "--time");
    schema.time = {data.columns.empty() ? "" : data.columns[position], position,
                   trained_snapshots(data, position, options.leave_out)};
    rest = select_columns(data, columns_except(data.values.cols(), {&position, 1}));
  }
  schema.names = rest.columns;
  std::set<std::size_t> given;
  for (const std::string& name : options.given) given.insert(require_column(rest, name, "--given"));
  schema.given.assign(given.begin(), given.end());
  if (given.size() == rest.values.cols()) fail("{}: no column is left to model.\n  Keep at least one free.", data.name);
  if (!given.empty()) {
    const Data conditions = select_columns(rest, schema.given);
    schema.given_encoding = bend_tails(fit_encoding({&conditions.values, 1}, false), {&conditions.values, 1});
  }

  const std::vector<std::size_t> modelled = columns_except(rest.values.cols(), schema.given);
  std::vector<Data> sets{select_columns(rest, modelled)};
  if (options.leave_out) {
    const std::size_t position = schema.time->position;
    const Matrix times = select_columns(data, {&position, 1}).values.to_matrix();
    std::vector<std::size_t> kept;
    for (std::size_t i = 0; i < times.rows(); ++i) {
      if (times(i, 0) != *options.leave_out) kept.push_back(i);
    }
    sets[0] = select_rows(sets[0], kept);
  }
  if (inputs.source) sets.push_back(match_columns(*inputs.source, schema.names_of(modelled), modelled.size()));
  std::vector<MatrixView> views;
  views.reserve(sets.size());
  for (const Data& set : sets) views.push_back(set.values);
  schema.points = fit_encoding(views, one_scale);
  if (schema.points.dimension() == 0) {
    fail("{}: every row is the same, so there is nothing to learn.\n  Give rows that differ.", data.name);
  }

  if (inputs.labels) schema.set_classes(*inputs.labels);
  return schema;
}

std::vector<std::size_t> class_numbers(const Schema& schema, const Inputs& inputs, std::size_t rows) {
  if (schema.classes.empty()) {
    if (inputs.labels || inputs.label) fail("the model was trained without labels.\n  Leave the labels out.");
    return {};
  }
  if (inputs.labels.has_value() == inputs.label.has_value()) {
    fail("the model needs the class of each row.\n  Give either --labels FILE or --label CLASS.");
  }
  if (inputs.label) return std::vector<std::size_t>(rows, schema.class_number(*inputs.label));
  if (inputs.labels->index.size() != rows) {
    fail("there are {} labels for {} rows.\n  Give one a row.", inputs.labels->index.size(), rows);
  }
  std::vector<std::size_t> renumbered;
  for (const std::string& name : inputs.labels->classes) renumbered.push_back(schema.class_number(name));
  std::vector<std::size_t> numbers;
  for (const std::size_t index : inputs.labels->index) numbers.push_back(renumbered.at(index));
  return numbers;
}

const Data& require_images(const Schema& schema, const Data& data) {
  const ImageShape& wanted = schema.image.value();
  if (!data.image) fail("{} does not hold images.\n  Give a folder of them, or an array with their axes.", data.name);
  if (*data.image == wanted) return data;
  fail("{} has images of {} x {} x {}, where {} x {} x {} are needed.\n  Read them at that size.", data.name,
       data.image->height, data.image->width, data.image->channels, wanted.height, wanted.width, wanted.channels);
}

SortedRows sort_rows(const Schema& schema, const Data& data, const Inputs& inputs) {
  if (schema.image) return {pixel_rows(schema, data), {}, class_numbers(schema, inputs, data.rows()), {}};
  std::vector<std::string> wanted = schema.names;
  if (schema.time && !wanted.empty()) wanted.push_back(schema.time->name);
  Data rest = points_among(data, wanted);
  std::vector<double> times = take_times(schema, rest);
  rest = match_columns(rest, schema.names, schema.columns());
  return {select_columns(rest, schema.modelled()), select_columns(rest, schema.given),
          class_numbers(schema, inputs, data.rows()), std::move(times)};
}

Data starting_rows(const Schema& schema, const Data& data) {
  if (schema.image) return pixel_rows(schema, require_images(schema, data));
  if (!schema.time) return match_columns(data, schema.names_of(schema.modelled()), schema.points.columns());
  const SortedRows rows = sort_rows(schema, data, {});
  if (rows.times.empty()) return rows.points;
  auto snapshots = rows.snapshots();
  const double first = schema.time->snapshots.front();
  if (!snapshots.contains(first))
    fail("{} has no rows at time {}.\n  Give rows of the first snapshot.", data.name, first);
  return snapshots[first].points;
}

}  // namespace rectiflow
