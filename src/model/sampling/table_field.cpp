#include "model/sampling/table_field.hpp"

#include <algorithm>
#include <cmath>

#include "backends/cpu/kernels.hpp"
#include "core/ranks.hpp"
#include "graph/graph.hpp"

namespace rectiflow {

TableField::TableField(const TableSchema& schema, const NetworkSpec& network, const float* weights, Engine engine,
                       std::size_t rows, std::size_t threads)
    : schema_(schema),
      space_(schema),
      team_(threads),
      fixed_(rows, space_.numbers(), NAN),
      t_(rows, 1),
      means_(rows, space_.numbers()),
      spreads_(means_),
      odds_(rows, space_.classes()),
      velocity_(means_),
      posterior_(odds_) {
  graph::Graph graph;
  Weights frozen(graph, true);
  const auto fed = [&](const Dense<float>& memory) {
    return memory.cols() == 0 ? graph::Value{} : graph.input({graph::kBatch, memory.cols()});
  };
  const TableInput input{fed(t_), fed(means_), fed(spreads_), fed(odds_)};
  const TableOutput output = apply_table_network(space_, network, frozen, input);
  graph::Values results{output.velocity};
  if (output.posterior) results.push_back(output.posterior);
  program_ = engine.prepare(results, {}, rows, team_);
  frozen.bind(*program_, weights);
  for (const auto& [value, memory] : {std::pair{input.t, &t_},
                                      {input.means, &means_},
                                      {input.spreads, &spreads_},
                                      {input.odds, &odds_},
                                      {output.velocity, &velocity_},
                                      {output.posterior, &posterior_}}) {
    if (value) program_->bind(value, memory->data());
  }
}

template <class Work>
void TableField::each_row(std::size_t rows, const Work& work) {
  team_.each_lane([&](std::size_t lane) {
    const auto [first, count] = RowRange{0, rows}.part(lane, team_.size());
    for (std::size_t i = first; i < first + count; ++i) work(i);
  });
}

void TableField::condition_on(Rows<const double> rows, RandomStream random, std::size_t first_row) {
  coded_ = schema_.encode(rows);
  for (std::size_t j = 0; j < space_.number_columns.size(); ++j) {
    const RandomStream ties = random.fork(j);
    for (std::size_t i = 0; i < rows.rows(); ++i) {
      const bool given = std::isfinite(rows(i, space_.number_columns[j]));
      fixed_(i, j) = given ? draw_coordinate(coded_(i, 2 * j), coded_(i, 2 * j + 1), ties.uniform(first_row + i)) : NAN;
    }
  }
}

void TableField::evaluate(const FieldPoints& at) {
  each_row(at.x.rows(), [&](std::size_t i) {
    const std::size_t origin = at.origin.empty() ? i : at.origin[i];
    const std::span<const double> x = at.x.row(i);
    t_(i, 0) = static_cast<float>(at.t[i]);
    for (std::size_t j = 0; j < means_.cols(); ++j) {
      const NumberBelief belief(x[j], at.t[i]);
      const bool given = !std::isnan(fixed_(origin, j));
      means_(i, j) = given ? fixed_(origin, j) : belief.mean;
      spreads_(i, j) = given ? 0 : belief.spread;
    }
    const std::span<float> odds = odds_.row(i);
    for (std::size_t k = 0; k < odds.size(); ++k) odds[k] = static_cast<float>(x[means_.cols() + k]);
    space_.weigh_classes(odds, at.t[i], coded_.row(origin).last(space_.groups.size()), odds);
  });
  program_->run({at.x.rows()});
}

void TableField::velocity(const FieldPoints& at, Rows<double> velocity) {
  evaluate(at);
  const std::size_t numbers = means_.cols();
  each_row(at.x.rows(), [&](std::size_t i) {
    for (std::size_t j = 0; j < numbers; ++j) {
      velocity(i, j) = NumberBelief(at.x(i, j), at.t[i]).velocity + (spreads_(i, j) > 0 ? velocity_(i, j) : 0);
    }
    const double speed = 1 / (1 - at.t[i]);
    for (std::size_t k = 0; k < posterior_.cols(); ++k) {
      velocity(i, numbers + k) = speed * (posterior_(i, k) - at.x(i, numbers + k));
    }
  });
}

void TableField::complete(Rows<double> rows, const SolveOptions& options) {
  const RandomStream random(options.seed, "table");
  condition_on(rows, random.fork(0), options.first_row);
  Dense<float> noise(rows.rows(), dimension());
  cpu::fill_normal(random.fork(1), options.first_row * dimension(), noise.flat());
  Matrix x(noise.view());

  solve(*this, x, options);
  evaluate({x, std::vector<double>(x.rows(), options.to)});
  const RandomStream levels = random.fork(2);
  each_row(x.rows(), [&](std::size_t i) {
    const std::span<double> numbers = x.row(i).first(means_.cols());
    for (std::size_t j = 0; j < numbers.size(); ++j) numbers[j] = means_(i, j) + (1 - options.to) * velocity_(i, j);
    std::vector<std::size_t> classes;
    const float* group = posterior_.row(i).data();
    for (const std::size_t size : space_.groups) {
      classes.push_back(static_cast<std::size_t>(std::max_element(group, group + size) - group));
      group += size;
    }
    schema_.decode(numbers, classes, options.first_row + i, levels, rows.row(i));
  });
}

}  // namespace rectiflow
