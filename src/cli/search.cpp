#include "stages/inspect/search.hpp"

#include "cli/commands.hpp"
#include "cli/table_output.hpp"

namespace rasmine::cli {
namespace {

struct SearchOptions {
  std::string store;
  RunQuery query;
  bool new_types = false;
  TableOutput output;
};

}  // namespace

void add_search(Command& program) {
  Command command = program.subcommand("search", "Find runs of records in a store, as CSV");
  command.example("rasmine search history --since 2025-03-01 --location 'cn[01-04]' --fatal");
  auto& options = command.keep<SearchOptions>();
  RunQuery& query = options.query;
  command.option("DIR", options.store, "The store").required();
  command.time("--since", query.since, "Only what began at or after this time");
  command.time("--until", query.until, "Only what began before this time");
  command.option("--location", query.locations, "Only on these nodes, or in places such as a rack")
      .value_name("HOSTLIST");
  command.option("--type", query.types, "Only of this type; may be repeated");
  command.option("--category", query.categories, "Only of this category; may be repeated");
  command.flag("--fatal", query.fatal_only, "Only fatal records");
  command
      .custom(
          "--match", [&query](const std::string& text) { query.message.emplace(text); },
          "Only where the first message holds this regular expression")
      .value_name("REGEX");
  command.flag("--new-types", options.new_types,
               "List the types whose first record in the store is such a one");
  options.output.add_options(command);
  command.on_run_spread_if(
      [] { return true; },
      [&options, &query](Invocation& call) {
        if (query.since && query.until && *query.until < *query.since) {
          throw InputError("--until lies before --since");
        }
        call.open_store(options.store);
        const auto search = options.new_types ? stages::search_new_types : stages::search_runs;
        options.output.write(
            call, [&](io::CsvWriter& csv) { search(call.context, options.store, query, csv); });
      });
}

}  // namespace rasmine::cli
