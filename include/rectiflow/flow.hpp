#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rectiflow/data.hpp"
#include "rectiflow/history.hpp"
#include "rectiflow/monitor.hpp"
#include "rectiflow/options.hpp"

namespace rectiflow {

struct Model;

/// What a call needs besides its options. Anything given that the model has no use for is refused.
struct Inputs {
  /// The rows to start from in place of noise. A model holds no rows, so it takes them again to sample.
  std::optional<Data> source = {};
  /// The training rows again, for a one-sided path whose start depends on them.
  std::optional<Data> data = {};
  /// Sampling: values of the given columns. Sample i takes row i, going round again at the end.
  std::optional<Data> given = {};
  /// Sampling: "COLUMN=VALUE" for each given column, or for any columns of a table, in place of `given`.
  std::vector<std::string> where = {};
  /// A class for each row, or one for all. Sample i takes label i, going round again at the end.
  std::optional<Labels> labels = {};
  std::optional<std::string> label = {};
  Monitor monitor = {};
};

/// Times are 0 and 1 by default, or the first and last of a time course, in its own units.
struct Journey {
  std::optional<double> from = {};
  std::optional<double> to = {};
  /// Evenly spaced times, both ends included, at which to give the rows. Empty gives the end alone.
  std::optional<std::size_t> frames = {};
};

struct LogDensities {
  /// In the data's own units.
  std::vector<double> values;
  /// Of Hutchinson's estimate. Empty where the trace is exact.
  std::vector<double> standard_errors;
  /// For images: -`values` over the number of pixel values and log 2, with its standard errors.
  std::vector<double> bits_per_dimension = {};
  std::vector<double> bits_standard_errors = {};

  /// What is shown to users: bits for images, and otherwise `values`.
  [[nodiscard]] const std::vector<double>& scores() const {
    return bits_per_dimension.empty() ? values : bits_per_dimension;
  }
  [[nodiscard]] const std::vector<double>& score_errors() const {
    return bits_per_dimension.empty() ? standard_errors : bits_standard_errors;
  }
};

/// Is shown what is coming, then consecutive blocks of rows.
struct RowSink {
  std::function<void(const OutputLayout&)> begin;
  std::function<void(Rows<const double>)> write;
};

/// Is shown what is coming, then each row's cells as text.
struct CellSink {
  std::function<void(const OutputLayout&)> begin;
  std::function<void(std::span<const std::string>)> write;
};

/// The parts of a model that are code, and so are not in its file.
struct OwnParts {
  std::optional<Schedule> schedule = {};
  std::shared_ptr<const ConditionalPath> path = {};
};

struct Fact {
  std::string name;
  std::string value;
};

/// A trained model. It never changes, so copies share it and several threads may use it at once.
class Flow {
 public:
  explicit Flow(std::shared_ptr<const Model> model) : model_(std::move(model)) {}
  [[nodiscard]] static Flow load(const std::filesystem::path& path, const OwnParts& own = {});
  /// Whether a file is meant as a model, by its extension or its first bytes.
  [[nodiscard]] static bool is_model_file(const std::filesystem::path& path);
  /// Atomic.
  void save(const std::filesystem::path& path) const;
  /// What `save` would write, and the way back from it.
  [[nodiscard]] std::string to_bytes() const;
  [[nodiscard]] static Flow from_bytes(std::string_view bytes, const OwnParts& own = {});
  /// A copy that carries a UTF-8 text of the caller's own, which is saved with it and passes to its students.
  [[nodiscard]] Flow annotated(std::string annotation) const;
  [[nodiscard]] const std::string& annotation() const;

  /// Sample i depends on the seed and i alone, to rounding. For a table, `OutputLayout::formats` says what the numbers
  /// stand for. An image is a row of whole numbers from 0 to 255.
  [[nodiscard]] Matrix sample(std::size_t n, const SampleOptions& options = {}, const Inputs& inputs = {}) const;
  /// Streams, in memory that does not grow with `n`. `with_log_prob` adds a column, and one more for a standard error.
  void sample(std::size_t n, const SampleOptions& options, const Inputs& inputs, bool with_log_prob,
              const RowSink& sink) const;

  /// One for each given row or label, and otherwise 1,000 rows or 64 images.
  [[nodiscard]] std::size_t usual_count(const Inputs& inputs) const;

  /// Moves rows along the flow, either way. Frames come one after another. Images that end nearer to noise are given as
  /// plain numbers, which can be moved back; frames are always images.
  [[nodiscard]] Matrix transport(const Data& data, const Journey& journey = {}, const SampleOptions& options = {},
                                 const Inputs& inputs = {}) const;
  void transport(const Data& data, const Journey& journey, const SampleOptions& options, const Inputs& inputs,
                 const RowSink& sink) const;

  /// Each pixel value is first spread at random over its interval, by the seed.
  [[nodiscard]] LogDensities log_prob(const Data& data, const SampleOptions& options = {},
                                      const Inputs& inputs = {}) const;

  /// For a table: gives `rows` back with each gap filled by the best estimate, or `draws` times over with a random
  /// draw.
  void impute(const Data& rows, std::optional<std::size_t> draws, const SampleOptions& options, const Monitor& monitor,
              const CellSink& sink) const;

  /// As they were settled, so that giving them again reproduces the model.
  [[nodiscard]] const FitOptions& options() const;
  [[nodiscard]] const History& history() const;
  [[nodiscard]] std::size_t parameters() const;
  /// Set for a model of images.
  [[nodiscard]] const std::optional<ImageShape>& image() const;
  /// The columns of `n` samples.
  [[nodiscard]] OutputLayout layout(std::size_t n) const;
  /// Empty if it was trained without labels.
  [[nodiscard]] const std::vector<std::string>& classes() const;
  /// What the model holds, for people to read.
  [[nodiscard]] std::vector<Fact> describe() const;

  /// For the library's own use.
  [[nodiscard]] const Model& model() const { return *model_; }

 private:
  std::shared_ptr<const Model> model_;
};

/// What one call of a `Sampler` draws under, in place of what its `Inputs` said. Each member is empty, has one entry
/// for all the call's samples, or has one for each.
struct Conditions {
  /// Values of the given columns, in the order that they have in the data.
  Rows<const double> given = {};
  /// Places in `Flow::classes()`.
  std::span<const std::size_t> classes = {};
};

/// Keeps everything prepared between calls, for drawing a few samples at a time. It serves one thread.
class Sampler {
 public:
  /// `rows` is the size of call that it is tuned for.
  explicit Sampler(Flow flow, std::size_t rows = 1, const SampleOptions& options = {}, const Inputs& inputs = {},
                   bool with_log_prob = false);
  Sampler(Sampler&&) noexcept;
  Sampler& operator=(Sampler&&) noexcept;
  ~Sampler();

  /// The columns of `n` samples.
  [[nodiscard]] OutputLayout layout(std::size_t n) const;
  /// Larger calls are cut into blocks of this many rows.
  [[nodiscard]] std::size_t block_rows() const;
  /// Samples number `first` to `first + out.rows()`. After the first call, drawing one or two points with a fixed-step
  /// solver allocates nothing.
  void draw(std::size_t first, Rows<double> out, const Conditions& conditions = {});

 private:
  struct State;
  struct TableState;
  /// One of the two is null.
  std::unique_ptr<State> state_;
  std::unique_ptr<TableState> table_;
};

/// Where a training run keeps its work.
struct Destination {
  /// The model is saved here at the end. Until then, checkpoints go to the same name with ".checkpoint" added.
  /// Empty writes nothing.
  std::filesystem::path file = {};
  /// Goes on from the checkpoint, to the bits that an unbroken run would give.
  bool resume = false;
  /// For images: a `.png` grid of samples that is renewed as training goes on.
  std::filesystem::path preview = {};
};

[[nodiscard]] Flow fit(const Data& data, const FitOptions& options = {}, const Inputs& inputs = {},
                       const Destination& destination = {});

/// Retrains on the teacher's own pairs of start and end, which straightens the trajectories.
[[nodiscard]] Flow reflow(const Flow& teacher, const FitOptions& options = {}, const Inputs& inputs = {},
                          const Destination& destination = {});

/// Trains a mean flow that makes the teacher's whole journey in one step, or in a few.
[[nodiscard]] Flow distill(const Flow& teacher, const FitOptions& options = {}, const Inputs& inputs = {},
                           const Destination& destination = {});

}  // namespace rectiflow
