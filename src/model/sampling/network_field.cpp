#include "model/sampling/network_field.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/blocks.hpp"
#include "core/fail.hpp"
#include "graph/derivatives.hpp"

namespace rectiflow {
NetworkField::NetworkField(const Model& model, Dynamics dynamics, Engine engine, std::size_t rows, Team& team,
                           Monitor monitor)
    : model_(model),
      dynamics_(std::move(dynamics)),
      engine_(engine),
      team_(team),
      monitor_(std::move(monitor)),
      x_(rows, model.schema.points.dimension()),
      t_(rows, 1),
      condition_(rows, model.schema.condition_width()),
      output_(x_),
      readouts_(rows) {}

NetworkField::Prepared& NetworkField::prepared(std::size_t probes) {
  Prepared& group = programs_[probes];
  if (group.program) return group;
  group.directions.assign(probes, x_);
  group.forms.assign(probes, t_);
  graph::Graph graph;
  Weights weights(graph, true);
  std::vector<std::pair<graph::Value, float*>> bindings;
  const auto bound = [&](graph::Value value, Dense<float>& memory) {
    return bindings.emplace_back(value, memory.data()).first;
  };
  const auto fed = [&](Dense<float>& memory) {
    return memory.cols() == 0 ? graph::Value{} : bound(graph.input({graph::kBatch, memory.cols()}), memory);
  };
  const NetworkInput input{fed(x_), fed(t_), fed(condition_)};
  graph::Values outputs{bound(dynamics_.output(weights, input), output_)};
  for (std::size_t k = 0; k < probes; ++k) {
    const graph::Value direction = fed(group.directions[k]);
    outputs.push_back(bound(row_dots(direction, graph::jvp(outputs[0], {input.x}, {direction})), group.forms[k]));
  }
  group.program = engine_.prepare(outputs, {}, x_.rows(), team_);
  weights.bind(*group.program, model_.weights.data());
  for (const auto& [value, memory] : bindings) group.program->bind(value, memory);
  return group;
}

template <class Work>
void NetworkField::share_rows(std::size_t count, std::size_t numbers, const Work& work) {
  constexpr std::size_t kWorthSharing = 4096;
  if (numbers < kWorthSharing) return work(RowRange{0, count});
  team_.each_lane([&](std::size_t lane) { work(RowRange{0, count}.part(lane, team_.size())); });
}

void NetworkField::feed(const FieldPoints& at, std::size_t first, RowRange rows) {
  for (std::size_t i = rows.first, point = first + i; i < rows.first + rows.count; ++i, ++point) {
    const double scale = readouts_[i].input_scale;
    t_(i, 0) = static_cast<float>(readouts_[i].time);
    for (std::size_t j = 0; j < x_.cols(); ++j)
      x_(i, j) = static_cast<float>(std::clamp(scale * at.x(point, j), -reach_, reach_));
    for (std::size_t j = 0; j < condition_.cols(); ++j) {
      condition_(i, j) = conditions_(at.origin.empty() ? point : at.origin[point], j);
    }
  }
}

void NetworkField::read_velocity(const FieldPoints& at, std::size_t first, RowRange rows, Rows<double> velocity) const {
  for (std::size_t i = rows.first, point = first + i; i < rows.first + rows.count; ++i, ++point) {
    const Readout readout = readouts_[i];
    const double edge = reach_ / readout.input_scale;
    for (std::size_t j = 0; j < x_.cols(); ++j) {
      velocity(point, j) = readout.state * std::clamp(at.x(point, j), -edge, edge) + readout.output * output_(i, j);
    }
  }
}

double NetworkField::form_of(const Prepared& group, std::size_t probe, std::size_t i) const {
  const Readout& readout = readouts_[i];
  const std::span<const float> e = group.directions[probe].row(i);
  const double of_state =
      readout.state == 0 ? 0 : readout.state * std::inner_product(e.begin(), e.end(), e.begin(), 0.0);
  return of_state + readout.output * readout.input_scale * group.forms[probe](i, 0);
}

void NetworkField::velocity(const FieldPoints& at, Rows<double> velocity) { probe(at, {}, velocity, {}); }

void NetworkField::probe(const FieldPoints& at, const ProbeDirections& directions, Rows<double> velocity,
                         Rows<double> forms) {
  constexpr std::size_t kMostDirectionValues = 1 << 16;
  const std::size_t most = std::clamp<std::size_t>(kMostDirectionValues / dimension(), 2, kMostExactDimensions);
  for (std::size_t first = 0; first < at.x.rows(); first += x_.rows()) {
    const std::size_t count = std::min(x_.rows(), at.x.rows() - first);
    for (std::size_t i = 0, point = first; i < count; ++i, ++point) {
      const bool repeats = !dynamics_.plain() && i > 0 && at.t[point] == at.t[point - 1];
      readouts_[i] = repeats ? readouts_[i - 1] : dynamics_.readout(at.t[point]);
    }
    for (std::size_t done = 0; done == 0 || done < forms.cols(); done += most) {
      if (monitor_.stop_requested()) fail<Interrupted>("interrupted while solving.");
      const std::size_t probes = std::min(most, forms.cols() - done);
      Prepared& group = prepared(probes);
      share_rows(count, count * dimension() * (1 + probes), [&](RowRange rows) {
        if (done == 0) feed(at, first, rows);
        for (std::size_t k = 0; k < probes; ++k) {
          const Rows<float> drawn = group.directions[k].slice(rows.first, rows.count);
          directions(done + k, first + rows.first, drawn);
          const float* x = x_.row(rows.first).data();
          for (float& value : drawn.flat()) value = std::abs(*x++) < static_cast<float>(reach_) ? value : 0;
        }
      });
      // Each new height costs oneDNN a compilation, so the shrinking batches of an adaptive solver run a few stale
      // rows.
      constexpr std::size_t kGrain = 64;
      group.program->run({count <= 2 ? count : std::min(round_up(count, kGrain), x_.rows())});
      share_rows(count, count * (dimension() + probes), [&](RowRange rows) {
        if (done == 0) read_velocity(at, first, rows, velocity);
        for (std::size_t i = rows.first; i < rows.first + rows.count; ++i) {
          for (std::size_t k = 0; k < probes; ++k) forms(first + i, done + k) = form_of(group, k, i);
        }
      });
    }
  }
}

}  // namespace rectiflow
