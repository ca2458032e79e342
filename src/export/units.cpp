#include "export/units.hpp"

#include <cmath>
#include <numeric>

namespace rectiflow {

OnnxUnits::OnnxUnits(const Model& model, OnnxBuilder& onnx)
    : schema_(model.schema),
      onnx_(onnx),
      real_(schema_.f32_suffices() && schema_.given_encoding.f32_suffices() ? OnnxType::f32 : OnnxType::f64) {
  declare_start(model.start);
  declare_condition();
}

Extents OnnxUnits::row_shape(std::size_t cols) const {
  const auto& image = schema_.image;
  return image ? extents(image->height, image->width, image->channels) : extents(cols);
}

OnnxUnits::Name OnnxUnits::rows_input(const char* name, OnnxType type, const char* meaning) {
  const std::size_t cols = schema_.points.columns();
  const Name rows = onnx_.input({name, type, row_shape(cols), meaning});
  return schema_.image ? onnx_.reshape(rows, extents(-1, cols)) : rows;
}

OnnxUnits::Name OnnxUnits::varying_columns(const Name& x, const Encoding& encoding) {
  Extents varying;
  for (std::size_t j = 0; j < encoding.columns(); ++j) {
    if (encoding.scale[j] != 0) varying.push_back(static_cast<std::int64_t>(j));
  }
  return varying.size() == encoding.columns() ? x : onnx_.node("Gather", {x, onnx_.integers(varying)}, {{"axis", 1}});
}

OnnxUnits::Name OnnxUnits::encode(const Name& x, const Encoding& encoding) {
  const auto row = [&](const std::vector<double>& values) {
    return onnx_.reals(values, extents(1, values.size()), real_);
  };
  const Name centred = varying_columns(onnx_.node("Sub", {onnx_.cast(x, real_), row(encoding.offset)}), encoding);
  const Name scaled = onnx_.node("Div", {centred, varying_columns(row(encoding.scale), encoding)});
  return bent("Asinh", onnx_.cast(scaled, OnnxType::f32), encoding);
}

OnnxUnits::Name OnnxUnits::bent(const char* function, const Name& z, const Encoding& encoding) {
  if (encoding.bend.empty()) return z;
  std::vector<double> bends, inverses, straight;
  for (std::size_t j = 0; j < encoding.columns(); ++j) {
    if (encoding.scale[j] == 0) continue;
    const double bend = bends.emplace_back(encoding.bend[j]);
    inverses.push_back(bend == 0 ? 0 : 1 / bend);
    straight.push_back(bend == 0 ? 1 : 0);
  }
  const auto times = [&](const Name& x, const std::vector<double>& row) {
    return onnx_.node("Mul", {x, onnx_.reals(row, extents(row.size()))});
  };
  return onnx_.node("Add", {times(z, straight), times(onnx_.node(function, {times(z, bends)}), inverses)});
}

void OnnxUnits::declare_start(const Start& start) {
  const auto add = [&](const Name& x, double weight) {
    start_ = start_.empty() ? onnx_.scaled(x, weight) : onnx_.node("Add", {start_, onnx_.scaled(x, weight)});
  };
  const auto add_rows = [&](const char* name, double weight, const Encoding& units, const char* meaning) {
    add(encode(rows_input(name, schema_.image ? OnnxType::u8 : real_, meaning), units), weight);
  };
  if (const double spread = start.gaussian_spread(); spread > 0) {
    add(varying_columns(rows_input("noise", OnnxType::f32, "Standard normal draws"), schema_.points), spread);
  }
  if (start.from_source)
    add_rows("source", start.weights.source, schema_.units_of(0), "Rows to start from, in the data's units");
  if (start.weights.data != 0) add_rows("data", start.weights.data, schema_.points, "Training rows to start around");
}

void OnnxUnits::declare_condition() {
  std::vector<Name> parts;
  const std::size_t continuous = schema_.given_encoding.dimension();
  if (!schema_.given.empty()) {
    given_ = onnx_.input({"given", real_, extents(schema_.given.size()), "The given columns, in the data's units"});
  }
  if (continuous > 0) parts.push_back(encode(given_, schema_.given_encoding));
  if (const std::size_t count = schema_.classes.size(); count > 0) {
    std::vector<std::size_t> classes(count);
    std::iota(classes.begin(), classes.end(), 0);
    Dense<float> conditions(count, schema_.condition_width());
    schema_.encode_conditions(Matrix(count, schema_.given.size()), classes, conditions);
    std::vector<float> codes;
    for (std::size_t k = 0; k < count; ++k) {
      const std::span<const float> code = conditions.row(k).subspan(continuous);
      codes.insert(codes.end(), code.begin(), code.end());
    }
    const Name label = onnx_.input({"label", OnnxType::i64, {}, "A place in the list of classes, from 0"});
    parts.push_back(
        onnx_.node("Gather", {onnx_.weight("class_codes", codes, extents(count, codes.size() / count)), label}));
  }
  if (!parts.empty()) condition_ = onnx_.concat(parts);
}

OnnxGraph OnnxUnits::finish(const Name& end) && {
  // Each column of a sample is scale * (a coordinate or a given value) + offset.
  const Encoding& points = schema_.points;
  Extents origins(schema_.columns());
  std::vector<double> scales(origins.size(), 1);
  std::vector<double> offsets(origins.size());
  const std::vector<std::size_t> modelled = schema_.modelled();
  std::int64_t next = 0;
  for (std::size_t j = 0; j < modelled.size(); ++j) {
    origins[modelled[j]] = points.scale[j] != 0 ? next++ : 0;
    scales[modelled[j]] = points.scale[j];
    offsets[modelled[j]] = points.offset[j];
  }
  for (const std::size_t column : schema_.given) origins[column] = next++;

  Name x = onnx_.cast(bent("Sinh", end, points), real_);
  if (!given_.empty()) x = onnx_.concat({x, given_});
  if (points.dimension() < origins.size()) x = onnx_.node("Gather", {x, onnx_.integers(origins)}, {{"axis", 1}});
  const Extents row = extents(origins.size());
  x = onnx_.node("Add", {onnx_.node("Mul", {x, onnx_.reals(scales, row, real_)}), onnx_.reals(offsets, row, real_)});
  if (!schema_.image) return std::move(onnx_).finish(x, {"sample", real_, row, "Rows in the data's units"});

  Extents shape = row_shape(0);
  const OnnxPort pixels{"sample", OnnxType::u8, shape, "Images"};
  shape.insert(shape.begin(), -1);
  x = onnx_.node("Clip", {onnx_.node("Round", {onnx_.cast(x, OnnxType::f32)}), onnx_.scalar(0), onnx_.scalar(255)});
  x = onnx_.reshape(onnx_.cast(x, OnnxType::u8), shape);
  return std::move(onnx_).finish(x, pixels);
}

}  // namespace rectiflow
