#include "model/conditions.hpp"

#include <algorithm>
#include <numeric>

#include "core/random.hpp"
#include "model/columns.hpp"
#include "model/option_text.hpp"

namespace rectiflow {
namespace {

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
    if (filled[j]) continue;
    const std::string name = schema.names.empty() ? fmt::to_string(schema.given[j] + 1) : schema.names[schema.given[j]];
    fail("the model needs a value for the given column {0}.\n  Add --where {0}=VALUE, or --given FILE.", name);
  }
  return make_data(std::move(values));
}

Data given_rows(const Schema& schema, const Inputs& inputs) {
  if (inputs.given && !inputs.where.empty()) fail("--given and --where both set the conditions.\n  Use one of them.");
  if (!inputs.given)
    return schema.given.empty() && inputs.where.empty() ? Data() : given_by_where(schema, inputs.where);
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

SampleConditions::Block SampleConditions::block(std::size_t first, std::size_t count) {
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
  }
  for (std::size_t i = 0; i < count && !schema_.given.empty(); ++i) {
    given_.values.read((first + i) % given_.values.rows(), given_block_.slice(i, 1));
  }
  schema_.encode_conditions(given_block_.slice(0, count), classes_, encoded_.slice(0, count));
  return {encoded_.slice(0, count), given_block_.slice(0, count)};
}

}  // namespace rectiflow
