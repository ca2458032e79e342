#include "model/model.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace rectiflow {
namespace {

/// Each stage stays centred, since moving a whole set changes no transport plan.
Proportions proportions_of(const Model& model) {
  if (model.schema.stages.empty()) return {};
  return [stages = model.schema.stages, unit = model.unit()](std::size_t stage, Rows<float> rows) {
    stages[stage].units.restore_proportions(rows, unit);
  };
}

}  // namespace

NetworkSpec Model::network() const {
  NetworkSpec spec{options.network.value(), schema.points.dimension(), schema.condition_width(),
                   options.width.value(),   options.depth.value(),     options.objective == Objective::meanflow};
  if (schema.image) spec.image = *schema.image;
  spec.has_critic = has_critic;
  return table ? TableSpace(*table).fit(spec) : spec;
}

double Model::unit() const {
  return start.from_source ? *std::max_element(schema.points.scale.begin(), schema.points.scale.end()) : 1;
}

GaussianPath Model::path() const {
  GaussianPath path = options.path.resolve();
  path.sigma /= unit();
  return path;
}

bool Model::independent_gaussian() const { return !start.from_source && options.coupling == Coupling::independent; }

bool Model::is_plain_image_flow() const {
  return schema.image && independent_gaussian() && options.objective == Objective::flow &&
         options.predict == Prediction::velocity && !options.own_path && options.path.kind == PathKind::rectified &&
         options.path.schedule.name() == Schedule().name();
}

bool Model::has_exact_field() const {
  return independent_gaussian() && !options.own_path && schema.condition_width() == 0;
}

bool Model::has_one_scale() const {
  const std::vector<double>& scales = schema.points.scale;
  const auto is_unit = [length = unit()](double scale) { return scale == 0 || scale == length; };
  return schema.stages.empty() && schema.points.bend.empty() && std::all_of(scales.begin(), scales.end(), is_unit);
}

Task Model::task() const {
  return {network(),
          {path(), options.own_path, options.time_sampling.value(), options.predict, options.target,
           options.objective == Objective::meanflow},
          {options.coupling.value(), options.coupling_batch.value_or(options.batch.value()),
           options.epsilon.value_or(1) / (unit() * unit()), schema.given_encoding.dimension(),
           schema.image.value_or(ImageShape()), options.flips.value_or(false), proportions_of(*this)},
          {},
          table ? std::optional(TableRecipe{TableSpace(*table), schema.given}) : std::nullopt,
          options.dropout.value_or(0),
          options.label_dropout.value_or(0),
          schema.class_columns()};
}

Guidance Model::guidance(std::optional<double> scale) const {
  if (scale && schema.classes.empty()) {
    fail(
        "--guidance steers towards a class, and the model was trained without labels.\n  Leave it out, or train with "
        "--labels.");
  }
  if (scale.value_or(1) != 1 && options.label_dropout.value_or(0) == 0) {
    fail("--guidance needs the field without a class, which this model has not learnt.\n  {}",
         lineage.empty() ? "Train it with --label-dropout 0.1."
                         : "Give --guidance to reflow or distill instead, with a teacher that has label dropout.");
  }
  return {scale.value_or(1), schema.class_columns()};
}

void refuse_table(const Model& model, std::string_view what) {
  if (!model.table) return;
  fail(
      "{} needs a model of points, and this one is of a table, whose cells map to model space at random.\n"
      "  Train on the numeric columns with --as points.",
      what);
}

}  // namespace rectiflow
