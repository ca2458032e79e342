#include "arrays.hpp"
#include "bindings.hpp"
#include "keywords.hpp"
#include "rectiflow/columns.hpp"
#include "watcher.hpp"

namespace rectiflow::python {
namespace {

using ColumnParts = std::tuple<std::string, Array, std::optional<std::vector<std::string>>, bool>;

bool wants_images(const ReadOptions& options) { return options.image || options.size; }

Data data_of_array(const Array& array, const std::string& name, const ReadOptions& options) {
  const auto kept = std::make_shared<const Array>(array);
  if (array.ndim() <= 2 && !wants_images(options)) return view_data(view_of(array), name, kept);
  // The caller has put it in C order.
  const std::vector<std::size_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  return make_array(array.data(), element_type(array), shape, options, name, kept);
}

Data data_of_columns(const std::vector<ColumnParts>& parts, const std::string& name) {
  std::vector<Column> columns;
  columns.reserve(parts.size());
  for (const auto& [title, values, words, categorical] : parts)
    columns.push_back({title, view_of(values), words, categorical});
  return make_table(columns, name);
}

void bind_formats(nb::module_& module) {
  nb::class_<ColumnFormat>(module, "ColumnFormat")
      .def_ro("words", &ColumnFormat::words)
      .def_ro("missing", &ColumnFormat::missing)
      .def_ro("prefix", &ColumnFormat::prefix)
      .def_prop_ro("type", [](const ColumnFormat& format) { return name_of(format.type); })
      .def("spell", [](const ColumnFormat& format, const std::vector<double>& values) {
        nb::list cells;
        for (const double value : values) cells.append(format.spell(value));
        return cells;
      });
}

}  // namespace

nb::dict dict_of(std::span<const Fact> facts) {
  nb::dict result;
  for (const Fact& fact : facts) result[fact.name.c_str()] = fact.value;
  return result;
}

void bind_data(nb::module_& module) {
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  bind_formats(module);
  nb::class_<ReadOptions>(module, "ReadOptions")
      .def(nb::init<>())
      .def_rw("header", &ReadOptions::header)
      .def_rw("decimal_comma", &ReadOptions::decimal_comma)
      .def_rw("verbatim", &ReadOptions::verbatim)
      .def_rw("size", &ReadOptions::size)
      .def_rw("points", &ReadOptions::points)
      .def_prop_ro("wants_images", wants_images)
      .def("match",
           [](ReadOptions& options, const Data& data) { options.image = options.image ? options.image : data.image; });
  const nb::class_<Labels> labels(module, "Labels");
  nb::class_<Data>(module, "Data", "Rows that `rectiflow.read` has read, which any call takes in place of a path.")
      .def_ro("name", &Data::name)
      .def_ro("columns", &Data::columns)
      .def_ro("notes", &Data::notes)
      .def_ro("folders", &Data::folders)
      .def("__len__", &Data::rows)
      .def("describe", [](const Data& data, const nb::dict& keywords) {
        const TypeOptions options = options_from(type_options(), keywords);
        return dict_of(without_gil([&] { return describe(data, options); }));
      });
  nb::class_<Inputs>(module, "Inputs")
      .def(nb::init<>())
      .def_rw("source", &Inputs::source)
      .def_rw("data", &Inputs::data)
      .def_rw("given", &Inputs::given)
      .def_rw("where", &Inputs::where)
      .def_rw("labels", &Inputs::labels)
      .def_rw("label", &Inputs::label);

  module.def(
      "read_data",
      [](const std::filesystem::path& path, const ReadOptions& options) { return read_data(path, options); },
      Unlocked());
  module.def("array_data", data_of_array, Unlocked());
  module.def("column_data", data_of_columns, Unlocked());
  module.def(
      "labels_for_rows", [](const std::filesystem::path& path, const Data& data) { return read_labels(path, data); },
      Unlocked());
  module.def(
      "labels_of_classes",
      [](const std::filesystem::path& path, const std::vector<std::string>& classes) {
        return read_labels(path, classes);
      },
      Unlocked());
  module.def("make_labels", [](const std::vector<std::string>& labels) { return make_labels(labels); });
}

}  // namespace rectiflow::python
