#include <nlohmann/json.hpp>

#include "rectiflow/tools.hpp"
#include "session.hpp"

namespace rectiflow::cli {
namespace {

void write_field(Session& session) {
  const FieldOptions options = session.options(field_options());
  session.read_as_points();
  const Data data = session.data("DATA");
  const Data points = session.data("at");
  const Inputs inputs = session.inputs();
  session.timed([&] { field(data, points, options, inputs, session.sink()); });
}

void write_couples(Session& session) {
  const CoupleOptions options = session.options(couple_options());
  session.read_as_points();
  const Data source = session.data("A");
  const Data target = session.data("B");
  const RowSink sink = session.sink();
  const Couples couples = session.timed([&] {
    sink.begin({{"index"}, source.rows(), 1, {}, OutputLayout::Numbers::integers, true});
    Couples found = couple(source, target, options);
    sink.write(Matrix(Rows(found.partners.data(), found.partners.size(), 1)));
    return found;
  });
  session.result()["cost"] = couples.cost;
  session.note(fmt::format("The mean squared distance between partners is {:.7g}.", couples.cost));
  if (!couples.sinkhorn) return;
  session.result()["marginal_error"] = couples.sinkhorn->marginal_error;
  session.result()["iterations"] = couples.sinkhorn->iterations;
  session.note(fmt::format("Sinkhorn left a marginal error of {:.2g} after {} iterations.",
                           couples.sinkhorn->marginal_error, couples.sinkhorn->iterations));
}

void show_facts(Session& session, const std::vector<Fact>& facts) {
  std::size_t width = 0;
  for (const Fact& fact : facts) width = std::max(width, fact.name.size());
  for (const Fact& fact : facts) {
    const bool counts = fact.name == "rows" || fact.name == "columns" || fact.name == "parameters";
    session.result()[fact.name] =
        counts ? nlohmann::ordered_json::parse(fact.value) : nlohmann::ordered_json(fact.value);
    session.print(fmt::format("{:<{}}  {}", fact.name, width, fact.value));
  }
}

void inspect(Session& session) {
  if (!Flow::is_model_file(session.word("FILE"))) {
    const Data data = session.data("FILE");
    return show_facts(session, session.timed([&] { return describe(data, session.options(type_options())); }));
  }
  for (const char* key : {"types", "dates", "missing", "header", "decimal", "size"}) {
    if (session.has(key)) fail("--{} is for data, and {} is a model.\n  Leave it out.", key, session.word("FILE"));
  }
  const Flow flow = session.model("FILE");
  show_facts(session, flow.describe());
  const OptionValues options = option_values(flow.options());
  session.result()["options"] = options;
  session.print("\nOptions that reproduce it, in the form that --config reads:");
  for (const auto& [name, value] : options) session.print(fmt::format("  {} = \"{}\"", name, value));
}

}  // namespace

std::vector<Command> data_commands() {
  using enum Argument::Kind;
  const Argument output = output_argument("OUT", "A .csv, .tsv, .txt or .npy file");
  return {
      {"field", "Evaluate the exact marginal field of a data set",
       "field points.csv --at grid.csv --t 0.5 -o velocity.csv",
       with_options({{"DATA", word, "", "The rows that the field leads to"},
                     {"at", required, "POINTS", "Where to evaluate it"},
                     output,
                     {"source", optional, "FILE", "The start of each row's pair, in place of Gaussian noise"},
                     size_argument()},
                    field_options()),
       write_field},
      {"couple", "Pair each row of A with a row of B by optimal transport", "couple before.csv after.csv -o pairs.csv",
       with_options({{"A", word, "", "The source rows"},
                     {"B", word, "", "The target rows, counted from 0 in the output"},
                     output,
                     size_argument()},
                    couple_options()),
       write_couples},
      {"inspect", "Show how a data file is read, or what a model holds", "inspect points.csv",
       with_options({{"FILE", word, "", "Data or a model"}, size_argument()}, type_options()), inspect},
  };
}

}  // namespace rectiflow::cli
