#include "rectiflow/table.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <fstream>
#include <functional>
#include <nlohmann/json.hpp>

#include "data/table/inference.hpp"
#include "data/table/values.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace rectiflow::testing {
namespace {

using ::testing::ElementsAre;
using Cells = std::vector<std::string>;

/// The cell as the file has it, for data that was read verbatim.
std::string cell_text(const Data& data, std::size_t row, std::size_t column) {
  return data.sheet->columns[column].words[Sheet::word_in(data.sheet->cells(row, column))].text;
}

class TableTest : public Scratch {
 protected:
  /// A file whose second column has `cells`, three times over.
  [[nodiscard]] Data column(const Cells& cells, std::string_view name = "x", std::size_t repeats = 3) const {
    std::string text = fmt::format("weight\t{}\n", name);
    for (std::size_t i = 0; i < repeats * cells.size(); ++i)
      text += fmt::format("{}.5\t{}\n", i, cells[i % cells.size()]);
    return read_data(write("t.tsv", text));
  }

  static Cells generate(std::size_t count, const std::function<std::string(std::size_t)>& cell) {
    Cells cells;
    for (std::size_t i = 0; i < count; ++i) cells.push_back(cell(i));
    return cells;
  }

  [[nodiscard]] ColumnType type_of(const Cells& cells, std::string_view name = "x", std::size_t repeats = 3) const {
    return infer_formats(column(cells, name, repeats)).at(1).type;
  }

  void expect_round_trip(ColumnType type, const Cells& cells, const TypeOptions& options = {}) const {
    SCOPED_TRACE(cells[0]);
    const Data data = column(cells);
    const std::vector<ColumnFormat> formats = infer_formats(data, options);
    EXPECT_EQ(formats.at(1).type, type);
    const Matrix values = read_values(*data.sheet, formats, options);
    EXPECT_EQ(generate(cells.size(), [&](std::size_t i) { return formats[1].spell(values(i, 1)); }), cells);
  }

  [[nodiscard]] std::string refusal(const Cells& cells, const TypeOptions& options = {}) const {
    return message_of([&] { return infer_formats(column(cells, "x", 1), options); });
  }
};

TEST_F(TableTest, EveryTypeIsFoundAndWrittenBackAsItWasSpelled) {
  expect_round_trip(ColumnType::real, {"1.5", "-2", "0.000012", "NA"});
  expect_round_trip(ColumnType::real, {"1.50", "2.00", ""});
  expect_round_trip(ColumnType::real, {"$1.50", "-$2.25", "$300.00"});
  expect_round_trip(ColumnType::integer, {"41.0", "7.0"});
  expect_round_trip(ColumnType::integer, {"12 %", "7 %", "?"});
  expect_round_trip(ColumnType::category, {"north", "None", "São Paulo", "N/A"});
  expect_round_trip(ColumnType::category, {"01234", "90210", "00501"});
  expect_round_trip(ColumnType::category, {"1", "2", "3", "4+"});
  expect_round_trip(ColumnType::category, {"M", "F"});
  expect_round_trip(ColumnType::boolean, {"TRUE", "FALSE", ""});
  expect_round_trip(ColumnType::date, {"2024-02-29", "1931-12-01", "NaT"});
  expect_round_trip(ColumnType::date, {"03/04/2021", "25/12/2020"});
  expect_round_trip(ColumnType::date, {"3/4/2021 9:05", "12/25/2020 17:30"});
  expect_round_trip(ColumnType::time, {"3:05:09", "24:00:00", "137:59:59", "48:10:00", "0:00:07"});
  expect_round_trip(ColumnType::time, {"03:05", "45:30", "59:59", "61:00"});
  expect_round_trip(ColumnType::time, {"0 days 03:05:00.50", "1 days 00:00:00.25", "412 days 23:59:59.00"});
  expect_round_trip(ColumnType::date, {"01.02.2020", "03.04.2020"});
  expect_round_trip(ColumnType::date, {"5 March 2021", "17 May 1999"});
  expect_round_trip(ColumnType::date, {"05-JAN-21", "17-NOV-99"});
  expect_round_trip(ColumnType::date, {"Jan 5, 2021", "Nov 17, 1999"});
  expect_round_trip(ColumnType::date, {"20240229", "19991231", ""});
  expect_round_trip(ColumnType::integer, {"20240229", "19991232"});
  expect_round_trip(ColumnType::date, {"2021-03", "1999-11"});
  expect_round_trip(ColumnType::date, {"2024-02-29T23:59:59.250Z", "1969-12-31T00:00:01.125Z"});
  expect_round_trip(ColumnType::date, {"2024-02-29 08:00:00+02:00", "2024-03-01 18:30:00+02:00"});
  expect_round_trip(ColumnType::time, {"08:15:00", "23:59:59"});
  expect_round_trip(ColumnType::time, {"8:15 AM", "12:30 PM"});
}

TEST_F(TableTest, OptionsOverrideWhatIsInferred) {
  expect_round_trip(ColumnType::category, {"7", "1", "2"}, {.types = {{"x", ColumnType::category}}});
  expect_round_trip(ColumnType::integer, {"007", "012"}, {.types = {{"2", ColumnType::integer}}});
  EXPECT_THAT(infer_formats(column({"EU", "NA", ""}), {.missing = Cells{}})[1].words, ElementsAre("EU", "NA"));
  const TypeOptions coded{.missing = Cells{"-999", "unknown"}};
  const Data data = column({"-999", "unknown", "1.5"});
  const Matrix values = read_values(*data.sheet, infer_formats(data, coded), coded);
  EXPECT_TRUE(std::isnan(values(0, 1)) && std::isnan(values(1, 1)) && values(2, 1) == 1.5);
  EXPECT_THAT(refusal({"1.5"}, {.types = {{"y", ColumnType::real}}}), HasSubstr("has no column \"y\""));
  EXPECT_THAT(refusal({"1.5"}, {.types = {{"x", ColumnType::integer}}}), HasSubstr("not whole"));
}

TEST_F(TableTest, DayOrMonthFirstIsNeverGuessed) {
  EXPECT_THAT(refusal({"01/02/2020", "03/04/2020"}), AllOf(HasSubstr("day or the month"), HasSubstr("--dates")));
  const Data data = column({"01/02/1970"});
  for (const auto& [order, days] : {std::pair{DateOrder::day_first, 31}, {DateOrder::month_first, 1}}) {
    EXPECT_EQ(read_values(*data.sheet, infer_formats(data, {.dates = order}), {})(0, 1), days * 86'400);
  }
}

TEST_F(TableTest, AStrayWordIsRefusedByLineAndColumn) {
  for (const std::size_t rows : {5, 5000}) {
    Cells cells = generate(rows, [](std::size_t i) { return std::to_string(i % 7); });
    cells.emplace_back("oops");
    EXPECT_THAT(refusal(cells), HasSubstr(fmt::format("line {}, column \"x\": \"oops\" is not a number", rows + 2)));
  }
  EXPECT_THAT(refusal(generate(90, [](std::size_t i) { return i % 3 == 2 ? "unknown" : std::to_string(i); })),
              AllOf(HasSubstr("line 4"), HasSubstr("--missing")));
  EXPECT_THAT(refusal({"2020-01-01", "2020-01-02", "2021-02-30"}), HasSubstr("line 4, column \"x\": \"2021-02-30\""));
}

TEST_F(TableTest, IdentifiersAndFreeTextAreSpotted) {
  const auto many = [](const char* form) {
    return generate(40, [=](std::size_t i) {
      return fmt::format(fmt::runtime(form), i + 1, char('a' + i % 26), char('a' + i / 26));
    });
  };
  EXPECT_EQ(type_of(many("P-{0}"), "x", 1), ColumnType::identifier);
  EXPECT_EQ(type_of(many("{0}"), "x", 1), ColumnType::identifier);
  EXPECT_EQ(type_of(many("{0}7"), "patientID"), ColumnType::identifier);
  EXPECT_EQ(type_of(many("{0}7"), "patient"), ColumnType::identifier);
  EXPECT_EQ(type_of(many("{0}7"), "contact no"), ColumnType::identifier);
  EXPECT_EQ(type_of(many("S{0}"), "Subject"), ColumnType::identifier);
  EXPECT_EQ(type_of(many("{0}7"), "cost per patient"), ColumnType::integer);
  EXPECT_EQ(type_of(many("Ann L{1}{2}")), ColumnType::identifier);
  EXPECT_EQ(type_of({"ann@example.org", "bob@example.org"}), ColumnType::identifier);
  EXPECT_EQ(type_of({"Ann", "Bob", "Cy", "Di"}, "first_name"), ColumnType::identifier);
  EXPECT_EQ(type_of(many("came back after {0} days"), "x", 1), ColumnType::text);
  EXPECT_EQ(type_of({"Ann Lee", "Bob Ray"}, "doctor"), ColumnType::identifier);
  EXPECT_EQ(type_of(many("Land{1}{2}"), "country_name"), ColumnType::category);
  EXPECT_EQ(type_of({"felt fine", "no change"}, "Notes"), ColumnType::text);

  EXPECT_EQ(type_of(many("{0}7"), "paid"), ColumnType::integer);
  EXPECT_EQ(type_of(many("19{0:02}"), "x", 1), ColumnType::integer);
  EXPECT_EQ(type_of({"A", "B", "C", "D"}, "studyName"), ColumnType::category);
  EXPECT_EQ(type_of({"yes", "no"}, "phone"), ColumnType::boolean);
}

TEST_F(TableTest, PlaceholdersKeepTheShapeOfCodesAndAvoidTheRealOnes) {
  const ColumnFormat format =
      infer_formats(column(generate(250, [](std::size_t i) { return fmt::format("{:06}", i); }), "x", 1))[1];
  EXPECT_EQ(format.spell(format.first_placeholder), "000300");
  EXPECT_TRUE(format.words.empty());
}

TEST_F(TableTest, TablesOfTextAreFoundHoweverTheyAreSaved) {
  const auto repeated = [](const std::string& rows) { return rows + rows + rows + rows + rows + rows; };
  const auto expect = [&](const std::string& text, const Cells& names, const Cells& first) {
    SCOPED_TRACE(text);
    const Data data = read_data(write("t.csv", text), {.verbatim = true});
    EXPECT_EQ(data.columns, names);
    ASSERT_EQ(data.sheet->cells.rows(), 12);
    EXPECT_EQ(generate(data.sheet->cells.cols(), [&](std::size_t j) { return cell_text(data, 0, j); }), first);
  };
  expect("a,b\n" + repeated("x 1 2,y\nz 3 4,w\n"), {"a", "b"}, {"x 1 2", "y"});
  expect("Survey\n2024\n\na;b\n" + repeated("x, y;z\nw;v\n"), {"a", "b"}, {"x, y", "z"});
  expect(repeated("x,y\nz,w\n"), {}, {"x", "y"});
  expect(repeated("25, Private, \n38, ?, 4\n"), {}, {"25", "Private", ""});
  expect("a b\n" + repeated("\"x y\"  1\nz 2\n"), {"a", "b"}, {"x y", "1"});
  expect("city\n" + repeated("New York\nSan Jose\n"), {"city"}, {"New York"});
  expect("colour,n\n" + repeated("#ff0000,1\n#00ff00,2\n"), {"colour", "n"}, {"#ff0000", "1"});
  expect("land,2019,2020\n" + repeated("x,1.5,2\ny,3,1\n"), {"land", "2019", "2020"}, {"x", "1.5", "2"});
  expect("a,b\n" + repeated(",\n2020-01-01,y\n"), {"a", "b"}, {"", ""});
  expect("a;b;c\n" + repeated("x;1,5;2,5\ny;3,5;\n"), {"a", "b", "c"}, {"x", "1,5", "2,5"});
  EXPECT_THAT(read_data(write("t.csv", "1,x\n2,3\n"), {.header = true}).columns, ElementsAre("1", "x"));
  EXPECT_EQ(read_data(write("t.csv", "a,b\nc,d\n"), {.header = false}).sheet->cells.rows(), 2);
}

TEST_F(TableTest, CellsSurviveWritingAndNoFormulaIsLeftLive) {
  const Cells cells{"=1+1", "@cmd", "-2+3", "-1.5", "-", "", "a,\"b\"\nc", "<=50K", "#1"};
  RowWriter writer(path("t.csv"), {.columns = Cells(cells.size(), "x"), .rows = 1, .cols = cells.size()});
  writer.write(cells);
  writer.commit();
  EXPECT_THAT(read("t.csv"), HasSubstr("\n'=1+1,'@cmd,'-2+3,-1.5,-,,\"a,\"\"b\"\"\nc\",<=50K,\"#1\"\n"));
  const Data data = read_data(path("t.csv"), {.verbatim = true});
  EXPECT_EQ(generate(cells.size(), [&](std::size_t j) { return cell_text(data, 0, j); }), cells);
}

TEST_F(TableTest, MeasuredTiesMakeATableAndAccidentalOnesDoNot) {
  const auto rounded = [&](int decimals) {
    const Cells cells = generate(100'000, [=](std::size_t i) { return fmt::format("{:.{}f}", std::sin(i), decimals); });
    return reason_for_table(column(cells, "x", 1));
  };
  EXPECT_THAT(rounded(1), HasSubstr("\"x\" has ties"));
  EXPECT_EQ(rounded(5), "");
  EXPECT_EQ(reason_for_table(column({"7"}, "x", 50)), "");
  EXPECT_THAT(reason_for_table(column({"1.5", ""})), HasSubstr("gaps"));
}

TEST(PublishedTables, CsvSpectrumReadsAsExpected) {
  const char* folder = std::getenv("RECTIFLOW_TEST_DATA");
  if (folder == nullptr) GTEST_SKIP() << "RECTIFLOW_TEST_DATA is not set";
  const std::filesystem::path root = std::filesystem::path(folder) / "formats/csv-spectrum";
  for (const auto& entry : std::filesystem::directory_iterator(root / "csvs")) {
    SCOPED_TRACE(entry.path());
    EXPECT_NO_THROW(static_cast<void>(infer_formats(read_data(entry.path()))));
    const Data data = read_data(entry.path(), {.verbatim = true});
    const auto rows =
        nlohmann::json::parse(std::ifstream(root / "json" / entry.path().filename().replace_extension("json")));
    ASSERT_EQ(data.sheet->cells.rows(), rows.size());
    ASSERT_EQ(data.columns.size(), rows[0].size());
    for (std::size_t k = 0; k < data.sheet->cells.size(); ++k) {
      const std::size_t j = k % data.columns.size();
      std::string expected = rows[k / data.columns.size()].at(data.columns[j]);
      std::erase(expected, '\r');
      EXPECT_EQ(cell_text(data, k / data.columns.size(), j), expected);
    }
  }
}

TEST_F(TableTest, MeasurementsAreNotTakenForIdentifiers) {
  const auto many = [](const char* form) {
    return generate(30, [=](std::size_t i) { return fmt::format(fmt::runtime(form), i + 11); });
  };
  EXPECT_EQ(type_of(many("{}.5e29"), "x", 1), ColumnType::real);
  EXPECT_EQ(type_of(many("{}.5e15"), "x", 1), ColumnType::integer);
  EXPECT_EQ(type_of(many("{}"), "Day", 1), ColumnType::integer);
  EXPECT_EQ(type_of(many("4000{}0012345678"), "x", 1), ColumnType::identifier);
  expect_round_trip(ColumnType::real, many("{}.5 mm"));
  expect_round_trip(ColumnType::integer, many("-{}°C"));
  for (const char* form : {"<{}.5", "({})", "{}.5-", "{}.5 ± 0.1"}) {
    EXPECT_THAT(refusal(many(form)), AllOf(HasSubstr("line 2"), HasSubstr("is not a number"))) << form;
  }
  EXPECT_THAT(refusal(many("{},5")), HasSubstr("decimal"));
  for (const char* form : {"10.0.{}.1", "(555) 01{}", "{}.5@example.org", "{0}A{0}"}) {
    EXPECT_EQ(type_of(many(form), "x", 1), ColumnType::identifier) << form;
  }
}

TEST_F(TableTest, AColumnHasOneUnit) {
  const Cells months = generate(30, [](std::size_t i) { return fmt::format("{} month{}", i, i == 1 ? "" : "s"); });
  EXPECT_EQ(type_of(months), ColumnType::category);
  EXPECT_THAT(refusal(generate(30, [](std::size_t i) { return fmt::format("{} {}", i, i % 2 == 0 ? "g" : "kg"); })),
              HasSubstr("is not a number"));
  EXPECT_THAT(refusal({"$5", "$7", "€6"}), HasSubstr("line 4, column \"x\": \"€6\" is not in the unit"));
  EXPECT_THAT(refusal(generate(30, [](std::size_t i) { return fmt::format("{} {}", i, i == 9 ? "g" : "kg"); })),
              HasSubstr("line 11, column \"x\": \"9 g\""));
}

TEST_F(TableTest, AMinusIsACategoryBesideAPlus) {
  EXPECT_THAT(infer_formats(column({"+", "-", "."}))[1].words, ElementsAre("+", "-"));
  EXPECT_THAT(infer_formats(column({"a", "-"}))[1].words, ElementsAre("a"));
}

TEST_F(TableTest, ACategoryIsFoundInAnotherLetterCaseUnlessCaseTellsSomeApart) {
  const auto value_of = [](const Cells& words, std::string_view cell) {
    return ValueParser({.type = ColumnType::category, .words = words}, Decimal::point, {})(cell);
  };
  EXPECT_EQ(value_of({"male", "female"}, "FEMALE"), 1);
  EXPECT_EQ(value_of({"AA", "Aa"}, "aa"), kRareLevel);
}

TEST_F(TableTest, AFirstRowOfWordsDoesNotBecomeTheNames) {
  EXPECT_TRUE(read_data(write("t.csv", "Ann,Leeds,F\nBob,York,M\nDi,Hull,F\nEve,Bath,F\n")).columns.empty());
  EXPECT_TRUE(read_data(write("t.csv", "Ann,ann@example.org\nBob,bob@example.org\n")).columns.empty());
}

TEST_F(TableTest, ARowOfTotalsIsLeftOut) {
  EXPECT_EQ(read_data(write("t.csv", "k,x\na,1.5\nb,2\na,3\nTotal,6.5\n")).rows(), 3);
  EXPECT_EQ(read_data(write("t.csv", "k,x\na,1.5\nb,2\na,3\nTotal,7\n")).rows(), 4);
  std::string text = "x,y,z\n";
  for (int i = 0; i < 12; ++i) text += "2,2,2\n";
  const Data points = read_data(write("t.csv", text + "Sum:,24,\n"));
  EXPECT_EQ(points.values.to_matrix(), Matrix(12, 3, 2));
  EXPECT_THAT(points.notes, ElementsAre(HasSubstr("totals")));
}

}  // namespace
}  // namespace rectiflow::testing
