#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/blocks.hpp"
#include "core/fail.hpp"
#include "data/encoding.hpp"
#include "data/words.hpp"
#include "model/tools/table_facts.hpp"
#include "rectiflow/tools.hpp"

namespace rectiflow {
namespace {

std::vector<Fact> describe_images(const Data& data, ImageShape shape) {
  constexpr std::size_t kListed = 50;
  std::array<std::size_t, 256> counts{};
  for (const std::uint8_t value : data.pixels.flat()) ++counts[value];
  std::vector<std::size_t> present;
  double mean = 0;
  for (std::size_t value = 0; value < counts.size(); ++value) {
    if (counts[value] > 0) present.push_back(value);
    mean += static_cast<double>(value * counts[value]) / data.pixels.size();
  }
  std::vector<Fact> facts{{"format", data.format},
                          {"images", fmt::to_string(data.rows())},
                          {"height", fmt::to_string(shape.height)},
                          {"width", fmt::to_string(shape.width)},
                          {"channels", fmt::to_string(shape.channels)},
                          {"values", fmt::format("{} to {}, mean {:.2f}", present.front(), present.back(), mean)}};
  if (!data.folders) return facts;
  const auto& [classes, index] = *data.folders;
  facts.push_back({"folders", fmt::to_string(classes.size())});
  for (std::size_t k = 0; k < std::min(classes.size(), kListed); ++k) {
    facts.push_back({"folder " + classes[k], counted(std::count(index.begin(), index.end(), k), "image")});
  }
  return facts;
}

}  // namespace

std::vector<Fact> describe(const Data& data, const TypeOptions& options) {
  if (data.image && (!options.types.empty() || options.dates || options.missing)) {
    fail("--types, --dates and --missing are for a table, and {} holds images.\n  Leave them out.", data.name);
  }
  if (data.image) return describe_images(data, *data.image);
  if (std::vector<Fact> table = describe_as_table(data, options); !table.empty()) return table;
  constexpr std::size_t kListed = 50;
  const std::size_t cols = data.values.cols();
  std::vector<Fact> facts{
      {"format", data.format}, {"rows", fmt::to_string(data.values.rows())}, {"columns", fmt::to_string(cols)}};
  std::vector<double> least(cols, HUGE_VAL);
  std::vector<double> most(cols, -HUGE_VAL);
  for_each_block(data.values, [&](std::size_t /*first*/, Rows<const double> block) {
    for (std::size_t i = 0; i < block.rows(); ++i) {
      for (std::size_t j = 0; j < cols; ++j) {
        least[j] = std::min(least[j], block(i, j));
        most[j] = std::max(most[j], block(i, j));
      }
    }
  });
  const Encoding moments = fit_encoding({&data.values, 1}, false);
  for (std::size_t j = 0; j < std::min(cols, kListed); ++j) {
    facts.push_back({fmt::format("column {}{}", j + 1, data.columns.empty() ? "" : ", " + data.columns[j]),
                     moments.scale[j] == 0 ? fmt::format("always {}", least[j])
                                           : fmt::format("{:.7g} to {:.7g}, mean {:.7g}, standard deviation {:.4g}",
                                                         least[j], most[j], moments.offset[j], moments.scale[j])});
  }
  return facts;
}

}  // namespace rectiflow
