#include <fmt/core.h>

#include "data/sheet.hpp"
#include "fuzz/fuzzer.hpp"
#include "fuzz/table_row.hpp"

namespace rectiflow::fuzz {

std::vector<std::string> seeds() {
  std::string mixed = "id,price,when,kind,ok,at,code\n";
  for (int i = 0; i < 12; ++i) {
    mixed += fmt::format("{0},${1}.50,2020-01-{2:02},\"k{3}\",{4},1{3}:30:0{3}.25,0{1}\n", i, i % 5, i + 1, i % 2,
                         i % 2 == 0 ? "yes" : "NA");
  }
  return {mixed,
          "x,y\n1.5,2\n-3e4,4\n",
          "\xEF\xBB\xBFsep=;\r\n# note\r\na;b\r\n1.234,5;\"x\r\n\"\"y\"\r\n2,5;\r\n",
          "title\n\n 1 2\t3\n4 5 6D-2\n",
          ",d|t\n0,13/02/2021 4:05 PM|5%\n1,3 Mar 2020T10:00:00+01:00|'=1\n",
          "h,d\n25:00:01.5,1 days 00:00:01\n130:05:00,0 days 10:00:00\n24:00:00,31 days 23:59:59\n"};
}

/// From text to a table's schema, and back to text.
void exercise(std::string_view input) {
  const std::string path = as_file(input);
  if (input.size() % 8 == 0) return static_cast<void>(read_labels(path, 2));
  if (input.size() % 8 == 3) {
    const std::vector<std::string> files{"1.png", "x/2.png"};
    const std::array<std::uint8_t, 2> pixels{};
    Data folder = make_images({pixels.data(), 2, 1}, {1, 1, 1});
    folder.files = std::make_shared<const std::vector<std::string>>(files);
    return static_cast<void>(read_labels(path, folder));
  }
  const Data data = read_data(path, {.verbatim = input.size() % 8 == 1, .threads = 1});
  if (input.size() % 8 == 2) require_points(data);
  const std::vector<ColumnFormat> formats = infer_formats(data);
  const Matrix values = read_values(*sheet_of(data), formats, {});
  const TableSchema schema = TableSchema::from_json(fit_schema(formats, values).to_json(), "the schema");
  static_cast<void>(schema.encode(values));
  spell_one_row(schema);
}

}  // namespace rectiflow::fuzz
