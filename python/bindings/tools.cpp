#include <mutex>

#include "arrays.hpp"
#include "bindings.hpp"
#include "keywords.hpp"
#include "rectiflow/columns.hpp"
#include "watcher.hpp"

namespace rectiflow::python {
namespace {

nb::object partners_of(const Couples& couples) {
  return copy_out<std::int64_t>(std::span(couples.partners), {couples.partners.size()});
}

Couples couple_until_stopped(const Data& source, const Data& target, const nb::dict& keywords) {
  const CoupleOptions options = options_from(couple_options(), keywords);
  return watched(Py_False, {}, [&](const Inputs& inputs) { return couple(source, target, options, inputs.monitor); });
}

/// The short way, for a training loop.
nb::object couple_arrays(const Array& source, const Array& target, const nb::dict& keywords) {
  return partners_of(
      couple_until_stopped(view_data(view_of(source), "x0"), view_data(view_of(target), "x1"), keywords));
}

nb::tuple couple_data(const Data& source, const Data& target, const nb::dict& keywords) {
  const Couples couples = couple_until_stopped(source, target, keywords);
  nb::dict report;
  report["cost"] = couples.cost;
  if (couples.sinkhorn) {
    report["marginal_error"] = couples.sinkhorn->marginal_error;
    report["iterations"] = couples.sinkhorn->iterations;
  }
  return nb::make_tuple(partners_of(couples), report);
}

nb::tuple field_at(const Data& data, const Data& points, const nb::dict& keywords, const Inputs& inputs,
                   const File& file, nb::handle progress) {
  const FieldOptions options = options_from(field_options(), keywords);
  Collector rows(false, file);
  watch(progress, inputs, [&](const Inputs& monitored) { field(data, points, options, monitored, rows.sink()); });
  return nb::make_tuple(rows.finish(), rows.layout().columns);
}

/// An `ExactField` that Python's threads take turns at.
class SharedExactField {
 public:
  SharedExactField(const Data& data, const std::optional<Data>& source, const nb::dict& keywords)
      : field_(make(require_points(data), source, options_from(exact_field_options(), keywords))) {}

  nb::object evaluate(std::string_view what, const Array& x, const Times& t) {
    Output result;
    at_points(x, t, [&](const FieldPoints& at) {
      const std::size_t rows = at.x.rows();
      if (what == "weights") return field_.weights(at, result.allocate<double>(rows, field_.rows()));
      const auto vectors = [&](std::string_view name) {
        return what == name ? result.allocate<double>(rows, at.x.cols()) : Rows<double>();
      };
      const auto scalars = [&](std::string_view name) {
        return what == name ? std::span(result.allocate<double>({rows}), rows) : std::span<double>();
      };
      field_.evaluate(at, {vectors("velocity"), scalars("divergence"), scalars("log_density"), vectors("score")});
    });
    return result.release();
  }

  nb::tuple jvp(const Array& x, const Times& t, const Array& direction) {
    Output velocity;
    Output product;
    at_points(x, t, [&](const FieldPoints& at) {
      field_.jvp(at, view_of(direction).to_matrix(), velocity.allocate<double>(at.x.rows(), at.x.cols()),
                 product.allocate<double>(at.x.rows(), at.x.cols()));
    });
    return nb::make_tuple(velocity.release(), product.release());
  }

 private:
  static ExactField make(const Data& data, const std::optional<Data>& source, const FieldOptions& options) {
    const nb::gil_scoped_release unlocked;
    const ExactFieldOptions how{options.precision, options.threads.value_or(0), options.device};
    const GaussianPath path = options.path.resolve();
    return source ? ExactField(require_points(*source).values, data.values, path, how)
                  : ExactField(data.values, path, how);
  }

  template <class Work>
  void at_points(const Array& x, const Times& t, const Work& work) {
    const nb::gil_scoped_release unlocked;
    const std::scoped_lock turn(mutex_);
    const Matrix points = view_of(x).to_matrix();
    work({points, times_of(t, points.rows())});
  }

  std::mutex mutex_;
  ExactField field_;
};

}  // namespace

void bind_tools(nb::module_& module) {
  module.def("couple_arrays", couple_arrays);
  module.def("couple_data", couple_data);
  module.def("field", field_at);
  nb::class_<SharedExactField>(module, "ExactField")
      .def(nb::init<const Data&, const std::optional<Data>&, const nb::dict&>())
      .def("evaluate", &SharedExactField::evaluate)
      .def("jvp", &SharedExactField::jvp);
}

}  // namespace rectiflow::python
