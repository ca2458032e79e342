#pragma once

#include <cmath>
#include <map>
#include <memory>

#include "core/ranks.hpp"
#include "model/sampling/dynamics.hpp"
#include "rectiflow/velocity_field.hpp"

namespace rectiflow {

/// A trained network as a velocity field in model space. Derivatives come from the graph's jvp.
/// Beyond the model's reach a network may grow without bound, so each coordinate counts as if it were at the edge.
class NetworkField final : public VelocityField {
 public:
  /// It works on up to `rows` rows at a time. The model and the team must outlive it.
  NetworkField(const Model& model, Dynamics dynamics, Engine engine, std::size_t rows, Team& team,
               Monitor monitor = {});

  /// A condition for each row that `FieldPoints::origin` refers to. They are not copied.
  void set_conditions(Rows<const float> conditions) { conditions_ = conditions; }

  [[nodiscard]] std::size_t dimension() const override { return x_.cols(); }
  void velocity(const FieldPoints& at, Rows<double> velocity) override;
  /// Probes go in groups, each of which shares one forward pass.
  void probe(const FieldPoints& at, const ProbeDirections& directions, Rows<double> velocity,
             Rows<double> forms) override;

 private:
  struct Prepared {
    /// For each probe, its directions and then its form of the network's own Jacobian.
    std::vector<Dense<float>> directions, forms;
    std::unique_ptr<graph::Program> program;
  };

  Prepared& prepared(std::size_t probes);
  /// Calls `work(rows)` on stretches of `count` rows, on several threads if it has that many `numbers` to pass over.
  template <class Work>
  void share_rows(std::size_t count, std::size_t numbers, const Work& work);
  void feed(const FieldPoints& at, std::size_t first, RowRange rows);
  void read_velocity(const FieldPoints& at, std::size_t first, RowRange rows, Rows<double> velocity) const;
  /// Of the velocity's Jacobian, at row i.
  [[nodiscard]] double form_of(const Prepared& group, std::size_t probe, std::size_t i) const;

  const Model& model_;
  double reach_ = model_.reach.value_or(HUGE_VAL);
  Dynamics dynamics_;
  Engine engine_;
  Team& team_;
  Monitor monitor_;
  Rows<const float> conditions_;
  Dense<float> x_, t_, condition_, output_;
  std::vector<Readout> readouts_;
  /// By the number of probes.
  std::map<std::size_t, Prepared> programs_;
};

}  // namespace rectiflow
