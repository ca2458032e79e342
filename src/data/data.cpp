#include "rectiflow/data.hpp"

#include <utility>

#include "core/blocks.hpp"
#include "core/fail.hpp"
#include "data/builtin.hpp"
#include "data/npy.hpp"
#include "data/text/reader.hpp"
#include "data/words.hpp"

namespace rectiflow {

Data read_data(const std::string& source, const ReadOptions& options) {
  if (source.starts_with(kBuiltinPrefix)) return draw_builtin(source);
  return is_npy(source) ? read_npy(source) : read_delimited(source, options);
}

Data make_data(Matrix values, std::vector<std::string> columns, std::string name) {
  if (values.size() == 0) fail("{}: the matrix is empty.\n  Give at least one row and column.", name);
  if (!columns.empty() && columns.size() != values.cols()) {
    fail("{}: {} for {}.\n  Name every column or none.", name, counted(columns.size(), "name"),
         counted(values.cols(), "column"));
  }
  require_finite(values, name);
  const auto owned = std::make_shared<const Matrix>(std::move(values));
  return {.name = std::move(name),
          .columns = std::move(columns),
          .values = *owned,
          .storage = owned,
          .format = "numbers in memory"};
}

}  // namespace rectiflow
