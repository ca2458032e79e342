#include "model/fitting/image_fit.hpp"

#include "core/fail.hpp"
#include "model/pixels.hpp"
#include "model/start.hpp"

namespace rectiflow {

Populations encode_images(Model& model, const Data& data, const Inputs& inputs) {
  const ImageShape shape = data.image.value();
  if (shape.pixels() > kMostModelledPixels) {
    fail("{}: images of {} x {} have over {} pixels.\n  Give --size, such as --size 64.", data.name, shape.height,
         shape.width, kMostModelledPixels);
  }
  Schema& schema = model.schema;
  schema.image = shape;
  schema.points = pixel_encoding(shape);
  if (inputs.labels) schema.set_classes(*inputs.labels);
  model.start.from_source = inputs.source.has_value();
  model.start = start_of(model);

  Populations all;
  if (inputs.source) all.stages.push_back(image_population(require_images(schema, *inputs.source)));
  all.stages.push_back(encode_population(schema, sort_rows(schema, data, inputs)));
  return all;
}

}  // namespace rectiflow
