#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "data/words.hpp"
#include "model/sampling/table_inputs.hpp"
#include "model/sampling/table_sampler.hpp"

namespace rectiflow {
namespace {

constexpr std::size_t kDrawsPerEstimate = 16;
constexpr std::size_t kMostDraws = 10'000;

/// The commonest category of the draws, or the value nearest to their mean that the column can take.
double best_estimate(const ColumnSchema& column, Rows<const double> draws, std::size_t j) {
  double mean = 0;
  std::map<double, std::size_t> votes;
  for (std::size_t k = 0; k < draws.rows(); ++k) {
    mean += draws(k, j) / draws.rows();
    ++votes[draws(k, j)];
  }
  if (column.marginal) return column.marginal->lattice.snap(mean);
  if (column.format.has_words()) {
    return std::max_element(votes.begin(), votes.end(), [](auto a, auto b) { return a.second < b.second; })->first;
  }
  return *std::min_element(column.levels.begin(), column.levels.end(),
                           [&](double a, double b) { return std::abs(a - mean) < std::abs(b - mean); });
}

class Imputation {
 public:
  Imputation(const Model& model, const Data& data, const Monitor& monitor)
      : table_(*model.table), sheet_(sheet_of(data)), known_(read_table_rows(model, *sheet_)) {
    for (std::size_t j = 0; j < table_.columns.size(); ++j) {
      const ColumnSchema& column = table_.columns[j];
      const std::string label = column_label(column.format.name, j);
      const bool given = std::binary_search(model.schema.given.begin(), model.schema.given.end(), j);
      if (!known_.places[j]) {
        if (given) fail("{} lacks column {}, which the model was trained to be given.\n  Add it.", data.name, label);
        monitor.note(fmt::format("{} lacks column {}, which is taken as unknown.", data.name, label));
      } else if (!given && !column.format.withheld() && !column.levels.empty()) {
        fillable_.push_back(j);
      } else if (has_gap(j)) {
        monitor.note(fmt::format("The gaps in column {} are left, since the model did not learn to draw it.", label));
      }
      if (column.format.has_words()) note_unknown_category(j, monitor);
    }
    for (std::size_t i = 0; i < rows(); ++i) {
      const auto is_gap = [&](std::size_t j) { return std::isnan(known_.values(i, j)); };
      if (std::any_of(fillable_.begin(), fillable_.end(), is_gap)) incomplete_.push_back(i);
    }
  }

  [[nodiscard]] std::size_t rows() const { return known_.values.rows(); }
  [[nodiscard]] std::size_t incomplete_rows() const { return incomplete_.size(); }

  /// The rows with each gap filled from `draws` draws. Each `pass` has its own random numbers.
  [[nodiscard]] Matrix fill(TableSampler& sampler, std::size_t draws, std::size_t pass, std::size_t passes,
                            const Monitor& monitor) const {
    Matrix filled = known_.values;
    const std::size_t stride = std::max<std::size_t>(sampler.chunk_rows() / draws, 1);
    for (std::size_t first = 0; first < incomplete_.size(); first += stride) {
      const std::span<const std::size_t> chosen =
          std::span(incomplete_).subspan(first, std::min(stride, incomplete_.size() - first));
      Matrix drawn(chosen.size() * draws, filled.cols());
      for (std::size_t k = 0; k < drawn.rows(); ++k) {
        std::copy_n(known_.values.row(chosen[k / draws]).begin(), drawn.cols(), drawn.row(k).begin());
        for (const std::size_t j : fillable_) {
          if (std::isnan(drawn(k, j))) drawn(k, j) = kPresentCell;
        }
      }
      const std::size_t done = pass * incomplete_.size() + first;
      sampler.complete(done * draws, drawn);
      for (std::size_t k = 0; k < chosen.size(); ++k) {
        for (const std::size_t j : fillable_) {
          if (std::isnan(filled(chosen[k], j)))
            filled(chosen[k], j) = best_estimate(table_.columns[j], drawn.slice(k * draws, draws), j);
        }
      }
      monitor.advance({"imputing", done + chosen.size(), passes * incomplete_.size()});
    }
    return filled;
  }

  /// Row i of the file, with its gaps taken from `filled`.
  void spell_row(std::size_t i, std::span<const double> filled, std::span<std::string> cells) const {
    for (std::size_t place = 0; place < cells.size(); ++place) {
      const double cell = sheet_->cells(i, place);
      const Sheet::Column& column = sheet_->columns[place];
      cells[place] = Sheet::holds_word(cell) ? column.words[Sheet::word_in(cell)].text
                                             : ColumnFormat{.decimals = column.least_decimals}.spell(cell);
    }
    for (const std::size_t j : fillable_) {
      const ColumnFormat& format = table_.columns[j].format;
      // Output has decimal points, so known numbers with decimal commas are written anew too.
      const bool respelled = sheet_->decimal == Decimal::comma && format.numeric();
      if (respelled || std::isnan(known_.values(i, j))) cells[known_.places[j].value_or(0)] = format.spell(filled[j]);
    }
  }

  [[nodiscard]] const Sheet& sheet() const { return *sheet_; }

 private:
  void note_unknown_category(std::size_t j, const Monitor& monitor) const {
    for (std::size_t i = 0; i < rows(); ++i) {
      if (known_.values(i, j) != kRareLevel) continue;
      return monitor.note(
          fmt::format("{}, row {}, column {}: the model knows no such category. Such cells are kept, but do not guide "
                      "the rest of their rows.",
                      sheet_->name, i + 1, column_label(table_.columns[j].format.name, j)));
    }
  }

  [[nodiscard]] bool has_gap(std::size_t j) const {
    for (std::size_t i = 0; i < rows(); ++i) {
      if (std::isnan(known_.values(i, j))) return true;
    }
    return false;
  }

  const TableSchema& table_;
  std::shared_ptr<const Sheet> sheet_;
  TableRows known_;
  /// The columns whose gaps are filled, and the rows that have such a gap.
  std::vector<std::size_t> fillable_;
  std::vector<std::size_t> incomplete_;
};

}  // namespace

void Flow::impute(const Data& rows, std::optional<std::size_t> draws, const SampleOptions& options,
                  const Monitor& monitor, const CellSink& sink) const {
  if (!model_->table) fail("impute needs a model of a table, and this is not one.\n  Train on rows, with --as table.");
  const std::size_t passes = draws.value_or(1);
  if (passes < 1 || passes > kMostDraws) fail("--draws cannot be {}.\n  Give from 1 to {}.", passes, kMostDraws);
  const Imputation job(*model_, rows, monitor);
  const std::size_t draws_per_pass = draws ? 1 : kDrawsPerEstimate;
  SampleOptions solver = options;
  // A mean over draws needs less of each one.
  if (!draws && !options.solver && !options.noise) solver.solver = Method::midpoint;
  if (!draws && !options.steps && !options.grid) solver.steps = 8;
  TableSampler sampler(*model_, solver, job.incomplete_rows() * draws_per_pass);

  const std::size_t numbered = passes > 1 ? 1 : 0;
  std::vector<std::string> cells(numbered + job.sheet().columns.size());
  OutputLayout layout{.columns = rows.columns, .rows = passes * job.rows(), .cols = cells.size()};
  if (numbered == 1 && !rows.columns.empty()) layout.columns.insert(layout.columns.begin(), "draw");
  sink.begin(layout);
  for (std::size_t pass = 0; pass < passes; ++pass) {
    const Matrix filled = job.fill(sampler, draws_per_pass, pass, passes, monitor);
    cells[0] = std::to_string(pass + 1);
    for (std::size_t i = 0; i < job.rows(); ++i) {
      job.spell_row(i, filled.row(i), std::span(cells).subspan(numbered));
      sink.write(cells);
    }
  }
}

}  // namespace rectiflow
