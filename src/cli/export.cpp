#include <filesystem>

#include "cli/commands.hpp"
#include "cli/table_output.hpp"
#include "stages/inspect/export_events.hpp"
#include "stages/inspect/export_tables.hpp"
#include "stages/jobs/export_jobs.hpp"
#include "stages/nodes/export_outages.hpp"
#include "stages/predict/export_findings.hpp"
#include "stages/ranking/rank_nodes.hpp"

namespace rasmine::cli {
namespace {

// Neither is set for the events, which take a period.
struct Exporter {
  void (*alone)(const std::filesystem::path& store, io::CsvWriter& csv) = nullptr;
  void (*together)(stages::Context&, const std::filesystem::path& store,
                   io::CsvWriter& csv) = nullptr;

  bool operator==(const Exporter&) const = default;
};

template <jobs::Target kTarget>
void export_predictions(const std::filesystem::path& store, io::CsvWriter& csv) {
  stages::export_job_predictions(store, kTarget, csv);
}

struct ExportOptions {
  std::string store;
  Exporter exporter;
  TableOutput output;
  std::optional<Micros> since;
  std::optional<Micros> until;
};

}  // namespace

void add_export(Command& program) {
  Command command = program.subcommand("export", "Write a table of a store as CSV");
  command.example("rasmine export history incidents -o incidents.csv");
  auto& options = command.keep<ExportOptions>();
  const std::vector<std::pair<std::string, Exporter>> tables{
      {"events", {}},
      {"types", {stages::export_types}},
      {"incidents", {stages::export_incidents}},
      {"outages", {.together = stages::export_outages}},
      {"planned", {.together = stages::export_planned}},
      {"victims", {.together = stages::export_victims}},
      {"unexplained", {.together = stages::export_unexplained}},
      {"rankings", {stages::export_rankings}},
      {"rules", {stages::export_rules}},
      {"warnings", {stages::export_warnings}},
      {"rejected", {stages::export_rejected}},
      {"jobs", {stages::export_jobs}},
      {"job-features", {stages::export_job_features}},
      {"job-predictions", {export_predictions<jobs::Target::kFailed>}},
      {"timeout-predictions", {export_predictions<jobs::Target::kTimeout>}},
      {"memory-predictions", {export_predictions<jobs::Target::kOutOfMemory>}},
  };
  command.option("DIR", options.store, "The store").required();
  command.choice("TABLE", options.exporter, tables, "The table").shown_default("").required();
  options.output.add_options(command);
  command.time("--since", options.since, "Only the events that start at or after this time");
  command.time("--until", options.until, "Only the events that start before this time");
  const auto spreads = [&options] { return options.exporter.alone == nullptr; };
  command.on_run_spread_if(spreads, [&options](Invocation& call) {
    call.open_store(options.store);
    options.output.write(call, [&](io::CsvWriter& csv) {
      if (options.exporter == Exporter()) {
        const Period period{options.since.value_or(INT64_MIN), options.until.value_or(kNever) - 1};
        return stages::export_events(call.context, options.store, period, csv);
      }
      if (options.since || options.until) {
        throw InputError("--since and --until are for the events only");
      }
      if (options.exporter.alone != nullptr) return options.exporter.alone(options.store, csv);
      options.exporter.together(call.context, options.store, csv);
    });
  });
}

}  // namespace rasmine::cli
