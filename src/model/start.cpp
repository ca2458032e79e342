#include "model/start.hpp"

#include <cmath>
#include <numbers>

#include "backends/cpu/kernels.hpp"
#include "core/fail.hpp"

namespace rectiflow {
namespace {

/// Reads the three weights off a user's own path, and checks at random points that they are the whole story.
Start start_of_own_path(const ConditionalPath& path, std::size_t dimension, bool from_source) {
  const RandomStream random(0, "start");
  Matrix at(3, dimension);
  std::vector<double> x(dimension);
  const auto response = [&](std::size_t which) {
    at = Matrix(3, dimension);
    at(which, 0) = 1;
    path.start(at.row(0), at.row(1), at.row(2), x);
    return std::abs(x[0]) < 1e-9 ? 0 : x[0];
  };
  Start start{{response(0), response(1), response(2)}, from_source};
  for (std::size_t trial = 0; trial < 8; ++trial) {
    for (std::size_t i = 0; i < at.size(); ++i) at.flat()[i] = random.fork(trial).normal(i);
    path.start(at.row(0), at.row(1), at.row(2), x);
    for (std::size_t j = 0; j < dimension; ++j) {
      const double linear =
          start.weights.source * at(0, j) + start.weights.data * at(1, j) + start.weights.noise * at(2, j);
      if (!(std::abs(x[j] - linear) < 1e-6)) return {{}, from_source, true};
    }
  }
  return start;
}

}  // namespace

Start start_of(const Model& model) {
  const bool from_source = model.start.from_source;
  if (!model.options.own_path) return {model.path().position(0), from_source};
  return start_of_own_path(*model.options.own_path, model.schema.points.dimension(), from_source);
}

bool needs_source_rows(const Model& model) { return model.start.from_source; }

bool needs_data_rows(const Model& model) { return model.start.own || model.start.weights.data != 0; }

bool source_fixes_condition(const Model& model) {
  return model.options.coupling == Coupling::paired && model.lineage.empty() && model.schema.condition_width() > 0;
}

void require_free_start(const Model& model) {
  if (!source_fixes_condition(model)) return;
  fail(
      "the model's source rows come with their own conditions, so they cannot be drawn apart.\n"
      "  Use transport on rows that have both.");
}

StartingLaw::StartingLaw(const Model& model, const Inputs& inputs, std::uint64_t seed)
    : model_(model),
      source_noise_(seed, "source noise"),
      path_noise_(seed, "path noise"),
      row_(1, model.schema.points.columns()) {
  const auto supply = [&](const std::optional<Data>& given, bool needed, const char* name, const Encoding& units) {
    if (given.has_value() != needed) {
      needed ? fail("the model starts from rows of its {0}, and holds none.\n  Give them again with --{0} FILE.", name)
             : fail("the model's start does not depend on --{}.\n  Leave it out.", name);
    }
    if (!needed) return Supply();
    const Data rows = starting_rows(model.schema, *given);
    return Supply{rows, RandomStream(seed, name).permutation(rows.values.rows()), &units};
  };
  source_ = supply(inputs.source, needs_source_rows(model), "source", model.schema.units_of(0));
  data_ = supply(inputs.data, needs_data_rows(model), "data", model.schema.points);
}

void StartingLaw::take(const Supply& supply, std::size_t first, Rows<float> out) {
  for (std::size_t i = 0; i < out.rows(); ++i) {
    supply.rows.values.read(supply.order[(first + i) % supply.order.size()], row_);
    supply.units->encode_row(row_.flat(), out.row(i));
  }
}

void StartingLaw::draw(std::size_t first, Rows<double> out) {
  const Start& start = model_.start;
  const std::size_t dimension = out.cols();
  x0_.resize(out.size());
  noise_.resize(out.size());
  start.from_source ? take(source_, first, {x0_.data(), out.rows(), dimension})
                    : cpu::fill_normal(source_noise_, first * dimension, x0_);
  if (!data_.order.empty()) {
    x1_.resize(out.size());
    take(data_, first, {x1_.data(), out.rows(), dimension});
  }
  if (start.own || start.weights.noise != 0) cpu::fill_normal(path_noise_, first * dimension, noise_);
  for (std::size_t i = 0; i < out.rows(); ++i) {
    const std::span<const float> x0(&x0_[i * dimension], dimension);
    const auto x1 = data_.order.empty() ? x0 : std::span<const float>(&x1_[i * dimension], dimension);
    const std::span<const float> noise(&noise_[i * dimension], dimension);
    if (start.own) {
      const auto wide = [](std::span<const float> values) { return std::vector<double>(values.begin(), values.end()); };
      model_.options.own_path->start(wide(x0), wide(x1), wide(noise), out.row(i));
      continue;
    }
    for (std::size_t j = 0; j < dimension; ++j) {
      out(i, j) = start.weights.source * x0[j] + start.weights.data * x1[j] + start.weights.noise * noise[j];
    }
  }
}

std::optional<std::string> StartingLaw::why_no_density(const Model& model) {
  if (model.start.own || (needs_source_rows(model) && needs_data_rows(model))) {
    return "the start of your own path has no known density.\n  Use a path that starts from Gaussian noise.";
  }
  if (model.start.gaussian_spread() > 0) return std::nullopt;
  return "the model starts from rows of a source, which have no density.\n"
         "  Train from noise, or smooth the source with --path two-sided --sigma S.";
}

void StartingLaw::log_density(Rows<const double> x, std::span<double> out) {
  const Start& start = model_.start;
  const double spread = start.gaussian_spread();
  const Supply& centres = start.from_source ? source_ : data_;
  if (centres.order.empty()) {
    for (std::size_t i = 0; i < x.rows(); ++i) {
      out[i] = -0.5 * x.cols() * std::log(2 * std::numbers::pi * spread * spread);
      for (const double value : x.row(i)) out[i] -= 0.5 * value * value / (spread * spread);
    }
    return;
  }
  const Components components{0, start.from_source ? start.weights.source : start.weights.data, spread};
  if (!mixture_) {
    centres_ = centres.units->encode_all(centres.rows.values);
    mixture_.emplace(centres_, [components](double /*t*/) { return components; });
  }
  mixture_->log_density({x, std::vector<double>(x.rows())}, out);
}

}  // namespace rectiflow
