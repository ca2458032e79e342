#pragma once

#include <cstdlib>
#include <string>

#include "core/fail.hpp"
#include "rectiflow/data.hpp"

namespace rectiflow {

/// A file in the folder that `shared_inputs` in inputs.py has made.
inline std::string shared_path(const std::string& name) {
  const char* folder = std::getenv("RECTIFLOW_BENCH_INPUTS");
  if (folder == nullptr) fail("this benchmark has no inputs.\n  Run it through the Python file of the same name.");
  return std::string(folder) + "/" + name;
}

/// An array that the Python side has written, so that both work on the same numbers.
inline Data shared_input(const std::string& name) { return read_data(shared_path(name + ".npy")); }

inline double shared_number(const std::string& name) { return shared_input(name).values.to_matrix()(0, 0); }

}  // namespace rectiflow
