#include "model/judging/reference_rows.hpp"
#include "model/sampling/conditions.hpp"
#include "model/sampling/mover.hpp"
#include "model/start.hpp"
#include "rectiflow/evaluation.hpp"
#include "rectiflow/metrics.hpp"

namespace rectiflow {

Straightening compare_with_teacher(const Flow& student, const Flow& teacher, const Inputs& inputs) {
  const std::optional<std::size_t> threads = student.options().threads;
  const Schema& schema = teacher.model().schema;
  // Images are too costly to compare as sets, so a few are compared from the same starts.
  const std::size_t rows = schema.image ? 16 : rows_to_judge(teacher.model(), 2048);
  SampleConditions conditions(schema, inputs, 0);
  const Rows<const float> condition = conditions.block(0, rows).encoded;
  const auto start = [&](std::uint64_t seed) {
    Matrix x(rows, schema.points.dimension());
    StartingLaw(teacher.model(), inputs, seed).draw(0, x);
    return x;
  };
  const auto moved = [&](const Model& model, const SampleOptions& options, Matrix x) {
    Mover(model, options, {.rows = rows}).move(x, condition);
    return x;
  };
  const Device device = student.options().device;
  const SampleOptions many{.solver = Method::midpoint, .steps = 16, .threads = threads, .device = device};
  SampleOptions guided = many;
  guided.guidance = student.options().guidance;
  const Matrix reference = moved(teacher.model(), guided, start(0));
  const Matrix fresh = start(schema.image ? 0 : 1);

  const auto measure = [&](const Model& model, const SampleOptions& usual) {
    const auto distance = [&](const SampleOptions& options) {
      return sliced_wasserstein(moved(model, options, fresh), reference, {.threads = threads.value_or(0)});
    };
    return Straightness{Mover(model, usual, {.rows = rows}).geometry(fresh, condition).straightness_error,
                        distance(plain_sampling(model, usual, 1)), distance(usual)};
  };
  return {measure(teacher.model(), guided), measure(student.model(), many)};
}

}  // namespace rectiflow
