#include "session.hpp"

#include <nlohmann/json.hpp>

#include "interrupt.hpp"

namespace rectiflow::cli {

Session::Session(Words words)
    : words_(std::move(words)), result_(std::make_unique<nlohmann::ordered_json>(nlohmann::ordered_json::object())) {}

Session::~Session() = default;

const std::string& Session::input_path(const std::string& key) const {
  std::error_code missing;
  if (has("output") && std::filesystem::equivalent(word(key), word("output"), missing)) {
    fail("{} is both an input and the output.\n  Give -o another name.", word(key));
  }
  return word(key);
}

Data Session::data(const std::string& key, bool verbatim) {
  const std::string& path = input_path(key);
  if (Flow::is_model_file(path))
    fail("{} is a model, where data is needed.\n  Check the order of the arguments.", path);
  Data read = read_data(path, {value("header", text::Choice<bool>{{"no", "yes"}}),
                               value("decimal", text::Choice<bool>{{"point", "comma"}}), verbatim,
                               value("threads", text::Count{1, Team::kMostThreads}).value_or(0),
                               value("size", text::Count{}), image_, as_points_});
  if (!image_) image_ = read.image;
  read_text_ = read_text_ || read.sheet;
  for (const std::string& line : read.notes) note(line);
  return read;
}

Flow Session::model(const std::string& key) {
  Flow flow = Flow::load(input_path(key));
  image_ = flow.image();
  as_points_ = !image_;
  classes_ = flow.classes();
  return flow;
}

Labels Session::labels(const Data* rows) const {
  if (word("labels") != "folders") {
    return rows != nullptr ? read_labels(input_path("labels"), *rows) : read_labels(input_path("labels"), classes_);
  }
  if (rows != nullptr && rows->folders) return *rows->folders;
  fail(
      "--labels folders needs images that each lie in a sub-folder named for their class.\n  Sort them so, or give a "
      "file of labels.");
}

void Session::refuse_unused_reading() const {
  for (const char* key : {"header", "decimal"}) {
    if (has(key) && !read_text_) fail("--{} is for rows of text, and this command reads none.\n  Leave it out.", key);
  }
}

Inputs Session::inputs(const Data* rows, bool given_is_file) {
  Inputs result;
  if (has("source")) result.source = data("source");
  if (has("data")) result.data = data("data");
  if (has("given") && given_is_file) result.given = data("given");
  if (has("where")) result.where = words_.at("where");
  if (has("labels")) result.labels = labels(rows);
  if (has("label")) result.label = word("label");
  result.monitor = {[this](const Progress& progress) {
                      if (speaks_) terminal_.show(progress);
                    },
                    [this](std::string_view line) { note(line); }, interrupt_requested};
  return result;
}

RowSink Session::sink() {
  // Writing happens inside `timed`, so its own time is taken off again.
  return {[this](const OutputLayout& layout) {
            const Stopwatch clock;
            writer_.emplace(word("output"), layout);
            result()["rows"] = layout.rows;
            seconds_ -= clock.seconds();
          },
          [this](Rows<const double> rows) {
            const Stopwatch clock;
            writer_.value().write(rows);
            seconds_ -= clock.seconds();
          }};
}

CellSink Session::cell_sink() {
  return {sink().begin, [this](std::span<const std::string> cells) { writer_.value().write(cells); }};
}

void Session::print(std::string_view line) {
  terminal_.clear();
  if (speaks_ && !has("json")) fmt::print("{}\n", printable(line));
}

void Session::finish() {
  terminal_.clear();
  if (writer_) writer_->commit();
  result()["seconds"] = seconds_;
  if (speaks_ && has("json"))
    fmt::print("{}\n", result().dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  if (std::fflush(stdout) != 0) fail<Error>("standard output cannot be written.\n  Check where it is sent.");
}

}  // namespace rectiflow::cli
