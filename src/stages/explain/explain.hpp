#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kernels/nodes/outage.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// A job, or else a node, a time or both.
struct Question {
  std::optional<std::string> job;
  std::optional<std::string> node;
  std::optional<Micros> time;
};

// Of several attempts, the one whose finding comes first here is explained.
enum class JobFinding : std::uint8_t {
  kVictim,
  kStopped,
  kUnexplained,
  kNoFailure,
  kOutsideLog,
  kNoNodes,
  kNotEnded,
  kCompleted,
};
constexpr std::array<std::string_view, 8> names_of(JobFinding /*any*/) {
  return {"victim",      "stopped",  "unexplained", "no-failure",
          "outside-log", "no-nodes", "not-ended",   "completed"};
}

struct ExplainedJob {
  std::string job_id;
  std::string user;
  std::string state;
  std::optional<Timestamp> start;
  std::optional<Timestamp> end;
  std::string node_list;
  JobFinding finding = JobFinding::kNoFailure;
  RASMINE_FIELDS(job_id, user, state, start, end, node_list, finding)
};

struct ExplainedOutage {
  Timestamp start;
  std::optional<Timestamp> end;
  std::string node;
  std::string category;
  std::string message;
  nodes::DowntimeKind kind = nodes::DowntimeKind::kOutage;
  bool mass_failure = false;
  std::optional<Timestamp> down_from;
  std::string reason;
  RASMINE_FIELDS(start, end, node, category, message, kind, mass_failure, down_from, reason)
};

struct NearbyRecord {
  Timestamp time;
  std::string location;
  std::string type;
  std::string category;
  bool fatal = false;
  std::string message;
  RASMINE_FIELDS(time, location, type, category, fatal, message)
};

// The lists hold a few rows each, in order of time.
struct Explanation {
  std::string verdict;
  std::vector<std::string> details;
  bool simulated = false;
  // Of a job: whether any of its attempts is one.
  IfPresent<bool> victim;
  IfPresent<std::vector<ExplainedJob>> jobs;
  std::vector<ExplainedOutage> outages;
  std::vector<NearbyRecord> records;
  // The site zone, unless it is UTC.
  IfPresent<std::string> timezone{};
  RASMINE_FIELDS(verdict, details, simulated, victim, jobs, outages, records, timezone)
};

// Collective, since outages and victims are found first if the store lacks them. The root then
// reads the blocks near the moment, and alone gets the result.
Explanation explain(Context& context, const std::filesystem::path& store, const Question& question);

}  // namespace rasmine::stages
