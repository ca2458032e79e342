#include <mutex>
#include <unordered_map>

#include "arrays.hpp"
#include "bindings.hpp"
#include "keywords.hpp"
#include "model/model.hpp"
#include "rectiflow/export.hpp"
#include "watcher.hpp"

namespace rectiflow::python {
namespace {

using Count = std::optional<std::size_t>;

Flow fit_flow(const Data& data, const nb::dict& keywords, const Inputs& inputs, const Destination& to,
              nb::handle progress) {
  const FitOptions options = options_from(fit_options(), keywords);
  return watched(progress, inputs, [&](const Inputs& monitored) { return fit(data, options, monitored, to); });
}

template <decltype(reflow) kMethod>
Flow retrain_flow(const Flow& teacher, const nb::dict& keywords, const Inputs& inputs, const Destination& to,
                  nb::handle progress) {
  const FitOptions options = options_from(retraining_options(), keywords);
  return watched(progress, inputs, [&](const Inputs& monitored) { return kMethod(teacher, options, monitored, to); });
}

nb::tuple sample_rows(const Flow& flow, Count n, bool with_log_prob, const nb::dict& keywords, const Inputs& inputs,
                      bool f32, const File& file, nb::handle progress) {
  const SampleOptions options = options_from(sample_options(), keywords);
  Collector rows(f32, file);
  watch(progress, inputs, [&](const Inputs& monitored) {
    flow.sample(n.value_or(flow.usual_count(inputs)), options, monitored, with_log_prob, rows.sink());
  });
  return nb::make_tuple(rows.finish(), rows.layout().columns);
}

nb::object transport_rows(const Flow& flow, const Data& data, const Journey& journey, const nb::dict& keywords,
                          const Inputs& inputs, bool f32, const File& file, nb::handle progress) {
  const SampleOptions options = options_from(sample_options(), keywords);
  Collector rows(f32, file);
  watch(progress, inputs,
        [&](const Inputs& monitored) { flow.transport(data, journey, options, monitored, rows.sink()); });
  return rows.finish();
}

nb::tuple log_densities(const Flow& flow, const Data& data, const nb::dict& keywords, const Inputs& inputs,
                        nb::handle progress) {
  const SampleOptions options = options_from(sample_options(), keywords);
  const LogDensities found =
      watched(progress, inputs, [&](const Inputs& monitored) { return flow.log_prob(data, options, monitored); });
  std::vector<double> errors = found.score_errors();
  errors.resize(found.values.size());
  return nb::make_tuple(copy_out(found.scores()), copy_out(errors));
}

void export_flow(const Flow& flow, const std::filesystem::path& path, const nb::dict& keywords) {
  const SampleOptions options = options_from(export_options(), keywords);
  without_gil([&] { export_onnx(flow, path, options); });
}

/// A column of text, as its distinct cells and each row's place among them.
struct CodedColumn {
  void add(const std::string& cell) {
    const auto [entry, fresh] = place_of.try_emplace(cell, words.size());
    if (fresh) words.emplace_back(entry->first);
    places.push_back(entry->second);
  }

  std::unordered_map<std::string, std::int64_t> place_of;
  std::vector<std::string_view> words;
  std::vector<std::int64_t> places;
};

nb::object imputed_columns(const Flow& flow, const Data& data, Count draws, const nb::dict& keywords, const File& file,
                           nb::handle progress) {
  const SampleOptions options = options_from(sample_options(), keywords);
  std::optional<RowWriter> writer;
  std::vector<CodedColumn> columns;
  const CellSink sink{[&](const OutputLayout& layout) {
                        if (file) writer.emplace(*file, layout);
                        columns.resize(file ? 0 : layout.cols);
                      },
                      [&](std::span<const std::string> cells) {
                        if (writer) writer->write(cells);
                        for (std::size_t j = 0; j < columns.size(); ++j) columns[j].add(cells[j]);
                      }};
  watch(progress, {}, [&](const Inputs& inputs) { flow.impute(data, draws, options, inputs.monitor, sink); });
  if (writer) writer->commit();
  nb::list result;
  for (const CodedColumn& column : columns) result.append(nb::make_tuple(column.words, copy_out(column.places)));
  return result;
}

nb::dict options_of(const Flow& flow) {
  nb::dict result;
  for (const auto& [name, value] : option_values(flow.options())) result[keyword_of(name).c_str()] = value;
  return result;
}

nb::dict history_of(const Flow& flow) {
  const History& history = flow.history();
  nb::list losses;
  for (const LossPoint& point : history.losses)
    losses.append(nb::make_tuple(point.step, point.training, point.held_out));
  nb::dict result;
  result["steps"] = history.steps;
  result["best_step"] = history.best_step;
  result["resumed_from"] = history.resumed_from;
  result["flops"] = history.flops;
  result["held_out_loss"] = history.held_out_loss();
  result["losses"] = losses;
  if (flow.options().coupling == Coupling::sinkhorn) result["marginal_error"] = history.marginal_error;
  return result;
}

/// A `Sampler` that keeps count of its samples, and that Python's threads take turns at.
class CountingSampler {
 public:
  CountingSampler(const Flow& flow, std::size_t rows, const nb::dict& keywords, const Inputs& inputs)
      : sampler_(flow, rows, options_from(sample_options(), keywords), inputs), layout_(sampler_.layout(0)) {}

  nb::object draw(std::size_t n, const std::optional<Array>& given, const std::vector<std::size_t>& classes, bool f32) {
    Collector rows(f32);
    without_gil([&] {
      const std::scoped_lock turn(mutex_);
      const Matrix values = given ? view_of(*given).to_matrix() : Matrix();
      const RowSink sink = rows.sink();
      layout_.rows = n;
      sink.begin(layout_);
      Matrix drawn(n, layout_.cols);
      sampler_.draw(first_, drawn, {values, classes});
      sink.write(drawn);
      first_ += n;
    });
    return rows.finish();
  }

 private:
  std::mutex mutex_;
  Sampler sampler_;
  OutputLayout layout_;
  std::size_t first_ = 0;
};

}  // namespace

void bind_flow(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  using Time = std::optional<double>;
  nb::class_<Destination>(module, "Destination")
      .def("__init__", [](Destination* self, const File& file, bool resume, const File& preview) {
        new (self) Destination{file.value_or(""), resume, preview.value_or("")};
      });
  nb::class_<Journey>(module, "Journey").def(nb::init<Time, Time, Count>());
  nb::class_<Flow>(module, "Flow")
      .def_static(
          "load", [](const std::filesystem::path& path) { return Flow::load(path); }, Unlocked())
      .def_static("from_bytes",
                  [](const nb::bytes& bytes) {
                    return Flow::from_bytes({bytes.c_str(), bytes.size()});
                  })
      .def_static("is_model_file", &Flow::is_model_file)
      .def("save", &Flow::save, Unlocked())
      .def("to_bytes",
           [](const Flow& flow) {
             const std::string bytes = flow.to_bytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("annotated", &Flow::annotated)
      .def("annotation", &Flow::annotation)
      .def("read_options", [](const Flow& flow) { return ReadOptions{.image = flow.image(), .points = !flow.image()}; })
      .def("is_table", [](const Flow& flow) { return flow.options().as == Modelling::table; })
      .def("has_images", [](const Flow& flow) { return flow.image().has_value(); })
      .def("columns", [](const Flow& flow) { return flow.layout(0).columns; })
      .def("given_columns", [](const Flow& flow) { return flow.model().schema.names_of(flow.model().schema.given); })
      .def("formats", [](const Flow& flow) { return flow.layout(0).formats; })
      .def("classes", &Flow::classes)
      .def("parameters", &Flow::parameters)
      .def("options", options_of)
      .def("history", history_of)
      .def("describe", [](const Flow& flow) { return dict_of(flow.describe()); })
      .def("sample", sample_rows)
      .def("transport", transport_rows)
      .def("log_prob", log_densities)
      .def("impute", imputed_columns)
      .def("export", export_flow);
  nb::class_<CountingSampler>(module, "Sampler")
      .def(nb::init<const Flow&, std::size_t, const nb::dict&, const Inputs&>())
      .def("draw", &CountingSampler::draw);
  module.def("fit", fit_flow);
  module.def("reflow", retrain_flow<reflow>);
  module.def("distill", retrain_flow<distill>);
}

}  // namespace rectiflow::python
