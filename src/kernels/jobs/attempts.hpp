#pragma once

#include <string>
#include <vector>

#include "kernels/jobs/job.hpp"

// Dumps overlap, so an attempt comes in several rows. These leave one, whatever the rows' order.
namespace rasmine::jobs {

// "4101.server" or "4101[3].server".
bool is_pbs_id(std::string_view id);

// Sorts the rows as a store has them, and merges those of one submit time, id, cluster and start.
// The row that shows the latest state stands, and takes nodes, exit code and the like from any row
// that shows the same. It may be applied to a part of the rows first.
void merge_attempts(std::vector<Job>& rows);

// After merge_attempts and join_fragments of all rows. Merges the rows of a job that are not of two
// runs. One that names no cluster joins one that does.
void settle_attempts(std::vector<Job>& rows);

// Some records say more of a run but lack its submit time: a step that stands apart from its job,
// a Grid Engine task on another host, and Torque's record of a rerun.

// A fragment belongs to the run of job `id` that was going on at `moment`, or to its last run if
// that is kNever. It may have a host, a use of memory, the state OUT_OF_MEMORY, or an end.
inline Job fragment_of(std::string id, Micros moment) {
  Job fragment;
  fragment.id = std::move(id);
  fragment.submit = kNever;
  fragment.start = moment;
  return fragment;
}

inline bool is_fragment(const Job& row) {
  return row.submit == kNever;
}

// Gives the run what the fragment says.
void add_fragment(Job& run, const Job& fragment);

// After merge_attempts, of all rows of their ids. Adds each fragment to its run, if that is there,
// and removes it. The rows are left in order of id.
void join_fragments(std::vector<Job>& rows);

}  // namespace rasmine::jobs
