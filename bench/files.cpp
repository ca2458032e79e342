// Reads and writes the table that files.py leaves in the folder RECTIFLOW_BENCH_FILES.
#include <benchmark/benchmark.h>

#include <cstdlib>
#include <string>

#include "rectiflow/data.hpp"

namespace rectiflow {
namespace {

std::string in_folder(const std::string& name) {
  const char* folder = std::getenv("RECTIFLOW_BENCH_FILES");
  if (folder == nullptr) throw InputError("RECTIFLOW_BENCH_FILES is not set.\n  Run bench/files.py instead.");
  return std::string(folder) + "/" + name;
}

void read_text(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(read_data(in_folder("table.csv")));
}

void read_typed(benchmark::State& state) {
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(infer_formats(read_data(in_folder("table.csv"))));
}

void write_text(benchmark::State& state) {
  const Data data = read_data(in_folder("table.csv"));
  const Matrix values = data.values.to_matrix();
  const OutputLayout layout{
      .columns = data.columns, .rows = values.rows(), .cols = values.cols(), .numbers = OutputLayout::Numbers::f64};
  for ([[maybe_unused]] auto iteration : state) {
    RowWriter writer(in_folder("ours.csv"), layout);
    writer.write(values);
    writer.commit();
  }
}

BENCHMARK(read_text)->UseRealTime();
BENCHMARK(read_typed)->UseRealTime();
BENCHMARK(write_text)->UseRealTime();

}  // namespace
}  // namespace rectiflow
