#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "kernels/base/fields.hpp"
#include "kernels/base/time.hpp"

namespace rasmine::jobs {

inline constexpr std::int64_t kUnknown = -1;

// One attempt to run a job. Its id, submit time and cluster together identify it.
struct Job {
  std::string id;
  std::string user;
  std::string name;
  std::string workdir;
  std::string partition;
  std::string state;
  Micros submit = 0;
  // kNever for a job that has not got that far.
  Micros start = kNever;
  Micros end = kNever;
  std::int64_t nodes = kUnknown;
  std::int64_t cpus = kUnknown;
  std::int64_t time_limit_minutes = kUnknown;
  // The name is a number that stands for an executable, as in SWF, and is not to be grouped.
  bool name_is_identity = false;
  // A Slurm host list, checked and not expanded; empty if unknown.
  std::string node_list{};
  std::string account{};
  std::int64_t exit_code = kUnknown;
  std::int64_t signal = kUnknown;
  // Over all its nodes.
  std::int64_t gpus = kUnknown;
  std::string cluster{};
  // For each node, and by its largest task.
  std::int64_t memory_asked_mib = kUnknown;
  std::int64_t memory_used_mib = kUnknown;
  // Only a store of format 1 has told of it, and that format kept none of the eight fields above.
  bool is_from_format_1 = false;

  bool operator==(const Job&) const = default;

  RASMINE_FIELDS(id, user, name, workdir, partition, state, submit, start, end, nodes, cpus,
                 time_limit_minutes, name_is_identity, node_list, account, exit_code, signal, gpus,
                 cluster, memory_asked_mib, memory_used_mib, is_from_format_1)
};

// A set of the fields that a site may not record.
using OptionalFields = std::uint32_t;
enum OptionalField : OptionalFields {
  kName = 1,
  kWorkdir = 2,
  kNodes = 4,
  kCpus = 8,
  kTimeLimit = 16,
  kPartition = 32,
  // Some name is text and not an identity.
  kTextName = 64,
  kNodeList = 128,
};

// Those that models may use.
inline constexpr OptionalFields kLearntFields = kNodeList - 1;

// The optional fields that this job has a value for.
OptionalFields fields_of(const Job& job);

// Slurm's long form of a state, from "CANCELLED by 0", "OUT_OF_ME+", "cd" and the like. A state
// that Slurm does not have is kept, in capitals. Empty if the text is not a word.
std::string normalize_state(std::string_view text);

// Whether a job in this state is still queued or running.
bool is_active_state(std::string_view state);

inline bool has_same_key(const Job& a, const Job& b) {
  return a.submit == b.submit && a.id == b.id;
}

// An attempt's place in a store. Attempts of two clusters may share one.
struct AttemptKey {
  Micros submit = 0;
  std::string id;

  RASMINE_FIELDS(submit, id)
};

// Between jobs and keys alike.
constexpr bool is_earlier_attempt(const auto& a, const auto& b) {
  if (a.submit != b.submit) return a.submit < b.submit;
  return a.id.size() != b.id.size() ? a.id.size() < b.id.size() : a.id < b.id;
}

inline bool operator<(const AttemptKey& a, const AttemptKey& b) {
  return is_earlier_attempt(a, b);
}

inline AttemptKey attempt_key(const Job& job) {
  return {job.submit, job.id};
}

// Of the fields that format 1 of the store has.
std::uint64_t core_hash_of(const Job& job);
// The same as that, unless the job has any of the others.
std::uint64_t hash_of(const Job& job);

// Whether `id` is `wanted`, or a task or part of it: "123_4", "123+1" or "123[4].server" of "123".
bool is_id_within(std::string_view id, std::string_view wanted);

// The first number in an id, which its tasks and parts share. kUnknown if it has none.
std::int64_t number_of_id(std::string_view id);

// In bytes, roughly.
inline std::uint64_t memory_of(const Job& job) {
  return sizeof(Job) + job.id.size() + job.user.size() + job.name.size() + job.workdir.size() +
         job.partition.size() + job.node_list.size() + job.account.size() + job.cluster.size();
}

}  // namespace rasmine::jobs
