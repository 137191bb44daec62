#pragma once

#include <string>
#include <vector>

#include "kernels/jobs/job.hpp"

// Some records say more of a run but lack its submit time: a step that stands apart from its job,
// a Grid Engine task on another host, and Torque's record of a rerun.
namespace rasmine::jobs {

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
