#include <CLI/CLI.hpp>

#include <new>
#include <thread>

#include "data/text/config.hpp"
#include "interrupt.hpp"
#include "rectiflow/cluster.hpp"
#include "session.hpp"

namespace rectiflow::cli {
namespace {

void declare(CLI::App& app, const Argument& argument, Words& words) {
  using enum Argument::Kind;
  const std::string key = argument.key();
  const std::string names = fmt::format("{}", fmt::join(argument.spellings(), ","));
  if (argument.kind == flag) {
    app.add_flag_callback(
        names, [&words, key] { words[key] = {"true"}; }, argument.help);
    return;
  }
  const auto keep = [&words, key](const CLI::results_t& given) {
    words[key] = given;
    return true;
  };
  CLI::Option* option = app.add_option(names, keep, argument.help)->type_name(argument.form);
  option->required(argument.kind == word || argument.kind == required);
  // A switch that is named alone is on.
  if (argument.form == "no|yes") option->expected(0, 1)->default_str("yes");
  if (argument.kind == repeated) option->take_all();
}

/// Adds the settings of a config file that the command line has not made.
void add_config(const Command& command, std::span<const Command> all, Words& words) {
  using enum Argument::Kind;
  std::vector<std::string> names;
  for (const Argument& argument : command.arguments) {
    if ((argument.kind == optional || argument.kind == repeated) && argument.name != "config")
      names.push_back(argument.key());
  }
  std::vector<std::string> others;
  for (const Command& other : all) {
    if (other.name != command.name) others.push_back(other.name);
  }
  const Settings settings = read_config(words.at("config").back(), names, others);
  for (const Argument& argument : command.arguments) {
    const auto setting = settings.find(argument.key());
    if (setting == settings.end()) continue;
    const auto& [key, values] = *setting;
    words.try_emplace(key, argument.kind == repeated ? values : std::vector{fmt::to_string(fmt::join(values, ","))});
  }
}

/// Adds the flags for reading text, if the command takes data.
Command with_reading(Command command) {
  using enum Argument::Kind;
  const auto is_data = [](const Argument& argument) {
    return (argument.kind == word && argument.name != "MODEL") || argument.name == "source";
  };
  if (std::none_of(command.arguments.begin(), command.arguments.end(), is_data)) return command;
  command.arguments.push_back(
      {"header", optional, "yes|no", "Whether text starts with column names; found by default"});
  command.arguments.push_back({"decimal", optional, "point|comma", "The decimal mark of text; found by default"});
  return command;
}

int run(int argc, char** argv) {
  // Ranks meet before anything can fail, so that one which does can end the others.
  for (const Command& command : training_commands()) {
    if (argc > 1 && command.name == argv[1]) join_cluster();
  }
  std::vector<Command> commands;
  for (const auto group : {training_commands, sampling_commands, judging_commands, data_commands}) {
    for (Command& command : group()) commands.push_back(with_reading(std::move(command)));
  }
  commands.push_back(completion_command(commands));
  for (Command& command : commands) {
    command.arguments.push_back(
        {"config", Argument::Kind::optional, "FILE", "Lines of NAME = VALUE; flags win over them"});
    command.arguments.push_back({"json", Argument::Kind::flag, "", "Print the result as one object"});
  }
  CLI::App app("Flow matching and rectified flow on your own data.", "rectiflow");
  app.set_version_flag("--version", RECTIFLOW_VERSION);
  app.require_subcommand(0, 1);
  Words words;
  for (const Command& command : commands) {
    CLI::App& sub =
        *app.add_subcommand(command.name, command.summary)->footer("Example:\n  rectiflow " + command.example);
    for (const Argument& argument : command.arguments) declare(sub, argument, words);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    fail("{}\n  See `rectiflow {}--help`.", error.what(),
         app.get_subcommands().empty() ? "" : app.get_subcommands()[0]->get_name() + " ");
  }
  const auto chosen =
      std::find_if(commands.begin(), commands.end(), [&](const Command& c) { return app.got_subcommand(c.name); });
  if (chosen == commands.end()) fail("there is no command.\n\n{}", app.help());
  if (words.contains("config")) add_config(*chosen, commands, words);
  Session session(std::move(words));
  chosen->run(session);
  session.finish();
  return 0;
}

int report(int status, std::string_view prefix, const char* message) {
  std::string line(prefix);
  if (cluster_rank() != 0) {
    // Most failures strike every rank. Rank 0 then reports it once, and ends the job before this wait is over.
    std::this_thread::sleep_for(std::chrono::seconds(2));
    line += fmt::format("rank {}: ", cluster_rank());
  }
  Terminal().say(line + message);
  leave_cluster(status);
  return status;
}

}  // namespace
}  // namespace rectiflow::cli

int main(int argc, char** argv) {
  using rectiflow::cli::report;
  rectiflow::cli::handle_signals();
  try {
    const int status = rectiflow::cli::run(argc, argv);
    rectiflow::leave_cluster(status);
    return status;
  } catch (const rectiflow::Interrupted& error) {
    return report(130, "", error.what());
  } catch (const rectiflow::InputError& error) {
    return report(2, "error: ", error.what());
  } catch (const std::bad_alloc&) {
    return report(1, "error: ", "out of memory.\n  Use fewer rows, a smaller --batch or a smaller network.");
  } catch (const std::exception& error) {
    return report(1, "error: ", error.what());
  }
}
