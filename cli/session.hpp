#pragma once

#include <nlohmann/json_fwd.hpp>

#include <memory>

#include "command.hpp"
#include "core/stopwatch.hpp"
#include "core/terminal.hpp"
#include "model/options/option_text.hpp"
#include "rectiflow/cluster.hpp"

namespace rectiflow::cli {

/// What was typed for each argument.
using Words = std::map<std::string, std::vector<std::string>>;

/// One run of one command: its arguments, its files and what it prints.
class Session {
 public:
  explicit Session(Words words);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  [[nodiscard]] bool has(const std::string& key) const { return words_.contains(key); }
  [[nodiscard]] const std::string& word(const std::string& key) const { return words_.at(key).back(); }
  template <class Form>
  [[nodiscard]] auto value(const std::string& key, const Form& form) const {
    return has(key) ? std::optional(text::parse_or_fail(form, (key.size() > 1 ? "--" : "-") + key, word(key)))
                    : std::nullopt;
  }
  template <class Options>
  [[nodiscard]] Options options(std::span<const Option<Options>> table) const {
    Options result;
    for (const Option<Options>& option : table) {
      if (has(option.name)) option.set(result, word(option.name));
    }
    return result;
  }

  /// These refuse a file that is also the output. Images are brought to the shape of the model, or of the first read.
  [[nodiscard]] Data data(const std::string& key, bool verbatim = false);
  [[nodiscard]] Flow model(const std::string& key);
  /// From now on, images and arrays of several axes are read as plain rows of numbers.
  void read_as_points() { as_points_ = true; }
  /// Labels belong to `rows`; without those they are any number of the model's classes. `given_is_file` is false where
  /// --given names columns.
  [[nodiscard]] Inputs inputs(const Data* rows = nullptr, bool given_is_file = true);

  /// Writes to the output file, which appears when the command ends well.
  [[nodiscard]] RowSink sink();
  [[nodiscard]] CellSink cell_sink();

  /// Gives what `work` gives, and adds its time, less any writing, to "seconds".
  template <class Work>
  auto timed(const Work& work) {
    refuse_unused_reading();
    struct Timer {
      double& total;
      Stopwatch clock = {};
      ~Timer() { total += clock.seconds(); }
    } const timer{seconds_};
    return work();
  }

  /// What --json prints.
  [[nodiscard]] nlohmann::ordered_json& result() { return *result_; }
  /// To standard output, unless --json has that.
  void print(std::string_view line);
  void note(std::string_view line) {
    if (speaks_) terminal_.say(line);
  }
  void finish();

 private:
  [[nodiscard]] const std::string& input_path(const std::string& key) const;
  [[nodiscard]] Labels labels(const Data* rows) const;
  void refuse_unused_reading() const;

  Words words_;
  Terminal terminal_;
  bool speaks_ = cluster_rank() == 0;
  bool as_points_ = false;
  bool read_text_ = false;
  std::optional<ImageShape> image_;
  std::vector<std::string> classes_;
  std::optional<RowWriter> writer_;
  std::unique_ptr<nlohmann::ordered_json> result_;
  double seconds_ = 0;
};

}  // namespace rectiflow::cli
