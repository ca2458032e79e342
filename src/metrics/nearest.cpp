#include <cmath>

#include "core/team.hpp"
#include "metrics/panel_kernels.hpp"
#include "metrics/shared_frame.hpp"
#include "rectiflow/metrics.hpp"

namespace rectiflow {

std::vector<Neighbour> nearest_rows(MatrixView queries, MatrixView data, std::size_t threads) {
  const SharedFrame frame(queries, data, kMostMetricRows, "the set of queries", "the data");
  const Dense<float> rows = frame.place<float>(data);
  Panels panels;
  panels.assign(frame.place<float>(queries));
  std::vector<Neighbour> neighbours(queries.rows());
  Team(threads).each_task(panels.size(), [&](std::size_t panel, std::size_t /*lane*/) {
    const auto nearest = nearest_to_lanes(rows, panels[panel]);
    Matrix pair(2, data.cols());
    for (std::size_t lane = 0; lane < panels.points_in(panel); ++lane) {
      const std::size_t query = panel * kPanelWidth + lane;
      queries.read(query, pair.slice(0, 1));
      data.read(nearest[lane], pair.slice(1, 1));
      for (double& value : pair.flat()) value /= frame.unit();
      neighbours[query] = {nearest[lane], frame.unit() * std::sqrt(squared_distance(pair.row(0), pair.row(1)))};
    }
  });
  return neighbours;
}

}  // namespace rectiflow
