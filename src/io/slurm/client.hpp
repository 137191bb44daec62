#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "io/files/file.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/time.hpp"

// Runs sacct, sacctmgr and scontrol. Whatever the user's environment says, they speak of the local
// cluster, print lists whole, and give times as Unix seconds.
namespace rasmine::io {

using CommandWords = std::vector<std::string>;

// The message has the command, and what it said.
class SlurmFailure : public InputError {
 public:
  using InputError::InputError;
};

// What the command prints, as UTF-8.
std::string ask_slurm(const CommandWords& words);

// Calls `ask` with the start and end, as Slurm takes them, of each part of the time from `from`
// until now. A part is at most `longest`, and is halved while slurmdbd refuses it as too much.
// What lies before `earliest` is then passed over, since short parts are many.
void ask_in_parts(Micros from, Micros longest, Micros earliest,
                  const std::function<void(const std::string&, const std::string&)>& ask);

// Adds sacct's table of every attempt that was pending or running since `from`. The steps tell
// what memory a job used.
enum class JobSteps { kWithout, kWith };
void ask_for_jobs(Micros from, Micros earliest, JobSteps steps, File& output);
// The same for certain jobs. Only so does sacct tell of one that is held, or was when it ended.
void ask_for_numbered_jobs(const std::set<std::int64_t>& numbers, Micros from, File& output);

// Reads a time in `zone`, a duration such as 30d, or Slurm's now-30days. Throws InputError.
Micros parse_since(const std::string& text, const std::string& zone);

}  // namespace rasmine::io
