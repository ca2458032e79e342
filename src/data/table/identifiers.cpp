#include "data/table/identifiers.hpp"

#include <algorithm>
#include <initializer_list>
#include <string>
#include <vector>

#include "data/table/runs.hpp"
#include "data/table/values.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

/// Up to this many values, a column such as "store_id" or "study name" is a set of categories.
constexpr std::size_t kFewValues = 20;

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }

bool among(std::string_view word, std::initializer_list<std::string_view> list) {
  return std::find(list.begin(), list.end(), word) != list.end();
}

/// The last two words of a name such as "patientID", "first_name" or "E-mail 2", in lower case.
std::pair<std::string, std::string> last_words(std::string_view name) {
  std::pair<std::string, std::string> words;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (!is_upper(name[i]) && !is_lower(name[i])) continue;
    const bool continues = i > 0 && (is_upper(name[i - 1]) || (is_lower(name[i - 1]) && is_lower(name[i])));
    if (!continues) words = {words.second, ""};
    words.second += name[i];
  }
  return {lower_case(words.first), lower_case(words.second)};
}

enum class Hint { none, key, role, personal, remark, axis };

Hint hint_of(std::string_view name) {
  const auto [before, last] = last_words(name);
  const auto personal = [](std::string_view word) {
    return among(word, {"surname", "forename", "firstname", "lastname", "fullname", "username", "nickname", "email",
                        "mail",    "phone",    "telephone", "tel",      "mobile",   "fax",      "ssn",      "passport",
                        "iban",    "mrn",      "address",   "street",   "password", "initials"});
  };
  const auto role = [](std::string_view word) {
    return among(word, {"user", "patient", "customer", "client", "employee", "student", "contact", "doctor", "person",
                        "author", "owner", "subject", "participant", "respondent", "donor"});
  };
  const bool person =
      role(before) || among(before, {"", "first", "last", "middle", "full", "given", "family", "maiden"});
  const bool thing = among(before, {"country", "state", "region", "county", "city", "product", "brand", "category",
                                    "class", "department", "species"});
  const bool numbered = among(last, {"number", "no", "nr", "num"});
  if (personal(last) || (last == "name" && person) || (numbered && personal(before))) return Hint::personal;
  if (numbered && (role(before) || among(before, {"account", "card", "security", "serial", "record", "order", "invoice",
                                                  "policy", "licence", "license", "row"}))) {
    return Hint::key;
  }
  if (among(last, {"id", "uid", "uuid", "guid", "identifier", "userid", "ip"}) || (last == "name" && !thing))
    return Hint::key;
  if (role(last)) return Hint::role;
  if (among(last,
            {"t", "time", "second", "minute", "hour", "day", "week", "month", "year", "age", "step", "epoch", "dose"}))
    return Hint::axis;
  const bool remark = among(last, {"comment", "comments", "note", "notes", "remark", "remarks", "description", "text",
                                   "message", "review", "feedback"});
  return remark ? Hint::remark : Hint::none;
}

std::size_t count_spaces(std::string_view text) {
  return static_cast<std::size_t>(
      std::count_if(text.begin(), text.end(), [](char c) { return c == ' ' || c == '\n'; }));
}

/// Two or three words, the first and the last with capitals, and no digit.
bool is_like_full_name(std::string_view text) {
  const std::size_t spaces = count_spaces(text);
  return spaces >= 1 && spaces <= 2 && !is_lower(text[0]) && !is_lower(text[text.rfind(' ') + 1]) &&
         std::none_of(text.begin(), text.end(), is_digit);
}

double share_of(std::span<const Word> words, bool (*test)(std::string_view)) {
  const auto count = std::count_if(words.begin(), words.end(), [&](const Word& word) { return test(word.text); });
  return static_cast<double>(count) / words.size();
}

}  // namespace

bool named_like_identifier(std::string_view name) {
  const Hint hint = hint_of(name);
  // "patient" may number people, where "cost per patient" does not.
  return hint == Hint::key || hint == Hint::personal || (hint == Hint::role && last_words(name).first.empty());
}

bool numbers_identify(std::string_view name, std::span<const double> numbers, bool written_as_reals) {
  constexpr std::size_t kConvincingRows = 10;
  const auto whole = [](double value) { return value >= 0 && value == std::trunc(value); };
  if (numbers.size() < kSharedRows || !std::all_of(numbers.begin(), numbers.end(), whole)) return false;
  // Row numbers, and numbers too long to be counts that still fit 64 bits. A run of years or days is neither.
  const auto [least, most] = std::minmax_element(numbers.begin(), numbers.end());
  const bool unbroken = *most - *least + 1 == numbers.size() && (*least < 1800 || *most > 2200);
  const bool named = named_like_identifier(name);
  const bool long_code = *least >= 1e14 && *most < 0x1p64;
  if (!named && (written_as_reals || hint_of(name) == Hint::axis || !(unbroken || long_code))) return false;
  std::vector<double> sorted(numbers.begin(), numbers.end());
  std::sort(sorted.begin(), sorted.end());
  const std::size_t distinct = runs_of(sorted).size();
  if (named) return distinct > kFewValues || distinct == sorted.size();
  return distinct >= kConvincingRows && (!unbroken || distinct == sorted.size());
}

std::optional<ColumnType> withheld_type(std::string_view name, std::span<const Word> words) {
  std::size_t rows = 0;
  std::size_t rare_rows = 0;
  std::size_t rare_words = 0;
  std::size_t spaces = 0;
  for (const Word& word : words) {
    rows += word.rows;
    rare_rows += word.rows < kSharedRows ? word.rows : 0;
    rare_words += word.rows < kSharedRows ? 1 : 0;
    spaces += count_spaces(word.text);
  }
  const Hint hint = hint_of(name);
  const bool sentences = spaces >= 3 * words.size();
  if (hint == Hint::remark && spaces >= words.size()) return ColumnType::text;
  if (sentences && 3 * rare_words >= words.size() && hint != Hint::personal) return ColumnType::text;
  // "phone: yes or no" is not a telephone number.
  const bool flag = words.size() <= 3 && rare_words == 0;
  const bool many = words.size() > kFewValues;
  const bool identifies = 2 * rare_rows > rows || share_of(words, is_email) > 0.1 ||
                          (hint == Hint::personal && !flag) || ((hint == Hint::key || hint == Hint::role) && many) ||
                          ((many || hint == Hint::role) && share_of(words, is_like_full_name) > 0.9);
  return identifies ? std::optional(ColumnType::identifier) : std::nullopt;
}

void shape_placeholders(ColumnFormat& format, std::span<const Word> words, std::span<const double> numbers) {
  const auto all_digits = [](std::string_view text) { return std::all_of(text.begin(), text.end(), is_digit); };
  format.decimals = 0;
  if (!words.empty() && share_of(words, all_digits) < 1) {
    format.prefix = format.type == ColumnType::text ? "synthetic text " : "synthetic-";
    format.suffix = share_of(words, is_email) > 0.5 ? "@example.invalid" : "";
    return;
  }
  double largest = numbers.empty() ? 0 : *std::max_element(numbers.begin(), numbers.end());
  for (const Word& word : words) {
    if (is_code(word.text)) format.digits = std::max(format.digits, word.text.size());
    largest = std::max(largest, parse_number(word.text, Decimal::unknown).value_or(0));
  }
  // Numbers start at a round figure above all the real ones, if that fits a double and the width of the codes.
  const double unit = std::pow(10, std::floor(std::log10(std::max(largest, 1.0))));
  const double above = (std::floor(largest / unit) + 1) * unit;
  if (above < std::pow(10, format.digits > 0 ? std::min<std::size_t>(format.digits, 15) : 15)) {
    format.first_placeholder = above;
  }
}

}  // namespace rectiflow
