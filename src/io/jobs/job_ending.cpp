#include "io/jobs/job_ending.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "io/jobs/job_values.hpp"
#include "kernels/jobs/attempts.hpp"

namespace rasmine::io {
namespace {

// In the order of slurm.h.
constexpr std::array<std::string_view, 12> kSlurmBaseStates{
    "PENDING", "RUNNING",   "SUSPENDED", "COMPLETED", "CANCELLED", "FAILED",
    "TIMEOUT", "NODE_FAIL", "PREEMPTED", "BOOT_FAIL", "DEADLINE",  "OUT_OF_MEMORY"};

struct SlurmFlag {
  std::string_view name;
  int bit = 0;
};

// Those that end an attempt whose base state does not. The others, such as COMPLETING, pass.
constexpr std::array<SlurmFlag, 6> kEndingFlags{{{"RESIZING", 13},
                                                 {"REQUEUED", 10},
                                                 {"REQUEUE_FED", 20},
                                                 {"REQUEUE_HOLD", 11},
                                                 {"SPECIAL_EXIT", 12},
                                                 {"REVOKED", 19}}};

// "0", "-29", pandas' "1.0", or qacct's "137 (Killed)" and "100 : assumedly after job".
std::optional<std::int64_t> parse_status(std::string_view text) {
  const std::optional<double> value = parse_decimal(take_until(text, " "));
  if (!value || std::abs(*value) >= 1e9 || *value != std::trunc(*value)) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

// The JOB_EXEC_ values of each scheduler's job.h.
const char* state_of_refusal(std::int64_t status, bool is_torque) {
  if (status == -4) return "NODE_FAIL";  // INITABT: lost when the node's daemon started again
  if (is_torque) {
    return status == -10 ? "OUT_OF_MEMORY" : status == -11 || status == -12 ? "TIMEOUT" : nullptr;
  }
  switch (status) {
    case -11:  // RERUN
      return "REQUEUED";
    case -14:  // RERUN_SIS_FAIL
    case -20:  // RERUN_MS_FAIL
    case -32:  // RERUN_ZOMBIE_JOB
      return "NODE_FAIL";
    case -26:  // KILL_VMEM
    case -27:  // KILL_MEM
    case -31:  // KILL_HPMEM
      return "OUT_OF_MEMORY";
    case -28:  // KILL_CPUT
    case -29:  // KILL_WALLTIME
      return "TIMEOUT";
    default:
      return nullptr;
  }
}

// Torque's own values end at -14, so those below can only be the other's.
const char* pbs_state_of(std::int64_t status, bool may_be_torque) {
  constexpr std::int64_t kDeleted = 256 + 15;
  if (status >= 0) return status == 0 ? "COMPLETED" : status == kDeleted ? "CANCELLED" : "FAILED";
  const char* state = state_of_refusal(status, may_be_torque && status >= -14);
  return state == nullptr ? "FAILED" : state;
}

// By the codes of sge_status(5). From 44 on they are Univa's, which name the limit.
const char* grid_engine_state_of(std::int64_t failed, std::int64_t status) {
  if (failed == 24 || failed == 25) return "REQUEUED";
  if (failed == 22) return "CANCELLED";
  if (failed == 37 || failed == 44) return "TIMEOUT";
  if (failed == 46 || failed == 47 || failed == 52) return "OUT_OF_MEMORY";
  // With 12 to 16, only the tidying up after the job went wrong.
  const bool ran = failed == 0 || (failed >= 12 && failed <= 16);
  return ran && status == 0 ? "COMPLETED" : "FAILED";
}

const char* pbs_active_state(char letter) {
  const auto is_among = [&](std::string_view all) { return all.find(letter) != all.npos; };
  return is_among("QHWT")  ? "PENDING"
         : is_among("REB") ? "RUNNING"
         : is_among("SU")  ? "SUSPENDED"
                           : nullptr;
}

// Slurm's "CODE:SIGNAL", or a code alone.
void read_slurm_exit(std::string_view text, JobEnding& ending) {
  ending.exit_code = count_or_unknown(take_until(text, ":"));
  // A spreadsheet takes "1:0" for a time, and writes "01:00:00".
  if (ending.exit_code != jobs::kUnknown) ending.signal = count_or_unknown(take_until(text, ":"));
}

// A shell adds 128 to a signal, and PBS 256. A program may exit with 137 of its own accord.
void read_shell_exit(std::int64_t status, bool is_by_signal, JobEnding& ending) {
  ending.exit_code = status;
  if (status > 256 || (status > 128 && is_by_signal)) ending.signal = status % 128;
}

// A spreadsheet may have grouped the thousands.
std::optional<std::int64_t> parse_state_number(std::string_view text) {
  if (text.empty() || !absl::ascii_isdigit(text[0])) return std::nullopt;
  if (text.size() > 4 && text.find_last_not_of("0123456789") == text.size() - 4 &&
      text.find('-') == text.npos) {
    return parse_job_count(text);
  }
  return text.find(' ') == text.npos ? parse_status(text) : std::nullopt;
}

// Other tables number their states too, such as 1 for success. Their times give them away.
void read_state_number(std::int64_t number, const JobRow& row, JobEnding& ending) {
  const auto has_time = [&](ColumnRole role) {
    return !means_unknown(row[role]) && parse_status(row[role]) != 0;
  };
  ending.state = slurm_state_of_number(number);
  if (jobs::is_active_state(ending.state) &&
      (has_time(kEndRole) || (number == 0 && has_time(kStartRole)))) {
    ending.state = "";
    ending.fault =
        "in Slurm's numbers 0, 1 and 2 are pending, running and suspended, which this job's times "
        "deny; write the states as words";
  }
}

}  // namespace

std::string slurm_state_of_number(std::int64_t number) {
  const auto base = static_cast<std::size_t>(number & 0xff);
  if (number < 0 || base >= kSlurmBaseStates.size()) return "";
  for (const auto& [name, bit] : kEndingFlags) {
    if ((number >> bit & 1) != 0 && jobs::is_active_state(kSlurmBaseStates[base]))
      return std::string(name);
  }
  return std::string(kSlurmBaseStates[base]);
}

std::string slurm_state_of_text(std::string_view text) {
  if (!text.starts_with('[')) return jobs::normalize_state(text);
  text.remove_prefix(std::min(text.find_first_not_of("[\"' \t\r\n"), text.size()));
  std::string base = jobs::normalize_state(take_until(text, "\"',]"));
  for (const SlurmFlag& flag : kEndingFlags) {
    if (text.find(flag.name) != text.npos && jobs::is_active_state(base))
      return std::string(flag.name);
  }
  return base;
}

std::string_view pbs_state_of_rerun(std::string_view exit_status, bool is_torque) {
  const std::string_view state = pbs_state_of(parse_status(exit_status).value_or(0), is_torque);
  return state == "NODE_FAIL" ? state : "REQUEUED";
}

JobEnding ending_of(const JobRow& row, ColumnRoles roles) {
  const std::string_view exit = row[row[kExitStatusRole].empty() ? kExitCodeRole : kExitStatusRole];
  const std::optional<std::int64_t> status = parse_status(exit);
  const std::optional<std::int64_t> failed = parse_status(row[kFailedRole]);
  const std::string_view word = row[kStateRole];
  const std::optional<std::int64_t> number = parse_state_number(word);
  const bool is_slurms = !status && exit.find(':') != exit.npos;
  const bool is_pbs = word.size() == 1 && !number && !is_slurms &&
                      (roles[kExitStatusRole] || jobs::is_pbs_id(row[kIdRole]));
  const char letter = is_pbs ? absl::ascii_toupper(word[0]) : ' ';
  const bool is_finished =
      letter == 'F' || letter == 'X' || letter == 'C' ||
      (roles[kExitStatusRole] && (word.empty() || equals_lower(word, "finished")));

  JobEnding ending;
  if (is_finished && status) {
    ending.state = failed && !is_pbs ? grid_engine_state_of(*failed, *status)
                                     : pbs_state_of(*status, letter != 'F' && letter != 'X');
    ending.was_killed = *status > 128 && (ending.state == "FAILED" || ending.state == "CANCELLED");
  } else if (is_pbs && is_finished && (roles[kExitStatusRole] || roles[kExitCodeRole]) &&
             (means_unknown(row[kStartRole]) || row[kStartRole] == "0")) {
    ending.state = "CANCELLED";
  } else if (letter == 'F') {
    ending.fault = "in PBS the state F only means finished, and no Exit_status tells how";
  } else if (const char* active = pbs_active_state(letter)) {
    ending.state = active;
  } else if (!roles[kStateRole] && roles[kExitStatusRole] && means_unknown(row[kEndRole])) {
    ending.state = means_unknown(row[kStartRole]) ? "PENDING" : "RUNNING";
  } else if (number) {
    read_state_number(*number, row, ending);
  } else {
    ending.state = slurm_state_of_text(word);
  }
  // Slurm prints 0:0 for a job that has not ended.
  if (jobs::is_active_state(ending.state)) return ending;
  if (number && status > 0 && *status % 256 == 0) {
    // Slurm's database keeps what wait() gave.
    ending.exit_code = *status / 256;
  } else if (status) {
    read_shell_exit(*status, failed.value_or(0) > 1, ending);
  } else {
    read_slurm_exit(exit, ending);
  }
  ending.signal = std::max(ending.signal, count_or_unknown(row[kSignalRole]));
  return ending;
}

}  // namespace rasmine::io
