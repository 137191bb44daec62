#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/results/json.hpp"
#include "kernels/base/time.hpp"
#include "stages/context.hpp"

namespace rasmine::io {
class StoreSnapshot;
}  // namespace rasmine::io

namespace CLI {
class App;
class Option;
}  // namespace CLI

// A thin face on CLI11, which is too slow to compile for every command.
namespace rasmine::cli {

// Why a command opens a store.
enum class Purpose {
  // Whatever it computes is saved only to spare the next command the work.
  kRead,
  kAddResult,
};

// What a running command is given.
struct Invocation {
  stages::Context& context;
  // With --json, the root's summary is printed when the command returns.
  io::Json& summary;
  bool json = false;
  // The digits of a number that may not fit in 64 bits. The summary holds them as a string, and is
  // printed with them as a number.
  std::string long_integer{};
  // If the root sets it, the command ends with this InputError once its summary is printed.
  std::string failure{};
  std::shared_ptr<io::StoreSnapshot> snapshot{};
  Purpose purpose = Purpose::kRead;

  // Collective. For each command that does not hold the store's lock: from now on it sees one state
  // of the store.
  void open_store(const std::string& store, Purpose why = Purpose::kRead);
  // Collective. Saves what was computed, if it can. It follows every action that succeeds.
  void close_store();

  // Whether this rank prints the summary for people.
  bool prints_text() const { return !json && context.comm.is_root(); }

  // The one way to show a result: its fields join the summary, under `key` if there is one, and
  // `print` words it for people.
  template <class Result>
  void show(const Result& result, void (*print)(const Result&), const char* key = nullptr) {
    if (prints_text()) print(result);
    if (json && key == nullptr) summary.update(io::to_json(result));
    if (json && key != nullptr) summary[key] = io::to_json(result);
  }
};

enum class Ranks {
  // Runs on every rank, and takes --memory, --timings and --quiet.
  kAll,
  // Never starts MPI. Under a launcher, only rank 0 runs it.
  kOne,
};

enum class Summary { kNone, kJson };

// What the command line asked for.
struct Request {
  std::function<void(Invocation&)> action;
  // To call before the action, since a time's zone depends on the other arguments.
  std::vector<std::function<void()>> time_readers;
  Ranks ranks = Ranks::kOne;
  std::uint64_t memory_bytes = std::uint64_t{1} << 30;
  bool json = false;
  bool timings = false;
  bool quiet = false;
};

class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}

  Option& required();
  Option& within(double lowest, double highest);
  Option& excludes(const Option& other);
  Option& value_name(const std::string& name);
  Option& shown_default(const std::string& text);
  bool was_given() const;

 private:
  CLI::Option* option_;
};

// Names are as in CLI11: "-o,--output" is an option, and "LOG" a positional argument. In
// "--output FILE", the second word is what the help calls the value. A target's value at the time
// of the call is its default.
class Command {
 public:
  Command(CLI::App& app, Request& request) : app_(&app), request_(&request) {}

  Command subcommand(const std::string& name, const std::string& description);
  // A command that only holds subcommands. Asking for it again gives the same one.
  Command group(const std::string& name, const std::string& description);
  Command& example(const std::string& command_line);
  // The help lists the options that are added from now on under this heading.
  void heading(const std::string& title);
  // Moves options from under their headings to the top of the help.
  void list_first(const std::vector<std::string>& names);

  // An object that lives as long as the command, for the targets of its options.
  template <class T>
  T& keep() {
    auto object = std::make_shared<T>();
    keep_alive(object);
    return *object;
  }

  Option flag(const std::string& names, bool& target, const std::string& help);
  Option option(const std::string& names, std::string& target, const std::string& help);
  Option option(const std::string& names, std::filesystem::path& target, const std::string& help);
  // The argument DIR.
  void store(std::string& target) { option("DIR", target, "The store").required(); }
  // An option that may be repeated, or any number of positional arguments.
  Option option(const std::string& names, std::vector<std::string>& target,
                const std::string& help);
  Option option(const std::string& names, int& target, const std::string& help);
  Option option(const std::string& names, std::uint32_t& target, const std::string& help);
  Option option(const std::string& names, std::uint64_t& target, const std::string& help);
  Option option(const std::string& names, double& target, const std::string& help);
  Option duration(const std::string& names, Micros& target, const std::string& help,
                  Micros least = 0);
  // A date stands for its midnight. A time with no offset is in the zone of the command's
  // --timezone, or else in the site zone of its DIR or --store.
  Option time(const std::string& names, std::optional<Micros>& target, const std::string& help);
  // Reads "5%" or "0.05".
  Option share(const std::string& names, double& target, const std::string& help);
  // `parse` throws InputError for a wrong value.
  Option custom(const std::string& names, const std::function<void(const std::string&)>& parse,
                const std::string& help);

  template <class T>
  Option choice(const std::string& names, T& target,
                const std::vector<std::pair<std::string, T>>& choices, const std::string& help) {
    std::vector<std::string> words;
    std::string current;
    for (const auto& [word, value] : choices) {
      words.push_back(word);
      if (value == target) current = word;
    }
    const auto choose = [&target, choices](std::size_t index) { target = choices[index].second; };
    return one_of(names, words, choose, help).shown_default(current);
  }

  // For an enum with names.
  template <class Enum>
  Option choice(const std::string& names, Enum& target, const std::string& help) {
    std::vector<std::pair<std::string, Enum>> choices;
    for (const std::string_view word : names_of(target))
      choices.emplace_back(word, Enum(choices.size()));
    return choice(names, target, choices, help);
  }

  // Call it last.
  void on_run(Ranks ranks, Summary summary, std::function<void(Invocation&)> action);
  // For a command that prints a stream, and runs on every rank only with some of its arguments.
  void on_run_spread_if(std::function<bool()> spreads, std::function<void(Invocation&)> action);

 private:
  Option one_of(const std::string& names, const std::vector<std::string>& words,
                const std::function<void(std::size_t)>& choose, const std::string& help);
  static void keep_alive(std::shared_ptr<void> object);

  CLI::App* app_;
  Request* request_;
};

// Gives nothing after printing the help or the version. Throws InputError for wrong usage.
std::optional<Request> parse_command_line(int argc, const char* const* argv,
                                          const std::function<void(Command&)>& add_commands);

}  // namespace rasmine::cli
