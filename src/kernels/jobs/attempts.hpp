#pragma once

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

}  // namespace rasmine::jobs
