#include "model/fitting/balance.hpp"

#include <algorithm>
#include <cmath>

#include "model/sampling/table_sampler.hpp"

namespace rectiflow {

void balance_classes(Model& model, const Monitor& monitor) {
  constexpr std::size_t kRounds = 4;
  constexpr std::size_t kBlock = 2048;
  const FitOptions& options = model.options;
  TableSchema& table = *model.table;
  const TableSpace space(table);
  const std::size_t blocks = std::min<std::size_t>(model.history.done * *options.batch / (1500 * kBlock), 12);
  if (blocks < 2 || space.groups.empty() || !model.schema.given.empty()) return;
  table.tilts.assign(space.classes(), 0);
  for (std::size_t round = 0; round < kRounds; ++round) {
    const std::uint64_t seed = RandomStream(options.seed, "balance").bits(round);
    TableSampler sampler(
        model, {.seed = seed, .threads = options.threads, .device = options.device, .precision = options.precision},
        kBlock);
    std::vector<double> counts(space.classes());
    for (std::size_t block = 0; block < blocks; ++block) {
      Matrix rows(kBlock, table.columns.size(), kOpenCell);
      sampler.complete(block * kBlock, rows);
      const Dense<float> coded = table.encode(rows);
      for (std::size_t i = 0; i < kBlock; ++i) {
        const std::span<const float> classes = coded.row(i).last(space.groups.size());
        for (std::size_t g = 0, first = 0; g < classes.size(); first += space.groups[g++]) {
          ++counts[first + static_cast<std::size_t>(std::max(classes[g], 0.0F))];
        }
      }
      monitor.advance({"balancing", round * blocks + block + 1, kRounds * blocks});
    }
    // Steps shrink, since linked columns each make the same correction, and so that the rounds' noise averages out.
    constexpr double kPriorRows = 3;
    for (std::size_t k = 0; k < counts.size(); ++k) {
      table.tilts[k] +=
          std::log((space.shares[k] * blocks * kBlock + kPriorRows) / (counts[k] + kPriorRows)) / (round + 1.5);
    }
  }
}

}  // namespace rectiflow
