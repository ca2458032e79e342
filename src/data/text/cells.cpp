#include "data/text/cells.hpp"

#include <csv.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "data/words.hpp"

namespace rectiflow {
namespace {

std::optional<double> parse_plain_number(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (stop != end || error == std::errc::invalid_argument) return std::nullopt;
  if (error != std::errc::result_out_of_range) return value;
  const bool tiny = text.find('-', 1) != std::string_view::npos;
  return std::copysign(tiny ? 0 : HUGE_VAL, text.starts_with('-') ? -1 : 1);
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = !prefix.empty() && text.starts_with(prefix);
  if (found) text.remove_prefix(prefix.size());
  return found;
}

std::string_view take_digits(std::string_view& text) {
  const auto end = std::find_if_not(text.begin(), text.end(), is_digit);
  const std::string_view digits(text.begin(), end);
  text.remove_prefix(digits.size());
  return digits;
}

bool take_group_mark(std::string_view& text, Decimal decimal) {
  const std::string_view other = decimal == Decimal::point ? "," : (decimal == Decimal::comma ? "." : "");
  const std::array<std::string_view, 6> marks{other, " ", "'", "\u00A0", "\u202F", "\u2019"};
  return std::any_of(marks.begin(), marks.end(), [&](std::string_view mark) { return take_prefix(text, mark); });
}

/// Respells a number that has a plus or a typeset minus, groups of thousands, a decimal comma or Fortran's exponent.
std::optional<double> parse_spelled_number(std::string_view text, Decimal decimal) {
  std::string plain;
  if (take_prefix(text, "-") || take_prefix(text, "\u2212")) {
    plain = "-";
  } else if (take_prefix(text, "+") && text.starts_with('-')) {
    return std::nullopt;
  }
  const std::string_view lead = take_digits(text);
  plain += lead;
  const bool may_group = !lead.empty() && lead.size() <= 3 && !lead.starts_with('0');
  while (may_group && !text.starts_with(decimal == Decimal::comma ? ',' : '.') && take_group_mark(text, decimal)) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return std::nullopt;
    plain += group;
  }
  if (decimal == Decimal::comma && (text == "," || text.starts_with('.'))) return std::nullopt;
  if (take_prefix(text, decimal == Decimal::comma ? "," : ".")) {
    plain += '.';
    plain += take_digits(text);
    if (take_prefix(text, "D") || take_prefix(text, "d")) plain += 'e';
  }
  return parse_plain_number(plain += text);
}

bool runs_as_formula(std::string_view text) {
  const std::size_t first = text.find_first_not_of("' \t\r\n");
  if (first == std::string_view::npos || std::string_view("=+-@").find(text[first]) == std::string_view::npos) {
    return false;
  }
  // Signs alone, as in "-" or "++", and signed amounts compute nothing.
  return text.find_first_not_of("+-") != std::string_view::npos && !parse_amount(text, Decimal::unknown);
}

}  // namespace

std::optional<double> parse_number(std::string_view cell, Decimal decimal) {
  if (decimal != Decimal::comma) {
    if (const std::optional<double> value = parse_plain_number(cell)) return value;
  }
  return parse_spelled_number(cell, decimal);
}

std::optional<double> plain_value(std::string_view cell, Decimal decimal) {
  const std::optional<double> value = parse_number(cell, decimal);
  return value && std::isfinite(*value) && !is_code(cell) ? value : std::nullopt;
}

std::size_t written_decimals(std::string_view number, Decimal decimal) {
  if (number.find_first_of("eEdD") != std::string_view::npos) return 1;
  const std::size_t mark = number.find(decimal == Decimal::comma ? ',' : '.');
  return mark == std::string_view::npos ? 0 : number.size() - mark - 1;
}

std::optional<Amount> parse_amount(std::string_view cell, Decimal decimal) {
  static constexpr std::array<std::string_view, 7> kSigns{"$", "\u20AC", "\u00A3", "\u00A5", "\u20B9", "R$", "%"};
  Amount amount;
  const bool negative = cell.size() > 1 && !is_digit(cell[1]) && take_prefix(cell, "-");
  for (const std::string_view sign : kSigns) {
    if (cell.starts_with(sign)) {
      amount.prefix = cell.substr(0, cell.size() - trimmed(cell.substr(sign.size())).size());
      cell.remove_prefix(amount.prefix.size());
    } else if (cell.ends_with(sign)) {
      std::string_view number = trimmed(cell.substr(0, cell.size() - sign.size()));
      if (number.ends_with("\u00A0")) number.remove_suffix(2);
      amount.suffix = cell.substr(number.size());
      cell = number;
    }
  }
  if (decimal == Decimal::unknown) decimal = parse_number(cell, Decimal::point) ? Decimal::point : Decimal::comma;
  const std::optional<double> value = parse_number(cell, decimal);
  if (!value || !std::isfinite(*value) || (negative && cell.starts_with('-'))) return std::nullopt;
  amount.value = negative ? -*value : *value;
  amount.decimals = written_decimals(cell, decimal);
  return amount;
}

std::optional<Amount> parse_quantity(std::string_view cell, std::string_view unit, Decimal decimal) {
  std::optional<Amount> amount = parse_amount(cell, decimal);
  if (amount || trimmed(unit).empty() || !cell.ends_with(trimmed(unit))) return amount;
  amount = parse_amount(trimmed(cell.substr(0, cell.size() - trimmed(unit).size())), decimal);
  if (!amount || !amount->prefix.empty() || !amount->suffix.empty()) return std::nullopt;
  amount->suffix = unit;
  return amount;
}

std::string_view unit_of(std::string_view cell) {
  constexpr std::size_t kLongest = 12;
  const std::size_t end = std::min(cell.find_first_not_of("+-0123456789.,"), cell.size());
  const std::string_view unit = trimmed(cell.substr(end));
  // At most one digit, as in m2, and not the first character.
  const bool fits = end > 0 && is_digit(cell[end - 1]) && !unit.empty() && unit.size() <= kLongest &&
                    unit.find_first_of(" @:") == std::string_view::npos && !is_digit(unit[0]) &&
                    std::count_if(unit.begin(), unit.end(), is_digit) < 2;
  return fits ? cell.substr(end) : std::string_view();
}

bool is_marked_number(std::string_view cell) {
  constexpr std::array<std::string_view, 6> kMarks{"<", ">", "~", "(", "\u2264", "\u2265"};
  const bool marked =
      std::any_of(kMarks.begin(), kMarks.end(), [&](std::string_view mark) { return take_prefix(cell, mark); });
  cell.remove_prefix(std::min(cell.find_first_not_of("= +-"), cell.size()));
  if (unit_of(cell).starts_with(' ')) return true;
  if (take_digits(cell).empty()) return false;
  const bool fraction = (take_prefix(cell, ".") || take_prefix(cell, ",")) && !take_digits(cell).empty();
  if (!fraction) return (marked && cell.size() < 2) || cell == "-";
  // Versions, addresses, dates and ranges go straight on with more digits.
  return cell.find('@') == std::string_view::npos && (cell.size() < 2 || !is_digit(cell[1]) || cell[0] == '(');
}

bool is_email(std::string_view cell) {
  const std::size_t at = cell.find('@');
  return at != std::string_view::npos && at > 0 && cell.find('.', at) != std::string_view::npos;
}

bool is_missing(std::string_view cell) {
  static constexpr std::array<std::string_view, 20> kSpellings{
      "",  "nat", "\\n", "na",   "n/a",     "nan",     "null",  "none",  "<na>",   "?",
      ".", "-",   "--",  "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"};
  constexpr std::size_t kLongest = 7;
  return cell.size() <= kLongest &&
         std::find(kSpellings.begin(), kSpellings.end(), lower_case(std::string(cell))) != kSpellings.end();
}

std::string text_to_cell(std::string_view text, char separator) {
  std::string cell = runs_as_formula(text) ? "'" : "";
  cell += text;
  // Every usual separator is quoted, because a spreadsheet may split at another than ours.
  const bool plain = cell.find_first_of(",;\t\"\r\n") == std::string::npos && cell.find(separator) == std::string::npos;
  if (plain && !cell.empty() && !cell.starts_with('#')) return cell;
  std::string quoted(csv_write(nullptr, 0, cell.data(), cell.size()), '\0');
  csv_write(quoted.data(), quoted.size(), cell.data(), cell.size());
  return quoted;
}

std::string cell_to_text(std::string_view cell) {
  if (runs_as_formula(cell)) take_prefix(cell, "'");
  return std::string(cell);
}

}  // namespace rectiflow
