#include "model/fitting/trajectories.hpp"

#include <algorithm>
#include <numeric>

#include "core/fail.hpp"
#include "core/memory_limit.hpp"
#include "core/stopwatch.hpp"
#include "model/options/defaults.hpp"
#include "model/pixels.hpp"
#include "model/sampling/conditions.hpp"
#include "model/sampling/mover.hpp"
#include "model/sampling/solver_choice.hpp"
#include "model/start.hpp"

namespace rectiflow {
namespace {

/// An image's start is drawn again whenever it is needed, so it takes no memory.
Population redrawn_starts(const std::shared_ptr<StartingLaw>& law, std::size_t pairs) {
  Population starts{.order = std::vector<std::size_t>(pairs)};
  std::iota(starts.order.begin(), starts.order.end(), 0);
  starts.images = [law](std::size_t image, RandomStream /*dither*/, std::span<float> out) {
    Matrix x(1, out.size());
    law->draw(image, x);
    std::copy_n(x.data(), x.size(), out.data());
  };
  return starts;
}

}  // namespace

Populations draw_trajectories(const Model& teacher, Model& student, const Inputs& inputs,
                              std::optional<double> seconds) {
  const Stopwatch clock;
  FitOptions& options = student.options;
  const Schema& schema = teacher.schema;
  const std::size_t wanted = options.pairs.value();
  const std::size_t dimension = schema.points.dimension();
  if (const double bytes = static_cast<double>(wanted) * bytes_per_pair(student); bytes > memory_limit() / 2) {
    fail("{} pairs need about {:.3g} GB of memory, over half of the {:.3g} GB available.\n  Lower --pairs.", wanted,
         bytes / 1e9, memory_limit() / 1e9);
  }
  const std::uint64_t seed = RandomStream(options.seed, "pairs").bits(teacher.lineage.size());
  const auto law = std::make_shared<StartingLaw>(teacher, inputs, seed);
  SampleConditions conditions(schema, inputs, seed);
  const SampleOptions sampling{.solver = Method::midpoint,
                               .steps = options.pair_steps,
                               .guidance = options.guidance,
                               .threads = options.threads,
                               .device = options.device,
                               .precision = options.precision};
  const std::size_t stops = waypoints_for(student);
  Mover mover(teacher, sampling, {frame_times(0, 1, stops + 2), wanted}, inputs.monitor);

  std::vector<float> starts;
  std::vector<float> ends;
  std::vector<float> codes;
  std::vector<float> waypoints;
  waypoints.reserve(wanted * stops * dimension);
  const auto pixels = std::make_shared<std::vector<std::uint8_t>>();
  pixels->reserve(schema.image ? wanted * dimension : 0);
  for (std::vector<float>* points : {&starts, &ends}) points->reserve(schema.image ? 0 : wanted * dimension);
  Ranks* ranks = joined_ranks();
  Matrix chunk(from_first_rank(ranks, mover.chunk_rows()) * (ranks != nullptr ? ranks->size() : 1), dimension);
  std::size_t pairs = 0;
  while (pairs < wanted && (pairs < kLeastPairs || !seconds || from_first_rank(ranks, clock.seconds()) < *seconds)) {
    const Rows<double> x = chunk.slice(0, std::min(chunk.rows(), wanted - pairs));
    const Rows<const float> condition = conditions.block(pairs, x.rows()).encoded;
    codes.insert(codes.end(), condition.flat().begin(), condition.flat().end());
    law->draw(pairs, x);
    if (!schema.image) starts.insert(starts.end(), x.flat().begin(), x.flat().end());
    const auto [first, count] = share_of(ranks, x.rows());
    waypoints.resize((pairs + x.rows()) * stops * dimension);
    for (std::size_t stretch = 0; stretch <= stops; ++stretch) {
      mover.move(x.slice(first, count), condition.slice(first, count), pairs + first, stretch);
      gather_shares(ranks, x.flat(), x.rows());
      for (std::size_t i = 0; i < x.rows() && stretch < stops; ++i) {
        std::copy_n(x.row(i).begin(), dimension, &waypoints[((pairs + i) * stops + stretch) * dimension]);
      }
    }
    if (schema.image) {
      pixels->resize(pixels->size() + x.size());
      quantise(x.flat(), std::span(*pixels).last(x.size()));
    } else {
      ends.insert(ends.end(), x.flat().begin(), x.flat().end());
    }
    pairs += x.rows();
    inputs.monitor.advance({"drawing pairs", pairs, wanted});
  }
  options.pairs = pairs;

  Populations all;
  if (options.coupling == Coupling::paired) {
    all.stages.push_back(schema.image ? redrawn_starts(law, pairs) : Population{{pairs, dimension, std::move(starts)}});
  }
  all.stages.push_back(
      schema.image ? image_population(make_images({pixels->data(), pairs, dimension}, *schema.image, "pairs", pixels))
                   : Population{{pairs, dimension, std::move(ends)}});
  all.stages.back().conditions = {pairs, schema.condition_width(), std::move(codes)};
  all.stages.back().waypoints = {pairs, stops * dimension, std::move(waypoints)};
  for (Population& stage : all.stages) stage.hold_out(default_holdout(schema, pairs), seed);
  return all;
}

}  // namespace rectiflow
