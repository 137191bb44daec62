#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/jobs/encoded_job.hpp"

namespace rasmine::jobs {

// The groups of jobs whose past says something about a new one.
enum HistoryGrouping : std::uint8_t {
  kUser,
  kApplication,  // the name group and path group, whoever ran them
  kNameAndPath,  // the user's jobs of this exact name and directory
  kRequest,      // the user's jobs with these nodes, CPUs, time limit and partition
  kGroupings
};

// 0 where the job belongs to no such group.
using GroupKeys = std::array<std::uint64_t, kGroupings>;

// A grouping's keys fall into shards, each of which has a history that depends on no other.
inline constexpr std::size_t kShards = 256;
inline std::size_t shard_of(std::uint64_t key) {
  return key >> 56;
}

// What a History needs of a job. One that keeps only some shards gets 0 for the other keys.
struct GroupedJob {
  GroupKeys keys{};
  std::uint64_t id = 0;
  Micros submit = 0;
  Micros end = kNever;
  Micros run_time = 0;
  JobOutcome outcome = JobOutcome::kUnscored;
  JobRun run{};
};

GroupedJob grouped(const EncodedJob& job);

// A submission or an ending that is yet to enter the groups.
struct JobEvent {
  Micros time = 0;
  std::uint64_t ending = 0;  // 0 for a submission, else 1 + the JobOutcome
  Micros submit = 0;
  std::uint64_t id = 0;
  Micros run_time = 0;
  GroupKeys keys{};
  JobRun run{};
};

// The past of one group. In the bit sets, bit 0 is the latest job.
struct GroupHistory {
  // Past this many groups in a shard, the half that were submitted to longest ago are forgotten.
  static constexpr std::size_t kMostInShard = 384;

  Micros last_submit = kNever;
  Micros last_end = kNever;  // of a scored job, as is last_run_time
  Micros last_failure = kNever;
  Micros last_run_time = 0;
  std::uint64_t scored = 0;
  std::uint64_t failed = 0;
  std::uint64_t recent_failures = 0;  // among scored jobs
  std::uint64_t recent_unscored = 0;  // among all ended jobs
  std::uint64_t unfinished = 0;
  std::uint64_t burst = 0;   // submissions in a row, each within a minute of the one before
  double fading_scored = 0;  // counts that fade with time, as they stood at last_end
  double fading_failed = 0;

  bool last_failed() const { return (recent_failures & 1) != 0; }
  void note(const JobEvent& event);
  void note_ending(const JobEvent& event, JobOutcome outcome);
  Micros last_active() const { return last_submit == kNever ? 0 : last_submit; }
  bool is_valid() const;
};

using GroupHistories = std::array<GroupHistory, kGroupings>;

// The groups of one grouping, in the order of their keys.
template <class Group>
struct SavedGroupsOf {
  std::vector<std::uint64_t> keys;
  std::vector<Group> histories;
};

// A History in the form that a model keeps.
template <class Group>
struct SavedHistoryOf {
  Micros delay = 0;
  // Every event before this time is inside. Of later ones, only endings that wait in `events`.
  Micros until = 0;
  std::array<SavedGroupsOf<Group>, kGroupings> groups;
  std::vector<JobEvent> events;

  bool is_valid() const;
};

// Of the saved histories of two sets of shards. A job's event that both have gets all its keys.
void merge_events(std::vector<JobEvent>& events, const std::vector<JobEvent>& more);

// Replays jobs in the order of their submission and tells each what was known by then: earlier
// submissions, and the outcomes of jobs that had ended. Evaluation, training and prediction all
// go through this one class. A Group is a GroupHistory or a RunRecord.
template <class Group>
class HistoryOf {
 public:
  using Groups = std::array<Group, kGroupings>;
  using Saved = SavedHistoryOf<Group>;

  // News takes `delay` to arrive.
  explicit HistoryOf(Micros delay = 0) : delay_(delay) {}
  // `saved` must outlive it: shards are loaded on demand, since one prediction needs only four.
  explicit HistoryOf(const Saved& saved) : HistoryOf(saved, saved.delay) {}
  HistoryOf(const Saved& saved, Micros delay);

  // What was known when this job was submitted. Call it before add(job).
  Groups look_up(const GroupedJob& job);

  // Events that a saved history already held are ignored, so overlapping dumps do no harm.
  void add(const GroupedJob& job);

  // `until` is later than every submission that was added. Leaves out the endings from
  // `endings_until` on.
  Saved save(Micros until, Micros endings_until);

  // One for each job that is queued or running, and whose end is known.
  std::size_t waiting_events() const { return events_.size(); }

 private:
  struct Shard {
    absl::flat_hash_map<std::uint64_t, Group> groups;
    bool is_loaded = false;
  };

  void advance_to(Micros time);
  void apply(const JobEvent& event);
  Shard& load(std::size_t grouping, std::size_t number);
  static void forget_idle_groups(Shard& shard);

  Micros delay_;
  Micros known_until_ = 0;
  const Saved* saved_ = nullptr;
  absl::flat_hash_set<std::pair<std::uint64_t, Micros>> known_endings_;  // id and submit time
  std::vector<Shard> shards_{kGroupings * kShards};
  std::vector<JobEvent> events_;  // a heap, earliest first
};

using History = HistoryOf<GroupHistory>;
using SavedHistory = SavedHistoryOf<GroupHistory>;

// The weight left to a fading count after this time.
double fade(Micros age);

// What timeouts and memory kills are predicted from, and what advice quotes.

// All are of one user's jobs. From the narrowest to the widest:
enum RunGrouping : std::uint8_t {
  kSameName,  // the name's pattern; without a name, the nodes, CPUs and partition
  kSameDirectory,
  kSameRequest,  // as kRequest
  kSameUser,
};

// The job with its keys by RunGrouping.
GroupedJob grouped_by_runs(const EncodedJob& job);

struct RunRecord {
  static constexpr std::size_t kMostInShard = 110;

  // With that state as the failure.
  GroupHistory timeouts;
  GroupHistory memory_kills;
  // Of any state, the latest first. Those that are not used yet have RunEnd::kNone.
  std::array<JobRun, 8> runs{};

  const GroupHistory& history_of(FailureKind target) const {
    return target == FailureKind::kTimeout ? timeouts : memory_kills;
  }

  void note(const JobEvent& event);
  Micros last_active() const { return timeouts.last_active(); }
  bool is_valid() const;
};

using RunRecords = std::array<RunRecord, kGroupings>;
using RunHistory = HistoryOf<RunRecord>;
using SavedRuns = SavedHistoryOf<RunRecord>;

}  // namespace rasmine::jobs
