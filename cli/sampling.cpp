#include <nlohmann/json.hpp>

#include <numeric>

#include "rectiflow/export.hpp"
#include "session.hpp"

namespace rectiflow::cli {
namespace {

void sample(Session& session) {
  const SampleOptions options = session.options(sample_options());
  const Flow flow = session.model("MODEL");
  const Inputs inputs = session.inputs();
  const std::size_t n = session.value("n", text::Count{1, std::uint64_t{1} << 40}).value_or(flow.usual_count(inputs));
  session.timed([&] { flow.sample(n, options, inputs, session.has("with-logprob"), session.sink()); });
}

void transport(Session& session) {
  const SampleOptions options = session.options(sample_options());
  const Journey journey{session.value("from", text::Number{}), session.value("to", text::Number{}),
                        session.value("frames", text::Count{})};
  const Flow flow = session.model("MODEL");
  const Data rows = session.data("IN");
  const Inputs inputs = session.inputs(&rows);
  session.timed([&] { flow.transport(rows, journey, options, inputs, session.sink()); });
}

void logprob(Session& session) {
  const SampleOptions options = session.options(sample_options());
  const Flow flow = session.model("MODEL");
  const Data rows = session.data("IN");
  const std::size_t n = rows.rows();
  const Inputs inputs = session.inputs(&rows);
  const bool with_errors = session.has("with-error");
  const RowSink sink = session.sink();
  Matrix out(n, with_errors ? 2 : 1);
  const bool in_bits = flow.image().has_value();
  OutputLayout layout{{in_bits ? "bits_per_dimension" : "logprob", "standard_error"},
                      n,
                      out.cols(),
                      {},
                      OutputLayout::Numbers::f64,
                      !with_errors};
  layout.columns.resize(out.cols());
  const LogDensities densities = session.timed([&] {
    sink.begin(layout);
    LogDensities found = flow.log_prob(rows, options, inputs);
    for (std::size_t i = 0; i < n; ++i) {
      out(i, 0) = found.scores()[i];
      if (with_errors && !found.standard_errors.empty()) out(i, 1) = found.score_errors()[i];
    }
    sink.write(out);
    return found;
  });

  const auto mean = [&](const std::vector<double>& all) { return std::reduce(all.begin(), all.end()) / n; };
  session.result()["mean"] = mean(densities.values);
  session.result()["standard_error"] = mean(densities.standard_errors);
  if (in_bits) {
    session.result()["bits_per_dimension"] = mean(densities.bits_per_dimension);
    session.note(fmt::format("The mean is {:.4g} bits per dimension.", mean(densities.bits_per_dimension)));
  }
  if (densities.standard_errors.empty() || with_errors) return;
  session.note(
      fmt::format("These are Hutchinson's estimates, with a standard error of about {:.2g} a row. "
                  "--with-error writes each row's; --probes or --trace exact lowers it.",
                  mean(densities.score_errors())));
}

void impute(Session& session) {
  const SampleOptions options = session.options(sample_options());
  const Flow flow = session.model("MODEL");
  const Data rows = session.data("IN", true);
  const Monitor monitor = session.inputs().monitor;
  session.timed(
      [&] { flow.impute(rows, session.value("draws", text::Count{}), options, monitor, session.cell_sink()); });
}

void export_sampler(Session& session) {
  const SampleOptions options = session.options(export_options());
  const Flow flow = session.model("MODEL");
  session.timed([&] { export_onnx(flow, session.word("output"), options); });
}

}  // namespace

std::vector<Command> sampling_commands() {
  using enum Argument::Kind;
  const Argument model{"MODEL", word, "", "A trained model"};
  const Argument rows{"IN", word, "", "Rows with the model's columns"};
  const Argument output =
      output_argument("OUT", "A .csv, .tsv, .txt or .npy file; for images, a .png grid, a .npy file or a folder");
  return {
      {"sample", "Draw new rows or images", "sample m.safetensors -n 100000 -o new.csv",
       with_options(with_inputs({model,
                                 output,
                                 {"n", optional, "N",
                                  "How many; by default 1000 rows or 64 images, or one for each given row or label"},
                                 {"with-logprob", flag, "", "Add each row's log-density as a column"}},
                                {"source", "data", "given", "where", "labels", "label"}),
                    sample_options()),
       sample},
      {"transport", "Move rows along the flow, forwards or backwards",
       "transport m.safetensors new.csv --from 1 --to 0 -o noise.csv",
       with_options(with_inputs({model,
                                 rows,
                                 output,
                                 {"from", optional, "T", "The rows' time: 0 by default, or the first snapshot's"},
                                 {"to", optional, "T", "Where to move them: 1 by default, or the last snapshot's"},
                                 {"frames", optional, "K", "Write the rows at K evenly spaced times, ends included"}},
                                {"labels", "label"}),
                    sample_options()),
       transport},
      {"logprob", "Give each row's log-density in the data's own units, or each image's bits per dimension",
       "logprob m.safetensors test.csv -o scores.csv",
       with_options(with_inputs({model,
                                 rows,
                                 output_argument("OUT", "A .csv, .tsv, .txt or .npy file"),
                                 {"with-error", flag, "", "Add each row's standard error as a column"}},
                                {"source", "data", "labels", "label"}),
                    sample_options()),
       logprob},
      {"impute", "Fill the gaps in a table", "impute m.safetensors gaps.csv -o filled.csv",
       with_options(
           {model,
            rows,
            output_argument("OUT", "A .csv, .tsv or .txt file"),
            {"draws", optional, "K", "Write the table K times with random draws, in place of the best estimate"}},
           sample_options()),
       impute},
      {"export", "Write the sampler as one ONNX graph", "export m.safetensors -o m.onnx --steps 8",
       with_options({model, output_argument("OUT", "The .onnx file to write")}, export_options()), export_sampler},
  };
}

}  // namespace rectiflow::cli
