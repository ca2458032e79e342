#include "rectiflow/data.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace rectiflow::testing {
namespace {

using ::testing::ElementsAre;
using LabelsTest = Scratch;

TEST_F(LabelsTest, TheRowCountSettlesWhetherThereIsAHeader) {
  for (const char* text : {"red fox\ncat\nred fox\n", "kind\r\n\"red fox\"\r\ncat\r\nred fox\r\n\r\n",
                           ",kind\n0,red fox\n1,cat\n2,red fox\n", "# kind\nred fox\ncat\nred fox"}) {
    const Labels labels = read_labels(write("l.csv", text), 3);
    EXPECT_THAT(labels.classes, ElementsAre("cat", "red fox")) << text;
    EXPECT_THAT(labels.index, ElementsAre(1, 0, 1)) << text;
  }
}

TEST_F(LabelsTest, NumbersSortByValueAndCodesKeepTheirZeros) {
  const std::string file = write("l.txt", "1.200000000000000000e+01\n2.0\n2\n007\n");
  EXPECT_THAT(read_labels(file, 4).classes, ElementsAre("2", "007", "12"));
}

TEST_F(LabelsTest, TheWrongNumberOfLabelsIsRefused) {
  EXPECT_THAT(message_of([&] { return read_labels(write("l.csv", "a\nb\n"), 5); }), HasSubstr("2 labels for 5 rows"));
  EXPECT_THAT(message_of([&] { return read_labels(write("l.csv", "a\nb,c\n"), 2); }), HasSubstr("line 2"));
}

TEST_F(LabelsTest, ALabelTooManyOrTooFewIsNotMadeUpForByAHeader) {
  for (const char* text : {"a\nb\na\nb\n", "Label\na\nb\n", "digit\n1\n2\n", "kind\na\n\"\"\nb\n"}) {
    EXPECT_THAT(message_of([&] { return read_labels(write("l.csv", text), 3); }), HasSubstr("labels for 3 rows"))
        << text;
  }
  EXPECT_THAT(read_labels(write("l.csv", "0\n0\n1\n0\n"), 3).index, ElementsAre(0, 1, 0));
  EXPECT_THAT(read_labels(write("l.csv", "sep=,\n# made today\nkind\n#1\n\n#2\n#1\n"), 3).index, ElementsAre(0, 1, 0));
}

TEST_F(LabelsTest, AMisspeltFirstLabelIsNotTakenForAHeader) {
  const std::vector<std::string> classes{"cat", "dog"};
  EXPECT_THAT(message_of([&] { return read_labels(write("l.csv", "cta\ndog\n"), classes); }),
              HasSubstr("line 1: the model knows no class \"cta\""));
  for (const char* text : {"Cat\ndog\n", "label\ncat\ndog\n", "# animal\ncat\ndog\n", ",animal\n0,cat\n1,dog\n"}) {
    EXPECT_THAT(read_labels(write("l.csv", text), classes).index, ElementsAre(0, 1)) << text;
  }
}

}  // namespace
}  // namespace rectiflow::testing
