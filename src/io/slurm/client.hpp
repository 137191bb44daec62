#pragma once

#include <functional>
#include <optional>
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

// What slurm.conf and slurmdbd.conf say of the data that can be had.
struct SlurmSettings {
  std::string cluster;
  // Of jobs, events, reservations, nodes and partitions, those that PrivateData names.
  std::set<std::string> private_data;
  // The user who asks, and whether PrivateData spares them.
  std::string user;
  bool sees_all = true;
  // sacct would then give the user's own jobs as if they were all.
  bool hides_jobs = false;
  // PurgeEventAfter.
  std::optional<Micros> events_kept_for;
  // False if slurmdbd would not tell its own settings.
  bool is_complete = true;

  // These say what PrivateData hides: the first from this user, with the remedy.
  std::string describe_refusal() const;
  std::string describe_exemption() const;
};

// Throws SlurmFailure.
SlurmSettings ask_for_settings();

}  // namespace rasmine::io
