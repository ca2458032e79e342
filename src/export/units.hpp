#pragma once

#include "export/onnx_builder.hpp"
#include "model/model.hpp"

namespace rectiflow {

/// The two ends of an exported sampler: from its inputs to model space, and from there to the data's units.
class OnnxUnits {
 public:
  using Name = OnnxBuilder::Name;

  /// Declares the inputs that the model needs.
  OnnxUnits(const Model& model, OnnxBuilder& onnx);

  [[nodiscard]] const Name& start() const { return start_; }
  /// Empty if the model takes none.
  [[nodiscard]] const Name& condition() const { return condition_; }
  /// Ends the graph with the samples that `end` stands for.
  [[nodiscard]] OnnxGraph finish(const Name& end) &&;

 private:
  [[nodiscard]] Extents row_shape(std::size_t cols) const;
  [[nodiscard]] Name rows_input(const char* name, OnnxType type, const char* meaning);
  [[nodiscard]] Name varying_columns(const Name& x, const Encoding& encoding);
  [[nodiscard]] Name encode(const Name& x, const Encoding& encoding);
  /// function(bend z) / bend in the columns that are bent, and z in the rest.
  [[nodiscard]] Name bent(const char* function, const Name& z, const Encoding& encoding);
  void declare_start(const Start& start);
  void declare_condition();

  const Schema& schema_;
  OnnxBuilder& onnx_;
  /// Of numbers in the data's units.
  OnnxType real_;
  Name start_, given_, condition_;
};

}  // namespace rectiflow
