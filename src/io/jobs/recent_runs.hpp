#pragma once

#include <string>
#include <vector>

#include "kernels/jobs/history.hpp"

// A file of how the latest jobs ended, for all users to read. It has only what advice quotes, and
// the hashes by which a model finds a user's own jobs. It holds no text of any job.
namespace rasmine::io {

// The jobs have all ended.
std::string recent_runs_text(const std::vector<jobs::Job>& jobs);

bool is_recent_runs_file(const std::string& path);
// Their keys are by RunGrouping. Throws InputError with the line.
std::vector<jobs::GroupedJob> read_recent_runs(const std::string& path);

}  // namespace rasmine::io
