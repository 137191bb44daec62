#pragma once

#include <span>
#include <vector>

#include "kernels/nodes/node_record.hpp"

// Routine records and jobs are too many to bring to each node. These say what to look up in them.
// Each takes one node's records in order, and gives periods whose starts and ends never go back.
namespace rasmine::nodes {

struct Question {
  // The record that gets the answer.
  std::size_t record = 0;
  Period period;
  // Nothing shows that the node was empty or back since, so a job with no end may still run on it.
  bool is_open = false;
};

// For `last_alive`: the node's latest record of its own in the period. `run_gap` is the longest gap
// within a run.
std::vector<Question> ask_for_signs_of_life(std::span<const NodeRecord> records, Micros run_gap);
// For `last_job_end`: the latest end of a job that ran on the node in the period.
std::vector<Question> ask_for_running_jobs(std::span<const NodeRecord> records);
// For `next_job_start`: the earliest start of a job on the node in the period.
std::vector<Question> ask_for_new_jobs(std::span<const NodeRecord> records);

}  // namespace rasmine::nodes
