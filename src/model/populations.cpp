#include "model/populations.hpp"

#include <zlib.h>

#include <algorithm>
#include <numeric>

#include "model/pixels.hpp"

namespace rectiflow {

void Population::hold_out(double share, std::uint64_t seed) {
  const std::size_t rows = size();
  held_out = static_cast<std::size_t>(share * rows);
  const RandomStream random(seed, "hold out");
  const auto move_to_end = [&](auto table) {
    for (std::size_t i = 0; i < held_out && table.size() > 0; ++i) {
      const auto last = table.row(rows - 1 - i);
      std::swap_ranges(last.begin(), last.end(), table.row(random.below(i, rows - i)).begin());
    }
  };
  for (Dense<float>* table : {&points, &conditions, &classes, &waypoints}) move_to_end(table->view());
  move_to_end(Rows(order.data(), order.size(), 1));
}

Rows<const float> Population::part(const Dense<float>& table, bool held) const {
  const std::size_t kept = size() - held_out;
  return held ? table.slice(kept, held_out) : table.slice(0, kept);
}

ImageRows Population::image_part(bool held) const {
  if (!images) return {};
  return {images, held ? std::span(order).last(held_out) : std::span(order).first(size() - held_out)};
}

Population image_population(const Data& images) {
  Population population{
      .order = std::vector<std::size_t>(images.rows()),
      .pixel_checksum = static_cast<std::uint32_t>(crc32_z(0, images.pixels.data(), images.pixels.size()))};
  std::iota(population.order.begin(), population.order.end(), 0);
  population.images = [pixels = images.pixels, storage = images.storage](std::size_t image, RandomStream dither,
                                                                         std::span<float> out) {
    dequantise(pixels.row(image), dither, out);
  };
  return population;
}

Population encode_population(const Schema& schema, const SortedRows& rows) {
  Population population = schema.image ? image_population(require_images(schema, rows.points))
                                       : Population{schema.points.encode_all(rows.points.values)};
  population.conditions = Dense<float>(rows.size(), schema.condition_width());
  population.classes = Dense<float>(Rows(rows.classes.data(), rows.size(), rows.classes.empty() ? 0 : 1));
  schema.encode_conditions(rows.given.values.to_matrix(), rows.classes, population.conditions);
  return population;
}

std::vector<Leg> Populations::legs(bool held) const {
  std::vector<Leg> result;
  for (std::size_t i = stages.size() == 1 ? 0 : 1; i < stages.size(); ++i) {
    const Population& to = stages[i];
    const Population& from = stages[i == 0 ? 0 : i - 1];
    if (held && (to.held_out == 0 || from.held_out == 0)) return {};
    result.push_back({i == 0 ? Rows<const float>() : from.part(from.points, held), to.part(to.points, held),
                      to.part(to.conditions, held), to.part(to.classes, held),
                      i == 0 ? ImageRows() : from.image_part(held), to.image_part(held), to.part(to.waypoints, held)});
  }
  return result;
}

std::size_t Populations::rows() const {
  std::size_t total = 0;
  for (std::size_t i = stages.size() == 1 ? 0 : 1; i < stages.size(); ++i) total += stages[i].size();
  return total;
}

std::uint32_t fingerprint_of(const Population& population, std::uint32_t so_far) {
  const std::uint32_t& pixels = population.pixel_checksum;
  if (population.images) so_far = crc32_z(so_far, reinterpret_cast<const Bytef*>(&pixels), sizeof(pixels));
  for (const Dense<float>* table : {&population.points, &population.conditions}) {
    if (table->size() == 0) continue;
    so_far = crc32_z(so_far, reinterpret_cast<const Bytef*>(table->data()), table->size() * sizeof(float));
  }
  return so_far;
}

}  // namespace rectiflow
