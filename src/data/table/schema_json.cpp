#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "data/table/schema.hpp"

namespace rectiflow {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ColumnFormat, name, type, words, missing, decimals, digits, prefix, suffix, pattern,
                                   first_placeholder)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Lattice, origin, step, scale)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Marginal, lattice, knots, shares, least, most)

namespace {

bool is_sound(const Marginal& marginal) {
  const auto rises = [](const std::vector<double>& list) { return std::is_sorted(list.begin(), list.end()); };
  return marginal.knots.size() > 1 && marginal.knots.size() == marginal.shares.size() && rises(marginal.knots) &&
         rises(marginal.shares) && marginal.shares.front() == 0 && marginal.shares.back() == 1 &&
         marginal.least <= marginal.most && marginal.lattice.scale >= 1;
}

bool is_sound(const ColumnSchema& column) {
  constexpr std::size_t kMostDigits = 1000;
  const ColumnFormat& format = column.format;
  const auto names_word = [&](double level) { return level >= 0 && level < format.words.size(); };
  return format.type >= ColumnType::real && format.type <= ColumnType::text && column.classes() > 0 &&
         std::max(format.decimals, format.digits) <= kMostDigits && column.levels.size() == column.shares.size() &&
         std::all_of(column.shares.begin(), column.shares.end(), [](double share) { return share > 0; }) &&
         (!column.marginal || (is_sound(*column.marginal) && !format.has_words())) &&
         (!format.has_words() || std::all_of(column.levels.begin(), column.levels.end(), names_word));
}

}  // namespace

std::string TableSchema::to_json() const {
  nlohmann::json json{{"tilts", tilts}};
  for (const ColumnSchema& column : columns) {
    nlohmann::json entry{{"format", column.format}, {"shares", column.shares}, {"missing", column.missing}};
    if (column.marginal) entry["marginal"] = *column.marginal;
    if (column.levels != std::vector{kPresentCell}) entry["levels"] = column.levels;
    json["columns"].push_back(std::move(entry));
  }
  return json.dump();
}

TableSchema TableSchema::from_json(std::string_view text, std::string_view source) {
  TableSchema schema;
  try {
    const nlohmann::json json = nlohmann::json::parse(text);
    json.at("tilts").get_to(schema.tilts);
    for (const nlohmann::json& entry : json.at("columns")) {
      schema.columns.push_back({entry.at("format"), entry.value("levels", std::vector{kPresentCell}),
                                entry.at("shares"), entry.at("missing")});
      if (entry.contains("marginal")) schema.columns.back().marginal = entry["marginal"].get<Marginal>();
    }
  } catch (const nlohmann::json::exception&) {
    schema.columns.clear();
  }
  const auto sound = [](const ColumnSchema& column) { return is_sound(column); };
  if (schema.columns.empty() || !std::all_of(schema.columns.begin(), schema.columns.end(), sound)) {
    fail("{}: the description of the table's columns is damaged.\n  Copy the file again, or train it again.", source);
  }
  return schema;
}

}  // namespace rectiflow
