#include "cli/info.hpp"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/jobs/summaries.hpp"
#include "cli/print_text.hpp"
#include "cli/table.hpp"
#include "io/store/segment_folder.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::cli {
namespace {

constexpr std::size_t kHolesShown = 5;

void print_counts(const stages::StoreSummary& store) {
  const auto with_fatal = [](std::uint64_t all, std::uint64_t fatal) {
    return fmt::format("{} ({} fatal)", format_count(all), format_count(fatal));
  };
  const io::TimeZone zone(store.timezone.value_or(""));
  Table table;
  if (!zone.is_utc()) table.add_row({"time zone", zone.label()});
  table.add_row({"start", zone.format(store.start->micros)});
  table.add_row({"end", zone.format(store.end->micros)});
  table.add_row({"size", format_bytes(store.bytes) + " in " + counted(store.files, "file")});
  table.add_row({"lines", fmt::format("{} ({} rejected, {} skipped)", format_count(store.lines),
                                      format_count(store.rejected), format_count(store.skipped))});
  table.add_row({"records", with_fatal(store.records, store.fatal_records)});
  table.add_row({"runs", format_count(store.runs)});
  table.add_row({"events", with_fatal(store.events, store.fatal_events)});
  table.add_row({"incidents", format_count(store.incidents)});
  if (!store.excluded.empty()) {
    table.add_row(
        {"excluded", fmt::format("{} maintenance periods, with {} more incidents",
                                 store.excluded.size(), format_count(store.excluded_incidents))});
  }
  if (store.first_stray) {
    table.add_row({"strays", fmt::format("{} (the first at {})", format_count(store.strays),
                                         zone.format(store.first_stray->time.micros))});
  }
  table.print();
}

void print_categories(const stages::StoreSummary& store) {
  Table table({"category", "types", "records", "events", "fatal records", "fatal events"});
  const auto add_row = [&](const std::string& name, const stages::CategoryCounts& sum) {
    table.add_row({name, format_count(sum.types), format_count(sum.records),
                   format_count(sum.events), format_count(sum.fatal_records),
                   format_count(sum.fatal_events)});
  };
  for (const auto& [name, counts] : store.categories) add_row(name, counts);
  add_row("total", store);
  table.print();
}

void print_holes(std::vector<stages::DatedPeriod> holes, const io::TimeZone& zone) {
  print_text("\nHoles of more than a day with no records: {}{}\n", holes.size(),
             holes.size() > kHolesShown ? ", of which the longest are" : "");
  std::ranges::stable_sort(holes, std::greater(), &stages::DatedPeriod::days);
  holes.resize(std::min(holes.size(), kHolesShown));
  Table table({"from", "to", "days"});
  for (const auto& [from, to, days] : holes) {
    table.add_row({zone.format(from.micros), zone.format(to.micros), fmt::format("{:.1f}", days)});
  }
  table.print();
}

}  // namespace

void print(const stages::StoreSummary& summary) {
  if (!summary.start) {
    print_text("The store holds no records yet. Run its ingest again to go on.\n");
    return;
  }
  print_text("{} ({})\n", summary.simulated ? "Simulated log" : "Log",
             printable(absl::StrJoin(summary.profiles, ", ")));
  print_counts(summary);
  print_text("\n");
  print_categories(summary);
  if (!summary.holes.empty())
    print_holes(summary.holes, io::TimeZone(summary.timezone.value_or("")));
  print_lack_of_failures(summary, "\n");
  if (summary.unfinished) print_text("\nAn unfinished ingest is not counted above.\n");
}

void print_lack_of_failures(const stages::StoreSummary& summary, std::string_view lead) {
  // Slurm's tables rightly have none where nodes were only ever drained.
  const auto is_slurms = [](const std::string& name) { return name.starts_with("sacctmgr"); };
  if (summary.fatal_records > 0 || std::ranges::all_of(summary.profiles, is_slurms)) return;
  print_text("{}No record is fatal. Say which are with --fatal, --fatal-severity or --column.\n",
             lead);
}

void add_info(Command& program) {
  Command command = program.subcommand("info", "Show what a store holds");
  command.example("rasmine info history");
  auto& store = command.keep<std::string>();
  command.option("DIR", store, "The store").required();
  command.on_run(Ranks::kOne, Summary::kJson, [&store](Invocation& invocation) {
    invocation.open_store(store);
    const bool has_jobs = io::has_job_store(store);
    if (!has_jobs || io::has_log_store(store)) {
      invocation.show(stages::summarise_store(store), print);
    }
    if (!has_jobs) return;
    const io::JobStore jobs(store);
    // Beside a log's figures, those of the jobs have a key of their own.
    invocation.show(stages::summary_of(store, io::BelievedJobs(jobs)), print,
                    invocation.summary.empty() ? nullptr : "job_store");
  });
}

}  // namespace rasmine::cli
