#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/jobs/job.hpp"

namespace rasmine::jobs {

// What is predicted: the value of --outcome.
enum class FailureKind : std::uint8_t { kFailed, kTimeout, kOutOfMemory };
constexpr std::array<std::string_view, 3> names_of(FailureKind /*any*/) {
  return {"failed", "timeout", "out-of-memory"};
}
inline constexpr std::array kTargets{FailureKind::kFailed, FailureKind::kTimeout,
                                     FailureKind::kOutOfMemory};

constexpr const char* state_of(FailureKind target) {
  return std::array{"FAILED", "TIMEOUT", "OUT_OF_MEMORY"}[static_cast<std::size_t>(target)];
}

// A job as a model for one target sees it. A victim of the machine leaves no mark on a history.
enum class JobOutcome : std::uint8_t { kSuccess, kFailure, kUnscored, kVictim };

constexpr bool is_scored(JobOutcome outcome) {
  return outcome <= JobOutcome::kFailure;
}

enum class RunEnd : std::uint8_t {
  kNone,
  kCompleted,
  kFailed,
  kTimeout,
  kOutOfMemory,
  kMachine,  // a victim, NODE_FAIL or BOOT_FAIL
  kOther,
};

constexpr RunEnd end_of(FailureKind target) {
  return std::array{RunEnd::kFailed, RunEnd::kTimeout,
                    RunEnd::kOutOfMemory}[static_cast<std::size_t>(target)];
}

constexpr JobOutcome outcome_for(FailureKind target, RunEnd end) {
  if (end == end_of(target)) return JobOutcome::kFailure;
  if (end == RunEnd::kMachine) return JobOutcome::kVictim;
  return end == RunEnd::kCompleted || end == RunEnd::kFailed ? JobOutcome::kSuccess
                                                             : JobOutcome::kUnscored;
}

// What a job asked for, what it used, and how it ended. An unknown figure is -1.
struct JobRun {
  std::int32_t limit_minutes = -1;
  std::int32_t seconds = -1;
  // For each node, and by the largest task.
  std::int32_t memory_asked_mib = -1;
  std::int32_t memory_used_mib = -1;
  std::int16_t exit_code = -1;
  RunEnd end = RunEnd::kNone;

  auto operator<=>(const JobRun&) const = default;
};

// The group of a job name (Zhang et al., Tables 5 and 6): the name in lower case without its
// digits, or its length if it is all digits.
std::string name_group(std::string_view name);
std::string name_group(const Job& job);

// The group of a directory (their Table 7): in lower case without its digits.
std::string path_group(std::string_view path);

// What the models see of a job. Texts are stable hashes, and 0 where there is none.
struct EncodedJob {
  std::uint64_t id = 0;
  std::uint64_t user = 0;
  std::uint64_t name_group = 0;
  std::uint64_t path_group = 0;
  std::uint64_t application = 0;
  std::uint64_t name_and_path = 0;
  std::uint64_t name_pattern = 0;
  std::uint64_t directory = 0;
  std::uint64_t partition = 0;
  std::int64_t nodes = kUnknown;
  std::int64_t cpus = kUnknown;
  std::int64_t time_limit_minutes = kUnknown;
  std::int64_t memory_asked_mib = kUnknown;
  Micros submit = 0;
  // Not known at submission:
  Micros end = kNever;
  Micros run_time = 0;
  JobOutcome outcome = JobOutcome::kUnscored;
  JobRun run{};

  // With the `outcome` that a model for this target sees.
  EncodedJob seen_for(FailureKind target) const;
  // Only what it asks for.
  JobRun request() const;
  bool is_scored() const { return jobs::is_scored(outcome); }
  bool failed() const { return outcome == JobOutcome::kFailure; }
  // A job whose size is not recorded counts as one node. Whole, so that sums do not depend on
  // their order.
  std::uint64_t node_seconds() const;
};

struct JobEncoding {
  // Fields that the training data lacked are ignored, or no job would match its own history.
  OptionalFields fields = ~OptionalFields{0};
  std::vector<std::string> failed_states{"FAILED"};
  // /home/user12 and /home/user13 are one path group, and in a model of format 1 one application.
  bool keeps_homes_apart = true;
};

// A victim was killed by a failure of the machine.
EncodedJob encode_job(const Job& job, const JobEncoding& encoding, bool is_victim = false);

// The name with a * for each run of digits, unless it is a number.
std::string name_pattern(const Job& job, const JobEncoding& encoding);

inline double node_hours(std::uint64_t node_seconds) {
  return static_cast<double>(node_seconds) / 3600;
}

// In UTC; Monday is 0.
inline int weekday_of(Micros time) {
  return static_cast<int>((time / kDay + 3) % 7);
}
inline int hour_of(Micros time) {
  return static_cast<int>(time / kHour % 24);
}

}  // namespace rasmine::jobs
