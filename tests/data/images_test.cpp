#include <rapidcheck.h>
#include <zlib.h>

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "data/byte_store.hpp"
#include "data/images/picture.hpp"
#include "rectiflow/data.hpp"
#include "support/errors.hpp"
#include "support/scratch.hpp"

namespace rectiflow::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using Pixels = std::vector<std::uint8_t>;
constexpr ElementType kByte{ElementType::Kind::unsigned_integer, 1};

Pixels pixels_of(const Data& data) { return {data.pixels.flat().begin(), data.pixels.flat().end()}; }

Pixels counting(std::size_t count) {
  Pixels pixels(count);
  std::iota(pixels.begin(), pixels.end(), 0);
  return pixels;
}

Data float_array(const std::vector<float>& values, const std::vector<std::size_t>& shape) {
  return make_array(values.data(), {.bytes = 4}, shape);
}

Data byte_array(const Pixels& values, const std::vector<std::size_t>& shape, const ReadOptions& options = {}) {
  return make_array(values.data(), kByte, shape, options);
}

class ImageFilesTest : public Scratch {
 protected:
  std::string plain_png(const std::string& name, ImageShape shape, std::uint8_t shade) const {
    std::filesystem::create_directories(std::filesystem::path(path(name)).parent_path());
    return write(name, encode_png(Pixels(shape.size(), shade), shape));
  }

  std::string gzip(std::string_view name, std::string_view bytes) const {
    gzFile file = gzopen(path(name).c_str(), "wb");
    gzfwrite(bytes.data(), 1, bytes.size(), file);
    gzclose(file);
    return path(name);
  }

  [[nodiscard]] std::string refusal(std::string_view name) const {
    return message_of([&] { return read_data(path(name)); });
  }

  /// Image i is plain, of shade 10 i.
  void save(std::string_view name, std::size_t count, std::optional<std::size_t> frames = {}) const {
    RowWriter writer(path(name), {.rows = count, .cols = 6, .frames = frames, .image = ImageShape{2, 3, 1}});
    for (std::size_t i = 0; i < count * frames.value_or(1); ++i) writer.write(Matrix(1, 6, 10.0 * i));
    writer.commit();
  }
};

TEST_F(ImageFilesTest, SubFoldersLabelImagesAndLitterIsPassedOver) {
  plain_png("set/all/dog/deep/b.PNG", {2, 2, 1}, 30);
  plain_png("set/all/cat/b.png", {2, 2, 3}, 20);
  plain_png("set/all/cat/a.jpg", {2, 2, 1}, 10);
  for (const char* name : {"set/.DS_Store", "set/all/cat/._a.jpg", "set/all/readme.txt"}) write(name, "x");
  std::filesystem::create_directory_symlink(path("set"), path("set/all/dog/loop"));
  const Data data = read_data(path("set"));
  EXPECT_EQ(data.image, (ImageShape{2, 2, 3}));
  ASSERT_EQ(data.rows(), 3);
  for (std::size_t i = 0; i < 3; ++i) EXPECT_EQ(data.pixels(i, 11), 10 * (i + 1));
  EXPECT_THAT(data.folders.value().classes, ElementsAre("cat", "dog"));
  EXPECT_THAT(data.folders.value().index, ElementsAre(0, 0, 1));
  EXPECT_THAT(data.notes, ElementsAre(AllOf(HasSubstr("1 file"), HasSubstr("readme.txt"))));
}

TEST_F(ImageFilesTest, AnOrderThatIsNotThatOfTheNumbersIsNoted) {
  for (const char* name : {"set/1.png", "set/2.png"}) plain_png(name, {2, 2, 1}, 0);
  EXPECT_TRUE(read_data(path("set")).notes.empty());
  plain_png("set/10.png", {2, 2, 1}, 0);
  EXPECT_THAT(read_data(path("set")).notes, ElementsAre(HasSubstr("10.png comes before")));
}

TEST_F(ImageFilesTest, LabelsAreMatchedToFilesByNameHoweverTheTableIsWritten) {
  for (const char* name : {"set/1.png", "set/2.png", "set/10.png"}) plain_png(name, {2, 2, 1}, 0);
  const Data data = read_data(path("set/"));
  for (const char* text :
       {"file,label\n1.png,1\n2.png,2\n10.png,1\n", "2.PNG;2\r\n\r\n10.png;1\r\n1.png;1\r\n99.png;7\r\n",
        "My labels\nclass\tid\n1\t1\n2\t2\n1\t010\n", "set/1.png 1\nC:\\set\\2.png 2\n./10.png 1\n",
        ",name,y\n0,1.png,1.0\n1,2.png,2.0\n2,10.png,1.0\n", "sep=|\n1|1\n2|2\n2|2\n10|1\n"}) {
    const Labels labels = read_labels(write("l.csv", text), data);
    EXPECT_THAT(labels.classes, ElementsAre("1", "2")) << text;
    EXPECT_THAT(labels.index, ElementsAre(0, 0, 1)) << text;
  }
  for (const auto& [text, cause] : {std::pair{"a\nb\na\n", "10.png comes before 2.png"},
                                    {",0\n0,a\n1,b\n2,a\n", "10.png comes before 2.png"},
                                    {"1.png,a\n10.png,\n2.png,b\n", "no label for 1 image"},
                                    {"1.png,a\n10.png,b\n2.png,\n", "\"2.png\" has no label"},
                                    {"1.png,a\n1,b\n", "line 2"},
                                    {"1.png,a,64\n2.png,b,64\n", "3 columns"}}) {
    EXPECT_THAT(message_of([&, text = text] { return read_labels(write("l.csv", text), data); }), HasSubstr(cause));
  }
}

TEST_F(ImageFilesTest, ANameThatTwoImagesShareLabelsNeitherAndAPlainListServesAPlainOrder) {
  for (const char* name : {"set/a/x.png", "set/b/x.png"}) plain_png(name, {2, 2, 1}, 0);
  const Data data = read_data(path("set"));
  EXPECT_THAT(read_labels(write("l.csv", "b/x,cat\na/x.png,dog\n"), data).index, ElementsAre(1, 0));
  EXPECT_THAT(read_labels(write("l.csv", "sea lion\nfur seal\n"), data).index, ElementsAre(1, 0));
  EXPECT_THAT(message_of([&] { return read_labels(write("l.csv", "x.png,cat\n"), data); }), HasSubstr("a/x.png"));
}

TEST_F(ImageFilesTest, AnImageOutsideTheSubFoldersIsNamed) {
  plain_png("set/cat/a.png", {2, 2, 1}, 0);
  plain_png("set/cover.png", {2, 2, 1}, 0);
  const Data data = read_data(path("set"));
  EXPECT_FALSE(data.folders);
  EXPECT_THAT(data.notes, ElementsAre(HasSubstr("cover.png is in no sub-folder")));
}

TEST_F(ImageFilesTest, MixedSizesAreBroughtToOneWithANote) {
  plain_png("set/a.png", {8, 20, 1}, 77);
  plain_png("set/b.png", {12, 10, 1}, 77);
  plain_png("set/c.png", {300, 300, 1}, 77);
  const Data data = read_data(path("set"));
  EXPECT_EQ(data.image, (ImageShape{10, 10, 1}));
  EXPECT_THAT(pixels_of(data), Each(77));
  EXPECT_THAT(data.notes, ElementsAre(HasSubstr("--size")));
  EXPECT_EQ(read_data(path("set"), {.size = 4}).image, (ImageShape{4, 4, 1}));
  EXPECT_EQ(read_data(path("set"), {.size = 4, .points = true}).values.cols(), 16);
}

TEST_F(ImageFilesTest, EveryDamagedImageIsNamed) {
  plain_png("set/good.png", {9, 9, 3}, 1);
  const std::string whole = encode_png(counting(243), {9, 9, 3});
  for (std::size_t size = 0; size + 12 < whole.size(); ++size) {
    write("set/a.png", whole.substr(0, size));
    write("set/z.png", whole.substr(0, size));
    EXPECT_THAT(refusal("set"), AllOf(HasSubstr("set/a.png: "), HasSubstr("set/z.png: "))) << size;
  }
}

TEST_F(ImageFilesTest, ASizeThatTheFileCannotHoldIsRefusedFromItsHeader) {
  const auto declaring = [&](char high_byte) {
    std::string bytes = encode_png(Pixels(1), {1, 1, 1});
    bytes[18] = bytes[22] = high_byte;
    const auto crc = static_cast<std::uint32_t>(crc32(0, reinterpret_cast<const Bytef*>(&bytes[12]), 17));
    for (int k = 0; k < 4; ++k) bytes[29 + k] = static_cast<char>(crc >> (24 - 8 * k));
    write("a.png", bytes);
    return refusal("a.png");
  };
  EXPECT_THAT(declaring(0x7F), HasSubstr("declares 32513 x 32513 pixels, and the limit"));
  EXPECT_THAT(declaring(0x20), HasSubstr("too short for the 8193 x 8193"));
}

TEST_F(ImageFilesTest, IdxHoldsImagesAndLabelsGzippedOrNot) {
  const std::string images("\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x02wxyz", 20);
  const std::string labels("\0\0\x0B\x01\0\0\0\x02\x01\x00\0\x07", 12);
  for (const std::string& name : {write("plain", images), gzip("packed", images)}) {
    const Data data = read_data(name);
    EXPECT_EQ(data.image, (ImageShape{1, 2, 1}));
    EXPECT_THAT(pixels_of(data), ElementsAre('w', 'x', 'y', 'z'));
  }
  EXPECT_THAT(read_labels(gzip("labels", labels), 2).classes, ElementsAre("7", "256"));

  std::string packed = read("packed");
  packed[packed.size() - 6] ^= 1;
  write("flipped", packed);
  gzip("short", images.substr(0, 19));
  gzip("absurd", std::string("\0\0\x08\x03", 4) + std::string(12, '\xFF'));
  for (const char* name : {"short", "absurd"}) EXPECT_THAT(refusal(name), HasSubstr("truncated"));
  EXPECT_THAT(refusal("flipped"), HasSubstr("damaged"));
}

TEST(ImageArrays, BytesInOrderAreNotCopied) {
  const Pixels bytes = counting(150);
  EXPECT_EQ(byte_array(bytes, {2, 5, 5, 3}).pixels.data(), bytes.data());
  EXPECT_EQ(byte_array(bytes, {6, 1, 5, 5}).pixels.data(), bytes.data());
  EXPECT_EQ(byte_array(bytes, {2, 75}, {.image = ImageShape{5, 5, 3}}).pixels.data(), bytes.data());
  EXPECT_EQ(byte_array(bytes, {2, 5, 5, 3}, {.points = true}).values.cols(), 75);
}

TEST(ImageArrays, ChannelsMoveToTheEnd) {
  EXPECT_THAT(pixels_of(byte_array(counting(12), {1, 3, 2, 2})), ElementsAre(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11));
}

TEST(ImageArrays, TheRangeSaysWhatIsBlackAndWhite) {
  EXPECT_THAT(pixels_of(float_array({0, 0.2F, 1.01F}, {1, 1, 3})), ElementsAre(0, 51, 255));
  EXPECT_THAT(pixels_of(float_array({-1, -0.6F, 1}, {1, 1, 3})), ElementsAre(0, 51, 255));
  EXPECT_THAT(pixels_of(float_array({0, 50.7F, 250}, {1, 1, 3})), ElementsAre(0, 51, 250));
  EXPECT_THAT(pixels_of(byte_array({0, 1, 1}, {1, 1, 3})), ElementsAre(0, 255, 255));
}

TEST(ImageArrays, WhatIsUnclearIsRefusedWithItsCause) {
  const auto refusal = [](const std::vector<std::size_t>& shape) {
    return message_of([&] { return byte_array(counting(200), shape); });
  };
  EXPECT_THAT(refusal({8, 8, 3}), HasSubstr("may be one image"));
  EXPECT_THAT(refusal({1, 5, 5, 5}), HasSubstr("neither"));
  EXPECT_THAT(refusal({1, 3, 8, 3}), HasSubstr("either the second or the last"));
  EXPECT_THAT(refusal({1, 1, 5, 5, 3}), HasSubstr("--as points"));
  EXPECT_THAT(message_of([] { return float_array({-2.1F, 2.6F}, {1, 1, 2}); }), HasSubstr("from -2.1 to 2.6"));
  EXPECT_THAT(message_of([] { return float_array({0, NAN}, {2, 1, 1}); }), HasSubstr("image 2: nan"));
}

TEST(Resizing, StripesTooFineForTheTargetAverageOut) {
  Pixels stripes(std::size_t{90} * 90);
  for (std::size_t k = 0; k < stripes.size(); k += 2) stripes[k] = 200;
  for (const int shade : pixels_of(byte_array(stripes, {1, 90, 90}, {.size = 10}))) EXPECT_NEAR(shade, 100, 3);
}

TEST(Resizing, ACropKeepsTheMiddlePixelsExactly) {
  EXPECT_THAT(pixels_of(byte_array(counting(10), {1, 2, 5}, {.size = 2})), ElementsAre(1, 2, 6, 7));
}

TEST(Resizing, APlainImageStaysPlainAtAnySize) {
  EXPECT_TRUE(rc::check([](std::uint8_t shade) {
    const auto side = [] { return *rc::gen::inRange<std::size_t>(1, 60); };
    const ImageShape target{side(), side(), *rc::gen::element<std::size_t>(1, 3)};
    const std::vector<std::size_t> shape{1, 5 + side(), side(), 3};
    const Pixels plain(shape[1] * shape[2] * 3, std::max<std::uint8_t>(shade, 2));
    RC_ASSERT(pixels_of(byte_array(plain, shape, {.image = target})) == Pixels(target.size(), plain[0]));
  }));
}

TEST(ByteStores, BytesPastTheRoomInMemoryAreMappedFromDisk) {
  const ByteStore store(3, 5000, "the set", 1000);
  ASSERT_TRUE(store.on_disk());
  store.view()(2, 4999) = 7;
  EXPECT_EQ(std::accumulate(store.view().flat().begin(), store.view().flat().end(), 0), 7);
  EXPECT_THAT(message_of<Error>([] { return ByteStore(SIZE_MAX, 9, "the set").on_disk(); }), HasSubstr("TMPDIR"));
}

TEST_F(ImageFilesTest, WrittenValuesAreRoundedAndClamped) {
  for (const char* name : {"a.npy", "a.png", "folder"}) {
    RowWriter writer(path(name), {.rows = 1, .cols = 6, .image = ImageShape{1, 2, 3}});
    EXPECT_THAT(message_of<Error>([&] { writer.write(Matrix(1, 6, NAN)); }), HasSubstr("not a finite number"));
    writer.write(Matrix{{-9, 0.49, 0.5, 7.6, 254.9, 1e300}});
    writer.commit();
    EXPECT_THAT(pixels_of(read_data(path(name), {.image = ImageShape{1, 2, 3}})), ElementsAre(0, 0, 1, 8, 255, 255));
  }
}

TEST_F(ImageFilesTest, AGridIsNearlySquareAndFramesRunAcross) {
  save("grid.png", 5);
  const Data grid = read_data(path("grid.png"));
  EXPECT_EQ(grid.image, (ImageShape{6, 13, 1}));
  EXPECT_EQ(grid.pixels(0, 4 * 13 + 5), 40);
  save("frames.png", 2, 3);
  EXPECT_EQ(read_data(path("frames.png")).pixels(0, 4 * 13 + 5), 30);
  save("frames.npy", 2, 3);
  EXPECT_THAT(read("frames.npy"), AllOf(HasSubstr("'|u1'"), HasSubstr("(3, 2, 2, 3, 1)")));
}

TEST_F(ImageFilesTest, AFolderKeepsItsOtherFilesAndNeverMixesRuns) {
  plain_png("out/00000.png", {2, 3, 1}, 99);
  save("out", 2);
  save("out/", 3);
  const Data data = read_data(path("out"));
  ASSERT_EQ(data.rows(), 4);
  EXPECT_EQ(data.pixels(0, 0), 99);
  EXPECT_EQ(data.pixels(3, 0), 20);
  EXPECT_THAT(message_of([&] { save("out", 2); }), HasSubstr("sample-00002.png: it is from an earlier run"));
}

TEST_F(ImageFilesTest, UnfinishedImagesLeaveNothing) {
  for (const char* name : {"a.npy", "a.png", "folder"}) {
    RowWriter writer(path(name), {.rows = 2, .cols = 1, .image = ImageShape{}});
    writer.write(Matrix(1, 1));
    EXPECT_THAT(message_of([&] { writer.commit(); }), HasSubstr("1 row short"));
  }
  EXPECT_THAT(message_of([&] { save("a.jpg", 1); }), HasSubstr("no format for images"));
  EXPECT_THAT(message_of([&] { save("a.png", 50'000'000); }), HasSubstr("Write a folder"));
  EXPECT_THAT(message_of([&] { save("no/such", 1); }), HasSubstr("does not exist"));
  EXPECT_THAT(files(), ::testing::IsEmpty());
}

}  // namespace
}  // namespace rectiflow::testing
