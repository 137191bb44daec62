#include "stages/explain/explain.hpp"

#include "cli/commands.hpp"
#include "cli/print_text.hpp"
#include "cli/table.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::cli {
namespace {

constexpr std::size_t kExplainedMessageBytes = 100;

std::string time_cell(const std::optional<Timestamp>& time, const io::TimeZone& zone) {
  return time ? zone.format(time->micros) : "-";
}

void print_attempts(const std::vector<stages::ExplainedJob>& jobs, const io::TimeZone& zone) {
  Table table({"job", "start", "end", "state", "finding"});
  for (const stages::ExplainedJob& job : jobs) {
    table.add_row({job.job_id, time_cell(job.start, zone), time_cell(job.end, zone), job.state,
                   std::string(name_of(job.finding))});
  }
  print_text("\n");
  table.print();
}

void print_downtimes(const std::vector<stages::ExplainedOutage>& outages,
                     const io::TimeZone& zone) {
  Table table({"start", "end", "node", "kind", "category"});
  for (const stages::ExplainedOutage& outage : outages) {
    table.add_row({time_cell(outage.start, zone), time_cell(outage.end, zone), outage.node,
                   std::string(outage.mass_failure ? "mass failure" : name_of(outage.kind)),
                   outage.category});
  }
  print_text("\n");
  table.print();
}

void print_nearby(const std::vector<stages::NearbyRecord>& records, const io::TimeZone& zone) {
  Table table;
  for (const stages::NearbyRecord& record : records) {
    table.add_row({time_cell(record.time, zone), record.location, record.fatal ? "fatal" : "",
                   abbreviated(record.message, kExplainedMessageBytes)});
  }
  print_text("\nRecords around it ('rasmine search' shows all):\n");
  table.print();
}

void print_explanation(const stages::Explanation& explanation) {
  const io::TimeZone zone(explanation.timezone.value_or(""));
  print_text("{}\n", printable(explanation.verdict));
  for (const std::string& detail : explanation.details) print_text("{}\n", printable(detail));
  if (!zone.is_utc()) print_text("Times are in {}.\n", zone.label());
  if (explanation.simulated) print_text("The log is simulated.\n");
  if (explanation.jobs && explanation.jobs->size() > 1) print_attempts(*explanation.jobs, zone);
  // The details have told of a job's only outage.
  if (explanation.outages.size() > (explanation.jobs ? 1 : 0))
    print_downtimes(explanation.outages, zone);
  if (!explanation.records.empty()) print_nearby(explanation.records, zone);
}

}  // namespace

void add_explain(Command& program) {
  Command command =
      program.subcommand("explain", "Say what happened to a job, to a node, or at a moment");
  command.example("rasmine explain history --job 81234");
  command.example("rasmine explain history --node cn042 --time 2025-03-14T02:10");
  auto& store = command.keep<std::string>();
  auto& question = command.keep<stages::Question>();
  command.option("DIR", store, "The store").required();
  const auto text_option = [&](const char* name, std::optional<std::string>& target,
                               const char* help) {
    return command.custom(
        name, [&target](const std::string& text) { target = text; }, help);
  };
  const Option job = text_option("--job", question.job, "Did a failure kill it?").value_name("ID");
  text_option("--node", question.node, "Its outages; a host list or a rack will do")
      .value_name("NAME")
      .excludes(job);
  command.time("--time", question.time, "What failed within an hour of it").excludes(job);
  command.on_run(Ranks::kAll, Summary::kJson, [&store, &question](Invocation& call) {
    if (question.job.value_or("").empty() && question.node.value_or("").empty() && !question.time) {
      throw InputError("give --job, --node or --time");
    }
    call.open_store(store);
    call.show(stages::explain(call.context, store, question), print_explanation);
  });
}

}  // namespace rasmine::cli
