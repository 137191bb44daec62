#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/jobs/job_columns.hpp"
#include "kernels/jobs/job.hpp"

namespace rasmine::io {

// Slurm keeps a job's state as a base state and flags. These two give one word for them.

// From a number of Slurm's database, such as 3 or 1024. Empty if there is no such state.
std::string slurm_state_of_number(std::int64_t number);

// From a word, or a list such as ["PENDING", "REQUEUED"]. Empty if it is neither.
std::string slurm_state_of_text(std::string_view text);

// How a job ended, or that it has not, in Slurm's words.
struct JobEnding {
  // Empty if the row does not tell.
  std::string state;
  std::int64_t exit_code = jobs::kUnknown;
  std::int64_t signal = jobs::kUnknown;
  // By a signal from a scheduler that gives no reason, so its run time must tell a TIMEOUT.
  bool was_killed = false;
  // Why the state is empty, if it is not that its text makes no sense.
  const char* fault = nullptr;
};

// Of a run that PBS's R record ends: NODE_FAIL if its exit status says so, or else REQUEUED.
std::string_view pbs_state_of_rerun(std::string_view exit_status, bool is_torque);

// Slurm and LSF name the state. PBS and Grid Engine leave it to the exit status.
JobEnding ending_of(const JobRow& row, ColumnRoles roles);

}  // namespace rasmine::io
