#include "kernels/nodes/slurm_messages.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "kernels/records/pattern.hpp"

namespace rasmine::nodes {
namespace {

// A pattern's first group is the reason, and its second the nodes.
struct MessagePattern {
  MessagePattern(Signal its_signal, Change its_change, const std::string& text,
                 std::string_view its_reason = {})
      : signal(its_signal),
        change(its_change),
        pattern("^(?:[\\w/]+: +)*" + text),
        reason(its_reason) {}

  Signal signal;
  Change change;
  Pattern pattern;
  // As the event table gives it.
  std::string_view reason;
};

const std::vector<MessagePattern>& message_patterns() {
  using enum Change;
  static const std::vector<MessagePattern> all{
      {Signal::kDown, kDown, R"(Nodes? \S+ not responding, setting DOWN)", "Not responding"},
      {Signal::kDown, kDown, R"([Nn]odes? \S+ not resumed by )", "ResumeTimeout reached"},
      {Signal::kRebooted, kRebooted, R"([Nn]ode \S+ unexpectedly rebooted )",
       "Node unexpectedly rebooted"},
      {Signal::kKill, kKill, R"(().* (?:failed|DOWN|failure of) node (\S+))"},
      {Signal::kReturn, kUp, R"([Nn]ode \S+ returned to service)"},
      {Signal::kDrain, kDrained, R"(node \S+ state set to (?:\S+\+)?(?:DRAINED|FAIL\b))"},
      {Signal::kDrain, kDraining,
       R"((?:Setting )?node \S+ state (?:set )?to \S+(?: with reason: *(.*))?)"},
      {Signal::kSetDown, kSetDown, R"(node \S+ state set to DOWN)"},
      {Signal::kPlanned, kRebootQueued, "reboot request queued for nodes ", "Reboot requested"},
      {Signal::kPlanned, kRebooting, "Issuing reboot request for nodes ", "Reboot requested"},
      {Signal::kState, kReason, R"(node \S+ reason set to: *(.*))"},
      {Signal::kState, kReason, R"(()\S+ epilog error on (\S+), draining)", "Epilog error"},
      {Signal::kState, kReason, R"(()Prolog (?:or job env setup )?failure on node (\S+), draining)",
       "Prolog error"},
      {Signal::kState, kReason,
       R"((Duplicate jobid|Prolog/Epilog failure) on nodes (\S+), set to)"},
      {Signal::kState, kReason, R"(()slurmd error running \S+ on \S+=(\S+): )",
       "batch job complete failure"},
      // A drain while a reboot is requested shows as the reboot.
      {Signal::kState, kDrained, R"(node \S+ state set to REBOOT)"},
      {Signal::kState, kResume, R"(node \S+ state set to (?:UNKNOWN|FUTURE))"},
      {Signal::kState, kFoundDown, R"(()Down nodes: (\S+))"},
      {Signal::kState, kPoweringOff,
       R"(()(?:powering down node|(?:pid \d+ )?suspending nodes) (\S+))", "Powered down"},
      {Signal::kState, kPoweringOn, R"(()(?:powering up node|(?:pid \d+ )?waking nodes) (\S+))"},
      {Signal::kState, kKill, R"(()Batch \S+ missing from (?:batch )?node (\S+) )"},
      {Signal::kState, kCrashKernel, R"((?:Kernel c|C)ommand line:.* elfcorehdr=)"},
      {Signal::kState, kPreviousBoot, "Error records from previous boot"},
  };
  return all;
}

// For a row of a table, or a line that a user's profile has given a signal.
Change change_of(Signal signal, const EventType& type) {
  switch (signal) {
    case Signal::kDown:
      return Change::kDown;
    case Signal::kRebooted:
      return Change::kRebooted;
    case Signal::kKill:
      return Change::kKill;
    case Signal::kReturn:
      return Change::kResume;
    case Signal::kResponding:
      return Change::kResponding;
    case Signal::kBoot:
      return Change::kBoot;
    case Signal::kCrashKernel:
      return Change::kCrashKernel;
    case Signal::kPreviousBoot:
      return Change::kPreviousBoot;
    case Signal::kDrain:
      return Change::kDraining;
    case Signal::kSetDown:
      return Change::kSetDown;
    case Signal::kPlanned:
      if (type.name == "nodeInMaintenance") return Change::kInMaintenance;
      if (type.name == "nodePoweredDown") return Change::kPoweringOff;
      return type.name == "nodeRebootRequested" ? Change::kRebooting : Change::kSetDown;
    case Signal::kReserved:
    case Signal::kMaintenance:
      return Change::kReserved;
    default:
      return Change::kNone;
  }
}

}  // namespace

Statement read_statement(Signal signal, const EventType& type, std::string_view message) {
  if (type.fatal && !is_scheduler_failure(signal)) return {Change::kFault};
  Statement said{change_of(signal, type)};
  const auto is_found = [&](const MessagePattern& known) {
    std::array<std::string_view, 3> groups;
    if (known.signal != signal || !known.pattern.search(message, 0, groups)) return false;
    said = {known.change, known.reason.empty() ? groups[1] : known.reason, groups[2]};
    return true;
  };
  const NodeRecord plain{.change = said.change};
  if (std::ranges::none_of(message_patterns(), is_found) &&
      (plain.holds() || said.change == Change::kReserved)) {
    said.reason = message;
    said.is_row = plain.holds() && type.category == "scheduler" && type.name.starts_with("node");
  }
  // A dollar sign after the state marks a maintenance reservation.
  said.is_planned = (plain.is_drain() && !said.is_row && message.ends_with('$')) ||
                    signal == Signal::kPlanned || signal == Signal::kMaintenance ||
                    said.change == Change::kPoweringOff;
  said.has_jobs =
      said.change == Change::kResume && message.find("state set to ALLOCATED") != message.npos;
  return said;
}

bool is_cold_start(std::string_view message) {
  return message.starts_with("No node state file ");
}

bool is_caused_by_job(std::string_view reason) {
  return reason.starts_with("Kill task failed");
}

std::optional<ReservationLine> read_reservation(std::string_view message) {
  static const Pattern made(
      R"(^(?:\w+: +)*(?:Created|Updated) reservation[= ](\S+) (?:.*? )?nodes=(\S+) .*?\bstart=(\S+) end=(\S+))");
  static const Pattern ended(
      R"(^(?:\w+: +)*(?:_slurm_rpc_(?:delete_reservation|resv_delete):? complete for (\S+)|Reservation (\S+) has no more jobs))");
  std::array<std::string_view, 5> groups;
  if (made.search(message, 0, groups)) return {{groups[1], groups[2], groups[3], groups[4]}};
  if (ended.search(message, 0, groups)) return {{groups[groups[1].empty() ? 2 : 1]}};
  return std::nullopt;
}

JobLine job_line_of(const EventType& type) {
  static const Pattern starts("^slurmctld: .*(?:Allocate|Started|_allocate_resources:?) JobI[dD]=");
  static const Pattern ends(
      "^jobKilledByNodeFailure$|^slurmctld: (?:.*job_complete: "
      ".*(?:done|requeue)|.*REQUEST_KILL_JOB|"
      ".*[Tt]ime limit (?:exhausted|reached)|.*preempted JobId|Requeuing JobId)");
  if (type.category != "scheduler") return JobLine::kOther;
  if (starts.found_in(type.name)) return JobLine::kStart;
  if (!ends.found_in(type.name)) return JobLine::kOther;
  return type.name.find("REQUEST_KILL_JOB") == std::string::npos ? JobLine::kEnd
                                                                 : JobLine::kKillRequest;
}

std::string_view nodes_of_job_start(std::string_view message) {
  constexpr std::string_view kListed = " NodeList=";
  constexpr std::string_view kBackfilled = " on ";
  const std::string_view key = message.find(kListed) != message.npos ? kListed : kBackfilled;
  const std::size_t found = message.find(key);
  if (found == message.npos) return {};
  message.remove_prefix(found + key.size());
  return message.substr(0, message.find(' '));
}

}  // namespace rasmine::nodes
