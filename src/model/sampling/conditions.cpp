#include "model/sampling/conditions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/random.hpp"
#include "model/columns.hpp"
#include "model/options/option_text.hpp"

namespace rectiflow {
namespace {

[[noreturn]] void refuse_unfilled(const Schema& schema, std::size_t given) {
  const std::size_t column = schema.given[given];
  fail("the model needs a value for the given column {0}.\n  Add --where {0}=VALUE, or --given FILE.",
       schema.names.empty() ? fmt::to_string(column + 1) : schema.names[column]);
}

Data given_by_where(const Schema& schema, const std::vector<std::string>& where) {
  Matrix values(1, schema.given.size());
  std::vector<bool> filled(values.cols());
  for (const std::string& clause : where) {
    const std::size_t sign = clause.rfind('=');
    if (sign == std::string::npos) fail("--where cannot be \"{}\".\n  Write COLUMN=VALUE.", clause);
    const auto column = find_column(schema.names, schema.columns(), clause.substr(0, sign));
    const auto place = std::find(schema.given.begin(), schema.given.end(), column.value_or(schema.columns()));
    if (place == schema.given.end()) {
      fail("--where {}: the model was not trained given that column.\n  Train it with --given {}.", clause,
           clause.substr(0, sign));
    }
    const auto index = static_cast<std::size_t>(place - schema.given.begin());
    if (filled[index]) fail("--where {}: that column has a value already.\n  Give each column once.", clause);
    values(0, index) =
        text::parse_or_fail(text::Number{}, "--where " + clause.substr(0, sign), clause.substr(sign + 1));
    filled[index] = true;
  }
  for (std::size_t j = 0; j < filled.size(); ++j) {
    if (!filled[j]) refuse_unfilled(schema, j);
  }
  return make_data(std::move(values));
}

Data given_rows(const Schema& schema, const Inputs& inputs) {
  if (inputs.given && !inputs.where.empty()) fail("--given and --where both set the conditions.\n  Use one of them.");
  if (!inputs.given) return inputs.where.empty() ? Data() : given_by_where(schema, inputs.where);
  if (schema.given.empty())
    fail("the model was trained with no given columns.\n  Leave out --given, or train with it.");
  const bool whole_rows =
      (schema.names.empty() || inputs.given->columns.empty()) && inputs.given->values.cols() == schema.columns();
  return whole_rows ? select_columns(*inputs.given, schema.given)
                    : match_columns(*inputs.given, schema.names_of(schema.given), schema.given.size());
}

}  // namespace

SampleConditions::SampleConditions(const Schema& schema, const Inputs& inputs, std::uint64_t seed)
    : schema_(schema), seed_(RandomStream(seed, "classes").key()), given_(given_rows(schema, inputs)) {
  if (inputs.label || inputs.labels) {
    listed_classes_ = class_numbers(schema, inputs, inputs.labels ? inputs.labels->index.size() : 1);
  }
  std::partial_sum(schema.class_shares.begin(), schema.class_shares.end(), std::back_inserter(cumulative_shares_));
}

SampleConditions::Block SampleConditions::block(std::size_t first, std::size_t count, const Conditions& now) {
  if (encoded_.rows() < count) {
    encoded_ = Dense<float>(count, schema_.condition_width());
    given_block_ = Matrix(count, schema_.given.size());
  }
  classes_.resize(schema_.classes.empty() ? 0 : count);
  for (std::size_t i = 0; i < classes_.size(); ++i) {
    const double quantile = RandomStream(seed_).uniform(first + i);
    const auto drawn = std::lower_bound(cumulative_shares_.begin(), cumulative_shares_.end() - 1, quantile);
    classes_[i] = listed_classes_.empty() ? drawn - cumulative_shares_.begin()
                                          : listed_classes_[(first + i) % listed_classes_.size()];
    if (!now.classes.empty()) classes_[i] = now.classes[i % now.classes.size()];
  }
  const MatrixView given = now.given.rows() > 0 ? now.given : given_.values;
  for (std::size_t i = 0; i < count && !schema_.given.empty(); ++i) {
    if (given.rows() == 0) refuse_unfilled(schema_, 0);
    given.read((now.given.rows() > 0 ? i : first + i) % given.rows(), given_block_.slice(i, 1));
  }
  schema_.encode_conditions(given_block_.slice(0, count), classes_, encoded_.slice(0, count));
  return {encoded_.slice(0, count), given_block_.slice(0, count)};
}

void check_conditions(const Schema& schema, const Conditions& conditions, std::size_t rows) {
  for (const std::size_t count : {conditions.given.rows(), conditions.classes.size()}) {
    if (count > 1 && count != rows)
      fail("there are {} conditions for {} samples.\n  Give one, or one each.", count, rows);
  }
  if (conditions.given.rows() > 0 && conditions.given.cols() != schema.given.size()) {
    fail("the model has {} given columns, not {}.\n  Give a value for each.", schema.given.size(),
         conditions.given.cols());
  }
  for (const double value : conditions.given.flat()) {
    if (!std::isfinite(value)) fail("a given value is {}.\n  Give finite numbers.", value);
  }
  for (const std::size_t number : conditions.classes) {
    if (number < schema.classes.size()) continue;
    fail("the model has {} classes, so none is number {}.\n  Count them from 0.", schema.classes.size(), number);
  }
}

}  // namespace rectiflow
