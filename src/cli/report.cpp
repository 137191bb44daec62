#include "cli/report.hpp"

#include "cli/commands.hpp"
#include "cli/print_text.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::cli {

void add_anonymize_option(Command& command, bool& anonymize) {
  command.flag("--anonymize", anonymize,
               "Hide users, names, paths and the log's own text in the report");
}

void print(const stages::WrittenReport& written) {
  print_text("Wrote the report: {}\n", printable(written.report));
}

void add_report(Command& program) {
  Command command = program.subcommand("report", "Write one HTML page about a store");
  command.example("rasmine report out -o report.html --anonymize");
  command.example(
      "rasmine report out --since 2025-03-01 --until 2025-04-01 --timezone Europe/Oslo");
  auto& options = command.keep<stages::ReportOptions>();
  auto& store = command.keep<std::string>();
  command.option("DIR", store, "A store of logs, of jobs or of both").required();
  command.option("-o,--output", options.output, "The page")
      .value_name("FILE.html")
      .shown_default("DIR/report.html");
  command.time("--since", options.since, "Report from this date or time on")
      .shown_default("30 days before the end");
  command.time("--until", options.until, "Up to, but without, this date or time")
      .shown_default("the log's end");
  command.option("--timezone", options.timezone, "The zone of the page, --since and --until")
      .value_name("ZONE")
      .shown_default("the store's");
  command.option("--by", options.by, "Group the nodes by this level, such as rack or switch")
      .value_name("LEVEL");
  add_anonymize_option(command, options.anonymize);
  command.flag("--force", options.force, "Replace a file that is no report");
  command.on_run(Ranks::kAll, Summary::kJson, [&options, &store](Invocation& call) {
    options.store = store;
    call.open_store(store);
    call.show(stages::write_report(call.context, options), print);
  });
}

}  // namespace rasmine::cli
