#include <rapidcheck.h>

#include <bit>

#include "rectiflow/data.hpp"
#include "support/errors.hpp"
#include "support/matrices.hpp"
#include "support/scratch.hpp"

namespace rectiflow::testing {
namespace {

class RowWriterTest : public Scratch {
 protected:
  using Numbers = OutputLayout::Numbers;

  /// Writes row by row and gives the file's bytes.
  std::string save(std::string_view name, const Matrix& values, OutputLayout layout = {}) const {
    layout.rows = values.rows() / layout.frames.value_or(1);
    layout.cols = values.cols();
    RowWriter writer(path(name), layout);
    for (std::size_t i = 0; i < values.rows(); ++i) writer.write(values.slice(i, 1));
    writer.commit();
    return read(name);
  }
};

TEST_F(RowWriterTest, TheExtensionPicksTheSeparatorAndDigitsAreShortest) {
  const Matrix values{{0.1, -2}, {1.0 / 3, 1e20}};
  EXPECT_EQ(save("a.csv", values, {.columns = {"x", "y z"}}), "x,y z\n0.1,-2\n0.33333334,1e+20\n");
  EXPECT_EQ(save("a.TSV", values, {.numbers = Numbers::f64}), "0.1\t-2\n0.3333333333333333\t1e+20\n");
  EXPECT_EQ(save("a.txt", {{1, 1e15}}, {.columns = {"x", "y z"}, .numbers = Numbers::integers}),
            "x \"y z\"\n1 1000000000000000\n");
  EXPECT_THAT(message_of([&] { return save("a.xlsx", values); }), HasSubstr(".csv, .tsv, .txt or .npy"));
}

TEST_F(RowWriterTest, FramesAddAColumnOrAnAxis) {
  const Matrix values{{1}, {2}, {3}, {4}};
  EXPECT_EQ(save("a.csv", values, {.columns = {"x"}, .frames = 2}), "frame,x\n0,1\n0,2\n1,3\n1,4\n");
  EXPECT_THAT(save("a.npy", values, {.frames = 2}), HasSubstr("'shape': (2, 2, 1)"));
}

TEST_F(RowWriterTest, FlatArraysHaveOneAxisAndAnAlignedHeader) {
  const std::string bytes = save("a.npy", {{1}, {2}}, {.numbers = Numbers::integers, .flat = true});
  EXPECT_THAT(bytes, HasSubstr("{'descr': '<i8', 'fortran_order': False, 'shape': (2,), }"));
  EXPECT_EQ(bytes.size(), 128 + 16);
}

TEST_F(RowWriterTest, AwkwardNamesStayTextAndReadBack) {
  const std::vector<std::string> names{"#id", "=1+1", "a,\"b\"", "-log p", "c;@d", "'+e"};
  EXPECT_EQ(save("a.csv", Matrix(1, 6), {.columns = names}),
            "\"#id\",'=1+1,\"a,\"\"b\"\"\",'-log p,\"c;@d\",''+e\n0,0,0,0,0,0\n");
  EXPECT_EQ(read_data(path("a.csv")).columns, names);
}

TEST_F(RowWriterTest, AnyDoublesReadBackExactlyFromEveryFormat) {
  EXPECT_TRUE(rc::check([&] {
    Matrix values(*rc::gen::inRange<std::size_t>(1, 6), *rc::gen::inRange<std::size_t>(1, 5));
    const RandomStream random(*rc::gen::arbitrary<std::uint64_t>());
    for (std::size_t k = 0; k < values.size(); ++k) {
      const auto value = std::bit_cast<double>(random.bits(k));
      values.flat()[k] = std::isfinite(value) ? value : 0;
    }
    const std::string name = *rc::gen::element<std::string>("a.csv", "a.tsv", "a.txt", "a.npy");
    save(name, values, {.numbers = Numbers::f64});
    RC_ASSERT(largest_difference(read_data(path(name)).values, values) == 0);
  }));
}

TEST_F(RowWriterTest, OutputLargerThanTheBufferIsWhole) {
  const Matrix values = normal_matrix(20'000, 3, 1);
  for (const char* name : {"a.csv", "a.npy"}) {
    save(name, values, {.numbers = Numbers::f64});
    EXPECT_EQ(largest_difference(read_data(path(name)).values, values), 0) << name;
  }
}

TEST_F(RowWriterTest, ValuesThatTheFileCannotHoldAreRefusedByRow) {
  EXPECT_THAT(message_of<Error>([&] { return save("a.csv", {{1, 2}, {3, NAN}}); }), HasSubstr("row 2, column 2"));
  EXPECT_THAT(message_of<Error>([&] { return save("a.npy", {{1e200}}); }), HasSubstr("does not fit"));
  EXPECT_THROW(save("a.npy", {{0.5}}, {.numbers = Numbers::integers}), Error);
  EXPECT_TRUE(files().empty());
}

TEST_F(RowWriterTest, TheRowsMustMatchTheLayout) {
  RowWriter writer(path("a.npy"), {.rows = 2, .cols = 1});
  EXPECT_THROW(writer.write(Matrix(3, 1)), InputError);
  EXPECT_THROW(writer.write(Matrix(1, 2)), InputError);
  EXPECT_THAT(message_of([&] { writer.commit(); }), HasSubstr("2 rows short"));
}

}  // namespace
}  // namespace rectiflow::testing
