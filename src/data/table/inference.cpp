#include "data/table/inference.hpp"

#include <algorithm>
#include <exception>
#include <numeric>

#include "core/fail.hpp"
#include "core/team.hpp"
#include "data/columns.hpp"
#include "data/table/identifiers.hpp"
#include "data/table/runs.hpp"
#include "data/table/values.hpp"
#include "data/text/dates.hpp"
#include "data/text/dialect.hpp"
#include "data/text/durations.hpp"
#include "data/text/lines.hpp"
#include "data/words.hpp"

namespace rectiflow {
namespace {

std::size_t rows_of(std::span<const Word> words) {
  return std::accumulate(words.begin(), words.end(), std::size_t{0},
                         [](std::size_t sum, const Word& word) { return sum + word.rows; });
}

bool is_boolean(std::span<const std::string> words) {
  const auto all_among = [&](std::string_view no, std::string_view yes) {
    return std::all_of(words.begin(), words.end(),
                       [&](const std::string& word) { return lower_case(word) == no || lower_case(word) == yes; });
  };
  return all_among("false", "true") || all_among("no", "yes") ||
         (words.size() == 2 && (all_among("f", "t") || all_among("n", "y")));
}

class ColumnSurvey {
 public:
  ColumnSurvey(const Sheet& sheet, std::size_t column, const TypeOptions& options)
      : sheet_(sheet), column_(column), options_(options), numbers_(sheet.numbers(column)) {
    format_.name = sheet.names.empty() ? "" : sheet.names[column];
    format_.decimals = sheet.columns[column].least_decimals;
    std::size_t commonest_gap = 0;
    words_.reserve(sheet.columns[column].words.size());
    for (const Word& word : sheet.columns[column].words) {
      if (!marks_gap(word.text, options, false)) {
        words_.push_back(word);
      } else if (!is_category(word.text) && word.rows > commonest_gap) {
        format_.missing = word.text;
        commonest_gap = word.rows;
      }
    }
  }

  ColumnFormat choose(std::optional<ColumnType> forced) && {
    if (!forced) {
      const bool typed = !sheet_.columns[column_].categorical && (holds_numbers() || holds_moments());
      if (!typed) take_words(withheld_type(format_.name, tally()));
    } else if (*forced == ColumnType::real || *forced == ColumnType::integer) {
      take_numbers();
      if (*forced == ColumnType::integer && format_.type != *forced) refuse_type(*forced, "some are not whole");
      format_.type = *forced;
    } else if (*forced == ColumnType::date || *forced == ColumnType::time) {
      const bool typed = holds_moments() || holds_numbers();
      if (!typed || format_.type != *forced) refuse_type(*forced, "they are not spelled as such");
    } else {
      tally();
      take_words(forced);
    }
    return std::move(format_);
  }

 private:
  static constexpr const char* kCompactDate = "%Y%m%d";
  static constexpr std::size_t kFewNumbers = 20;
  static constexpr std::size_t kSample = 200;
  static constexpr std::size_t kMostWords = 10'000;

  [[nodiscard]] std::string label() const {
    return fmt::format("{}, column {}", sheet_.name, column_label(format_.name, column_));
  }

  [[noreturn]] void refuse_type(ColumnType type, std::string_view why) const {
    fail("{}: its cells cannot have the type {}, because {}.\n  Give it another type in --types.", label(),
         name_of(type), why);
  }

  /// Whether a spelling of a gap is a value after all, where it stands among words.
  [[nodiscard]] bool is_category(const std::string& text) const {
    if (!marks_gap(text, options_, true)) return true;
    if (options_.missing) return false;
    const std::vector<Word>& words = sheet_.columns[column_].words;
    if (text == "-") return std::any_of(words.begin(), words.end(), [](const Word& word) { return word.text == "+"; });
    return sheet_.in_memory && text.size() > 1 && text != "--";
  }

  /// The unit that many words end in, as in "36.7 mm". A few may lack it if the words are too rare to be categories.
  [[nodiscard]] std::string_view shared_unit() const {
    if (words_.size() < kFewNumbers / 2 || named_like_identifier(format_.name)) return {};
    const std::ptrdiff_t exceptions = rows_of(words_) < kSharedRows * words_.size() ? std::ssize(words_) / 4 : 0;
    for (const std::string_view unit : {unit_of(words_.front().text), unit_of(words_.back().text)}) {
      const auto lacks_it = [&](const Word& word) { return unit_of(word.text) != unit; };
      if (!unit.empty() && std::count_if(words_.begin(), words_.end(), lacks_it) <= exceptions) return unit;
    }
    return {};
  }

  /// Measurements in a spelling that is not read would pass for identifiers, and be lost.
  [[nodiscard]] bool holds_marked_numbers() const {
    const std::span<const Word> sample = std::span(words_).first(std::min(words_.size(), kSample));
    std::ptrdiff_t lead = 0;
    for (const Word& word : sample) {
      if (parse_number(word.text, sheet_.decimal)) continue;
      const bool marked = (word.rows < kSharedRows || is_numeric(word.text)) && is_marked_number(word.text);
      lead += (marked ? 1 : -1) * static_cast<std::ptrdiff_t>(word.rows);
    }
    return lead > 0;
  }

  /// True also of numbers with a stray word among them, which is then refused.
  bool holds_numbers() {
    std::size_t others = 0;
    std::size_t other_rows = 0;
    bool others_shared = true;
    const std::string_view unit = shared_unit();
    for (const Word& word : words_) {
      if (is_code(word.text)) return false;
      if (parse_quantity(word.text, unit, sheet_.decimal) || parse_number(word.text, sheet_.decimal)) continue;
      ++others;
      other_rows += word.rows;
      others_shared = others_shared && word.rows >= kSharedRows;
    }
    const std::size_t number_rows = numbers_.size() + rows_of(words_) - other_rows;
    if (others > 0 && named_like_identifier(format_.name)) return false;
    if (others > 0 && (others <= kFewNumbers / 2 || !holds_marked_numbers())) {
      if (number_rows < kSharedRows) return false;
      const std::size_t distinct = words_.size() - others + runs_of(sorted_numbers()).size();
      // Levels such as 1, 2, 3, "4+"; and codes of which some happen to have no letter.
      const bool levels =
          distinct <= kFewNumbers && 20 * other_rows >= number_rows && (other_rows >= number_rows || others_shared);
      if (levels || (others > kFewNumbers / 2 && 4 * other_rows >= number_rows)) return false;
    }
    take_numbers();
    if (format_.type == ColumnType::integer && others == 0 &&
        numbers_identify(format_.name, numbers_, format_.decimals > 0)) {
      format_.type = ColumnType::identifier;
      shape_placeholders(format_, {}, numbers_);
    } else if (others == 0 && holds_compact_dates()) {
      format_ = {.name = format_.name, .type = ColumnType::date, .missing = format_.missing, .pattern = kCompactDate};
    }
    return true;
  }

  [[nodiscard]] bool holds_compact_dates() const {
    const auto is_date = [](double number) {
      return number > 1900'00'00 && number < 2100'00'00 && parse_moment(fmt::format("{}", number), kCompactDate);
    };
    return numbers_.size() >= kSharedRows && std::all_of(numbers_.begin(), numbers_.end(), is_date);
  }

  void take_numbers() {
    bool whole = std::all_of(numbers_.begin(), numbers_.end(),
                             [](double value) { return value == std::trunc(value) && std::abs(value) < 0x1p64; });
    std::size_t decimals = numbers_.empty() ? SIZE_MAX : format_.decimals;
    const std::string_view unit = shared_unit();
    for (const Word& word : words_) {
      const std::optional<Amount> amount = parse_quantity(word.text, unit, sheet_.decimal);
      if (!amount) continue;
      whole = whole && is_whole(amount->value);
      decimals = std::min(decimals, amount->decimals);
      if (is_code(word.text)) format_.digits = word.text.size();
      if (amount->prefix.empty() && amount->suffix.empty()) continue;
      if (format_.prefix.empty() && format_.suffix.empty()) {
        format_.prefix = amount->prefix;
        format_.suffix = amount->suffix;
      }
      if (trimmed(amount->prefix) == trimmed(format_.prefix) && trimmed(amount->suffix) == trimmed(format_.suffix))
        continue;
      fail("{}: {} is not in the unit of the cells above it.\n  Convert the column to one unit, or see --types.",
           sheet_.place(column_, word), excerpt(word.text));
    }
    format_.decimals = decimals == SIZE_MAX ? 0 : decimals;
    format_.type = whole ? ColumnType::integer : ColumnType::real;
  }

  bool holds_moments() {
    if (words_.empty() || numbers_.size() > rows_of(words_)) return false;
    std::vector<std::string_view> sample;
    for (std::size_t i = 0; i < words_.size(); i += words_.size() / kSample + 1) sample.emplace_back(words_[i].text);
    if (holds_durations(sample)) return true;
    std::vector<std::string_view> best;
    for (const std::string& pattern : moment_patterns()) {
      std::vector<std::string_view> fitting;
      std::copy_if(sample.begin(), sample.end(), std::back_inserter(fitting),
                   [&](std::string_view cell) { return parse_moment(cell, pattern).has_value(); });
      if (fitting.size() <= best.size()) continue;
      best = std::move(fitting);
      format_.pattern = pattern;
    }
    if (best.empty() ||
        2 * static_cast<std::size_t>(std::count_if(sample.begin(), sample.end(), is_moment)) <= sample.size()) {
      format_.pattern.clear();
      return false;
    }
    settle_day_and_month();
    format_.decimals = 0;
    for (const std::string_view cell : best) {
      const Moment moment = parse_moment(cell, format_.pattern).value_or(Moment{});
      format_.decimals = std::max(format_.decimals, moment.decimals);
      format_.suffix = moment.zone;
    }
    const bool dated = lower_case(format_.pattern).find("%y") != std::string::npos;
    format_.type = dated ? ColumnType::date : ColumnType::time;
    format_.pattern = with_padding_of(best, format_.pattern);
    return true;
  }

  /// One or two cells past 24:00 are more likely slips in a column of clock times.
  bool holds_durations(std::span<const std::string_view> sample) {
    const auto outruns_clocks = [&](const std::string& pattern) {
      const auto fits = [&](std::string_view cell) { return parse_duration(cell, pattern).has_value(); };
      if (2 * std::count_if(sample.begin(), sample.end(), fits) <= std::ssize(sample)) return false;
      std::size_t rows = 0;
      for (std::size_t i = 0; i < words_.size() && rows < kSharedRows; ++i) {
        const std::optional<Moment> length = parse_duration(words_[i].text, pattern);
        if (length && (length->seconds >= 86400 || pattern[1] == 'K')) rows += words_[i].rows;
      }
      return rows >= kSharedRows;
    };
    const auto found = std::find_if(kDurationPatterns.begin(), kDurationPatterns.end(), outruns_clocks);
    if (found == kDurationPatterns.end()) return false;
    format_ = {.name = format_.name, .type = ColumnType::time, .missing = format_.missing, .pattern = *found};
    for (const std::string_view cell : sample) {
      format_.decimals = std::max(format_.decimals, parse_duration(cell, *found).value_or(Moment{}).decimals);
      if (cell.size() > 1 && is_code(cell.substr(0, 2))) format_.digits = 2;
    }
    return true;
  }

  void settle_day_and_month() {
    const std::string other = mirrored(format_.pattern);
    if (other == format_.pattern) return;
    std::ptrdiff_t lead = 0;
    bool matters = false;
    for (const Word& word : words_) {
      const std::optional<Moment> first = parse_moment(word.text, format_.pattern);
      const std::optional<Moment> second = parse_moment(word.text, other);
      lead += (first ? 1 : 0) - (second ? 1 : 0);
      matters = matters || (first && second && first->seconds != second->seconds);
    }
    if (lead == 0 && matters && !options_.dates) {
      fail(
          "{}: dates such as {} could have the day or the month first.\n  Give --dates day-first or --dates "
          "month-first.",
          label(), excerpt(words_[0].text));
    }
    if (lead != 0 ? lead < 0 : has_month_first(other) == (options_.dates == DateOrder::month_first)) {
      format_.pattern = other;
    }
  }

  std::span<const double> sorted_numbers() {
    if (!std::is_sorted(numbers_.begin(), numbers_.end())) std::sort(numbers_.begin(), numbers_.end());
    return numbers_;
  }

  /// Turns every cell that is not missing into one of `words_`, commonest first.
  std::span<const Word> tally() {
    for (const Word& word : sheet_.columns[column_].words) {
      if (marks_gap(word.text, options_, false) && is_category(word.text)) words_.push_back(word);
    }
    const ColumnFormat plain{.decimals = format_.decimals};
    for (const ValueRun& run : runs_of(sorted_numbers())) words_.push_back({plain.spell(run.value), run.rows});
    const auto commoner = [](const Word& a, const Word& b) { return a.rows > b.rows; };
    if (!std::is_sorted(words_.begin(), words_.end(), commoner))
      std::stable_sort(words_.begin(), words_.end(), commoner);
    return words_;
  }

  void take_words(std::optional<ColumnType> type) {
    format_.type = type.value_or(ColumnType::category);
    if (format_.withheld()) return shape_placeholders(format_, words_, {});
    for (const Word& word : words_) {
      if (word.rows < kSharedRows || format_.words.size() == kMostWords) break;
      if (word.line > 0) require_utf8(word.text, sheet_.place(column_, word));
      format_.words.push_back(word.text);
    }
    if (format_.words.empty()) refuse_type(format_.type, fmt::format("no value stands in {} rows", kSharedRows));
    if (!type && is_boolean(format_.words)) format_.type = ColumnType::boolean;
  }

  const Sheet& sheet_;
  std::size_t column_;
  const TypeOptions& options_;
  std::vector<double> numbers_;
  /// Without those that mark a gap.
  std::vector<Word> words_;
  ColumnFormat format_;
};

/// A value in one row of 200 is no accident of rounding. A constant column is not a tie: points can hold it.
bool has_ties(std::span<const double> sorted) {
  constexpr std::size_t kLeastRows = 5;
  std::size_t longest = 0;
  for (const ValueRun& run : runs_of(sorted)) longest = std::max(longest, run.rows);
  return longest < sorted.size() && longest >= kLeastRows && 200 * longest >= sorted.size();
}

}  // namespace

std::vector<ColumnFormat> suggest_formats(const Sheet& sheet, const TypeOptions& options) {
  std::vector<std::optional<ColumnType>> forced(sheet.columns.size());
  for (const auto& [name, type] : options.types) {
    forced[require_column(sheet.names, forced.size(), name, sheet.name, "--types")] = type;
  }
  // The columns with the most words take longest, so they start first. The fault reported is that of the leftmost.
  std::vector<std::size_t> order(forced.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return sheet.columns[a].words.size() > sheet.columns[b].words.size();
  });
  std::vector<ColumnFormat> formats(forced.size());
  std::vector<std::exception_ptr> faults(forced.size());
  Team(sheet.threads).each_task(order.size(), [&](std::size_t task, std::size_t /*lane*/) {
    const std::size_t j = order[task];
    try {
      formats[j] = ColumnSurvey(sheet, j, options).choose(forced[j]);
    } catch (const InputError&) {
      faults[j] = std::current_exception();
    }
  });
  for (const std::exception_ptr& fault : faults) {
    if (fault) std::rethrow_exception(fault);
  }
  return formats;
}

std::vector<ColumnFormat> infer_formats(const Data& data, const TypeOptions& options) {
  const std::shared_ptr<const Sheet> sheet = sheet_of(data);
  std::vector<ColumnFormat> formats = suggest_formats(*sheet, options);
  Matrix column(sheet->cells.rows(), 1);
  for (std::size_t j = 0; j < formats.size(); ++j) {
    // Only a column of dates can refuse a number, so the others need only their words checked.
    if (formats[j].has_words() || formats[j].withheld()) continue;
    read_values(*sheet, j, formats[j], options, column.slice(0, formats[j].numeric() ? 0 : column.rows()), 0);
  }
  return formats;
}

std::string reason_for_table(const Data& data) {
  if (!data.sheet) return {};
  const Sheet& sheet = *data.sheet;
  const auto name = [&](std::size_t j) { return sheet.names.empty() ? std::string() : sheet.names[j]; };
  for (std::size_t j = 0; j < sheet.columns.size(); ++j) {
    if (!sheet.columns[j].words.empty()) return fmt::format("column {} has text or gaps", column_label(name(j), j));
  }
  constexpr std::size_t kSample = 8192;
  const std::size_t rows = sheet.cells.rows();
  std::vector<double> sample(std::min(rows, kSample));
  for (std::size_t j = 0; j < sheet.columns.size(); ++j) {
    for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = sheet.cells(i * rows / sample.size(), j);
    std::sort(sample.begin(), sample.end());
    if (has_ties(sample)) return fmt::format("column {} has ties", column_label(name(j), j));
    if (named_like_identifier(name(j)) && numbers_identify(name(j), sample, false)) {
      return fmt::format("column {} holds identifiers", column_label(name(j), j));
    }
  }
  return {};
}

}  // namespace rectiflow
