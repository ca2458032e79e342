#include "model/options/option_text.hpp"

namespace rectiflow {
namespace {

text::Choice<ColumnType> type_choice() {
  text::Choice<ColumnType> choice;
  for (int k = 0; k <= static_cast<int>(ColumnType::text); ++k)
    choice.names.push_back(name_of(static_cast<ColumnType>(k)));
  return choice;
}

struct ColumnTypes {
  using Types = std::map<std::string, ColumnType>;

  [[nodiscard]] static std::string describe() { return "COLUMN=TYPE,..."; }
  [[nodiscard]] static std::string expected() { return "pairs such as zip=category, with " + type_choice().expected(); }
  [[nodiscard]] static std::optional<Types> parse(std::string_view list) {
    Types types;
    for (const std::string& pair : text::split_list(list)) {
      const std::size_t sign = pair.rfind('=');
      const auto type = sign == std::string::npos ? std::nullopt : type_choice().parse(pair.substr(sign + 1));
      if (!type || !types.emplace(pair.substr(0, sign), *type).second) return std::nullopt;
    }
    return types;
  }
  [[nodiscard]] static std::optional<std::string> print(const Types& types) {
    std::vector<std::string> pairs;
    for (const auto& [name, type] : types) pairs.push_back(fmt::format("{}={}", name, name_of(type)));
    return text::ColumnNames::print(pairs);
  }
};

struct Spellings {
  [[nodiscard]] static std::string describe() { return "WORDS"; }
  [[nodiscard]] static std::string expected() { return "words separated by commas"; }
  [[nodiscard]] static std::optional<std::vector<std::string>> parse(std::string_view list) {
    return text::split_list(list);
  }
  [[nodiscard]] static std::string print(const std::vector<std::string>& words) {
    return fmt::format("{}", fmt::join(words, ","));
  }
};

}  // namespace

std::span<const Option<TypeOptions>> type_options() {
  static const std::vector<Option<TypeOptions>> table{
      text::option("types", &TypeOptions::types, ColumnTypes{},
                   "Tables: overrides inferred types, with " + type_choice().expected()),
      text::option("dates", &TypeOptions::dates, text::Choice<DateOrder>{{"day-first", "month-first"}},
                   "Tables: settles dates such as 03/04/2021"),
      text::option("missing", &TypeOptions::missing, Spellings{},
                   "Tables: what marks a missing value besides an empty cell, in place of NA, null, ? and the like"),
  };
  return table;
}

}  // namespace rectiflow
