#include "data/table/values.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/fail.hpp"
#include "data/text/durations.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

/// The fewest digits that read back to `size`, padded with zeros.
std::string padded_digits(double size, std::size_t digits, std::size_t decimals) {
  if (size != 0 && (size < 1e-9 || size >= 1e21)) return fmt::format("{}", size);
  std::array<char, 48> buffer{};
  std::string text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), size, std::chars_format::fixed).ptr);
  const std::size_t whole = std::min(text.find('.'), text.size());
  if (decimals > 0 && whole == text.size()) text += '.';
  if (decimals > 0) text.resize(std::max(text.size(), whole + 1 + decimals), '0');
  return text.insert(0, digits - std::min(digits, whole), '0');
}

[[noreturn]] void refuse_word(const Sheet& sheet, std::size_t column, const ColumnFormat& format, const Word& word) {
  constexpr std::string_view kRemedy = "Fix the cell, leave it empty to mark it missing, or see --missing and --types.";
  if (format.numeric()) sheet.refuse_as_number(column, word, kRemedy);
  fail("{}: {} is not a {} like the column's others.\n  {}", sheet.place(column, word), excerpt(word.text),
       name_of(format.type), kRemedy);
}

}  // namespace

std::string_view name_of(ColumnType type) {
  constexpr std::array<std::string_view, 8> kNames{"real", "integer", "category",   "boolean",
                                                   "date", "time",    "identifier", "text"};
  return kNames.at(static_cast<std::size_t>(type));
}

std::string ColumnFormat::spell(double value) const {
  if (std::isnan(value)) return missing;
  if (has_words()) return words.at(static_cast<std::size_t>(value));
  if (is_duration_pattern(pattern)) return spell_duration({value, decimals}, pattern, digits);
  if (!pattern.empty()) return spell_moment({value, decimals, suffix}, pattern);
  std::string text(value < 0 ? 1 : 0, '-');
  return text.append(prefix).append(padded_digits(std::abs(value), digits, decimals)).append(suffix);
}

bool marks_gap(std::string_view text, const TypeOptions& options, bool among_words) {
  if (options.missing) {
    return text.empty() || std::find(options.missing->begin(), options.missing->end(), text) != options.missing->end();
  }
  return is_missing(text) && !(among_words && lower_case(std::string(text)) == "none");
}

ValueParser::ValueParser(const ColumnFormat& format, Decimal decimal, const TypeOptions& options)
    : format_(format), decimal_(decimal), options_(options) {
  if (format.has_words()) unlisted_ = kRareLevel;
  for (std::size_t k = 0; k < format.words.size(); ++k) {
    by_text_.emplace(format.words[k], k);
    if (const auto number = parse_number(format.words[k], Decimal::unknown)) by_number_.emplace(*number, k);
  }
  for (std::size_t k = 0; k < format.words.size(); ++k) {
    if (by_lower_case_.emplace(lower_case(format.words[k]), k).second) continue;
    // Here case has a meaning, as in the genotypes AA and Aa.
    by_lower_case_.clear();
    break;
  }
  for (const std::string& text : options.missing.value_or(std::vector<std::string>())) {
    if (const auto number = parse_number(text, Decimal::unknown)) by_number_[*number] = kMissingCell;
  }
}

std::optional<double> ValueParser::operator()(double number) const {
  if (const auto entry = by_number_.find(number); entry != by_number_.end()) return entry->second;
  if (format_.numeric()) return number;
  if (format_.pattern.empty() || is_duration_pattern(format_.pattern)) return unlisted_;
  const std::optional<Moment> moment = parse_moment(fmt::format("{}", number), format_.pattern);
  return moment ? std::optional(moment->seconds) : std::nullopt;
}

std::optional<double> ValueParser::operator()(std::string_view text) const {
  if (const auto entry = by_text_.find(text); entry != by_text_.end()) return entry->second;
  if (marks_gap(text, options_, format_.has_words())) return kMissingCell;
  if (format_.has_words()) {
    const auto entry = by_lower_case_.find(lower_case(std::string(text)));
    if (entry != by_lower_case_.end()) return entry->second;
  }
  if (format_.has_words() || format_.withheld()) {
    const std::optional<double> number = plain_value(text, decimal_);
    return number ? (*this)(*number) : unlisted_;
  }
  if (format_.numeric()) {
    const std::optional<Amount> amount = parse_quantity(text, format_.suffix, decimal_);
    return amount ? (*this)(amount->value) : std::nullopt;
  }
  const bool is_duration = is_duration_pattern(format_.pattern);
  std::optional<Moment> moment = (is_duration ? parse_duration : parse_moment)(text, format_.pattern);
  if (!moment && !is_duration) moment = parse_any_moment(text, has_month_first(format_.pattern));
  return moment ? std::optional(moment->seconds) : std::nullopt;
}

void read_values(const Sheet& sheet, std::size_t column, const ColumnFormat& format, const TypeOptions& options,
                 Rows<double> values, std::size_t to) {
  const ValueParser parse(format, sheet.decimal, options);
  std::vector<double> of_word;
  for (const Word& word : sheet.columns[column].words) {
    const std::optional<double> value = parse(word.text);
    if (!value) refuse_word(sheet, column, format, word);
    of_word.push_back(*value);
  }
  for (std::size_t i = 0; i < values.rows(); ++i) {
    const double cell = sheet.cells(i, column);
    const std::optional<double> value = Sheet::holds_word(cell) ? of_word[Sheet::word_in(cell)] : parse(cell);
    if (!value) {
      fail("{}, row {}, column {}: {} is not a {}.\n  Fix the cell, or leave it empty to mark it missing.", sheet.name,
           i + 1, column_label(format.name, column), cell, name_of(format.type));
    }
    values(i, to) = *value;
  }
}

Matrix read_values(const Sheet& sheet, std::span<const ColumnFormat> formats, const TypeOptions& options) {
  Matrix values(sheet.cells.rows(), formats.size());
  for (std::size_t j = 0; j < formats.size(); ++j) read_values(sheet, j, formats[j], options, values, j);
  return values;
}

}  // namespace rectiflow
