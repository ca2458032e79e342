#include <nlohmann/json.hpp>

#include "rectiflow/evaluation.hpp"
#include "rectiflow/report.hpp"
#include "session.hpp"

namespace rectiflow::cli {
namespace {

void show_table(Session& session, const Evaluation& evaluation) {
  constexpr std::size_t kListedPairs = 10;
  const auto show = [&](const std::string& name, const auto& part) {
    session.print(fmt::format("{:<26}{:>11.4g}{:>11.4g}", name, part.error, part.floor));
  };
  if (!evaluation.columns.empty()) session.print("\nshape, by column");
  for (const ColumnComparison& column : evaluation.columns) {
    session.result()["by_column"].push_back(
        {{"column", column.name}, {"value", column.error}, {"floor", column.floor}});
    show(column.name, column);
  }
  if (!evaluation.pairs.empty()) session.print("\ntrend, worst pairs");
  for (std::size_t k = 0; k < evaluation.pairs.size(); ++k) {
    const PairComparison& pair = evaluation.pairs[k];
    const std::array names{evaluation.columns[pair.first].name, evaluation.columns[pair.second].name};
    session.result()["by_pair"].push_back({{"columns", names}, {"value", pair.error}, {"floor", pair.floor}});
    if (k < kListedPairs) show(fmt::format("{}", fmt::join(names, ", ")), pair);
  }
}

void eval(Session& session) {
  const SampleOptions options = session.options(sample_options());
  const Flow flow = session.model("MODEL");
  const Data data = session.data("DATA");
  const Inputs inputs = session.inputs(&data);
  const Evaluation evaluation = session.timed([&] { return evaluate(flow, data, options, inputs); });

  for (const std::string& line : evaluation.notes) session.note(line);
  session.print(fmt::format("{:<26}{:>11}{:>11}", "", "model", "floor"));
  for (const Figure& figure : evaluation.figures) {
    session.result()[figure.name] = {{"value", figure.value},
                                     {"floor", figure.floor ? nlohmann::ordered_json(*figure.floor) : nullptr}};
    session.print(fmt::format("{:<26}{:>11.4g}{:>11}  {}", figure.name, figure.value,
                              figure.floor ? fmt::format("{:.4g}", *figure.floor) : "", figure.meaning));
  }
  show_table(session, evaluation);
  if (!evaluation.by_steps.empty()) session.print(fmt::format("\n{:>5}  sliced_wasserstein", "steps"));
  for (const StepQuality point : evaluation.by_steps) {
    session.result()["by_steps"].push_back({{"steps", point.steps}, {"sliced_wasserstein", point.sliced_wasserstein}});
    session.print(fmt::format("{:>5}  {:.4g}", point.steps, point.sliced_wasserstein));
  }
}

void report(Session& session) {
  const SampleOptions options = session.options(sample_options());
  const Flow flow = session.model("MODEL");
  const Data data = session.data("DATA");
  const Inputs inputs = session.inputs(&data);
  session.timed([&] { write_report(flow, data, session.word("output"), options, inputs); });
}

}  // namespace

std::vector<Command> judging_commands() {
  const auto arguments = with_options(
      with_inputs({{"MODEL", Argument::Kind::word, "", "A trained model"},
                   {"DATA", Argument::Kind::word, "", "The training file, or rows that the model has not seen"}},
                  {"source", "data", "labels", "label"}),
      sample_options());
  std::vector<Argument> with_output = arguments;
  with_output.insert(with_output.begin() + 2,
                     output_argument("OUT", "A .html page, or a .png of real rows (left) beside generated ones"));
  return {{"eval", "Measure quality, each figure beside its real-against-real floor", "eval m.safetensors points.csv",
           arguments, eval},
          {"report", "Show samples, figures, loss, trajectories and the field on one page",
           "report m.safetensors points.csv -o report.html", with_output, report}};
}

}  // namespace rectiflow::cli
