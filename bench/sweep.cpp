#include <benchmark/benchmark.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "rectiflow/evaluation.hpp"
#include "rectiflow/export.hpp"
#include "rectiflow/report.hpp"
#include "rectiflow/tools.hpp"

// One job of sweep.py as a call of the library, with its inputs in memory.
namespace rectiflow {
namespace {

struct Job {
  std::string command;
  /// The model, if there is one, and then the data.
  std::vector<std::string> files;
  OptionValues options;

  template <class Options>
  [[nodiscard]] Options as(std::span<const Option<Options>> table) const {
    Options result;
    for (const Option<Options>& option : table) {
      if (options.contains(option.name)) option.set(result, options.at(option.name));
    }
    return result;
  }
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Job, command, files, options)

using Work = std::function<void()>;

template <class Call>
Work keeping(Call call) {
  return [=] { benchmark::DoNotOptimize(call()); };
}

Work without_model(const Job& job) {
  const Data data = read_data(job.files.front());
  if (job.command == "inspect") return keeping([=] { return describe(data); });
  if (job.command == "train") return keeping([=, options = job.as(fit_options())] { return fit(data, options); });
  const Data other = read_data(job.files.back());
  if (job.command == "couple") return keeping([=] { return couple(data, other, job.as(couple_options())); });
  return [=] { field(data, other, job.as(field_options()), {}, {[](const auto&) {}, [](auto) {}}); };
}

Work with_model(const Job& job) {
  const Flow flow = Flow::load(job.files.front());
  if (job.command == "reflow" || job.command == "distill") {
    const auto retrain = job.command == "reflow" ? reflow : distill;
    return keeping([=] { return retrain(flow, job.as(retraining_options()), {}, {}); });
  }
  const SampleOptions options = job.as(sample_options());
  if (job.command == "export") return [=] { export_onnx(flow, "out.onnx", options); };
  if (job.command == "sample") return keeping([=] { return flow.sample(std::stoul(job.options.at("n")), options); });
  const Data data = read_data(job.files.back(), {.verbatim = job.command == "impute"});
  if (job.command == "eval") return keeping([=] { return evaluate(flow, data, options); });
  if (job.command == "report") return [=] { write_report(flow, data, "out.html", options); };
  if (job.command == "transport") return keeping([=] { return flow.transport(data, {}, options); });
  if (job.command == "logprob") return keeping([=] { return flow.log_prob(data, options); });
  return [=] { flow.impute(data, {}, options, {}, {[](const auto&) {}, [](auto) {}}); };
}

void call(benchmark::State& state) {
  const auto job = nlohmann::json::parse(std::ifstream("job.json")).get<Job>();
  const Work work = Flow::is_model_file(job.files.front()) ? with_model(job) : without_model(job);
  while (state.KeepRunning()) work();
}
BENCHMARK(call)->UseRealTime();

}  // namespace
}  // namespace rectiflow
