#include <nlohmann/json.hpp>

#include "rectiflow/cluster.hpp"
#include "rectiflow/error.hpp"
#include "rectiflow/evaluation.hpp"
#include "session.hpp"

namespace rectiflow::cli {
namespace {

std::vector<Argument> training_arguments(const char* input, const char* help) {
  return {{input, Argument::Kind::word, "", help},
          output_argument("MODEL", "The .safetensors file to write"),
          {"resume", Argument::Kind::flag, "", "Go on from the checkpoint beside the output"},
          {"preview", Argument::Kind::optional, "FILE", "Images: keep a .png grid of samples up to date"}};
}

Destination destination_of(const Session& session) {
  return {session.word("output"), session.has("resume"), session.has("preview") ? session.word("preview") : ""};
}

void summarise(Session& session, const Flow& flow) {
  const History& history = flow.history();
  auto& result = session.result();
  result["steps"] = history.steps;
  result["resumed_from"] = history.resumed_from;
  result["parameters"] = flow.parameters();
  result["flops"] = history.flops;
  result["best_step"] = history.best_step;
  result["loss"] = history.losses.back().training;
  std::string line =
      fmt::format("Saved {}: {} parameters, {} steps of {} rows, loss {:.4g}", session.word("output"),
                  flow.parameters(), history.steps, flow.options().batch.value(), history.losses.back().training);
  if (const auto held_out = history.held_out_loss()) {
    result["held_out_loss"] = *held_out;
    line += fmt::format(", held-out loss {:.4g} with the weights of step {}", *held_out, history.best_step);
  }
  if (flow.options().coupling == Coupling::sinkhorn) {
    result["marginal_error"] = history.marginal_error;
    line += fmt::format(", Sinkhorn's marginal error at most {:.2g}", history.marginal_error);
  }
  result["options"] = option_values(flow.options());
  session.note(line + ".");
}

void train(Session& session) {
  const FitOptions options = session.options(fit_options());
  if (options.as == Modelling::points || options.as == Modelling::table) session.read_as_points();
  const Data data = session.data("DATA");
  const Inputs inputs = session.inputs(&data, false);
  summarise(session, session.timed([&] { return fit(data, options, inputs, destination_of(session)); }));
}

void retrain(Session& session, decltype(reflow) method) {
  const FitOptions options = session.options(retraining_options());
  const Flow teacher = session.model("MODEL");
  const Inputs inputs = session.inputs();
  const Flow student = session.timed([&] { return method(teacher, options, inputs, destination_of(session)); });
  summarise(session, student);
  if (cluster_rank() != 0) return;

  Straightening change;
  try {
    change = compare_with_teacher(student, teacher, inputs);
  } catch (const Interrupted&) {
    throw;
  } catch (const Error& cause) {
    return session.note(
        fmt::format("The model is saved, but could not be compared with its teacher: {}", cause.what()));
  }
  session.print(fmt::format("{:<44}{:>10}{:>10}", "", "before", "after"));
  const auto show = [&](const std::string& key, const char* label, double Straightness::*figure) {
    session.result()[key + "_before"] = change.before.*figure;
    session.result()[key + "_after"] = change.after.*figure;
    session.print(fmt::format("{:<44}{:>10.3g}{:>10.3g}", label, change.before.*figure, change.after.*figure));
  };
  show("straightness", "straightness error", &Straightness::error);
  show("one_step", "distance to the teacher's samples, 1 step", &Straightness::one_step);
  show("many_steps", "distance to the teacher's samples, 16 steps", &Straightness::many_steps);
}

}  // namespace

std::vector<Command> training_commands() {
  const auto retraining = with_options(
      with_inputs(training_arguments("MODEL", "The teacher"), {"source", "data", "given"}), retraining_options());
  std::vector<Argument> training =
      training_arguments("DATA", "Delimited text, a .npy or IDX array, a folder of images or builtin:NAME");
  training.push_back(size_argument());
  return {
      {"train", "Learn a flow from noise, or from a source, to your data",
       "train points.csv -o m.safetensors --budget 10s",
       with_options(with_inputs(training, {"source", "labels"}), fit_options()), train},
      {"reflow", "Retrain a model on its own trajectories, to straighten them",
       "reflow m.safetensors -o straight.safetensors", retraining, [](Session& session) { retrain(session, reflow); }},
      {"distill", "Make a model that samples in one step", "distill m.safetensors -o fast.safetensors", retraining,
       [](Session& session) { retrain(session, distill); }},
  };
}

}  // namespace rectiflow::cli
