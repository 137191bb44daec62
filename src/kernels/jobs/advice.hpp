#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <map>
#include <optional>

#include "kernels/base/fields.hpp"
#include "kernels/jobs/history.hpp"

namespace rasmine::jobs {

// 0 is one bad run among others, 2 is two of two or three of four, and 5 is eight in a row.
inline constexpr std::size_t kAdviceLevels = 6;

// The last runs of one of a job's groups, of which some ended as the job may.
struct Precedent {
  RunGrouping grouping = kSameName;
  FailureKind target = FailureKind::kFailed;
  std::size_t level = 0;
  // The latest first. No run between them is left out, but for those that the machine killed.
  absl::InlinedVector<JobRun, 8> runs;
  bool skips_victims = false;
};

// The strongest that there is against a job as it is submitted, if any.
std::optional<Precedent> find_precedent(const EncodedJob& job, const RunRecords& records);

// Most directories are used once, and advice quotes only a streak of failures from one. This drops
// the others, and those that have been idle for 30 days.
void forget_sound_directories(SavedRuns& saved);

// How often advice has been right: the job went on to end in the very way that it warned of.

inline constexpr double kDefaultMinPrecision = 0.5;

// A kind of advice is a grouping, a target and the level of a precedent.
inline constexpr std::size_t kAdviceKinds = kGroupings * kTargets.size() * kAdviceLevels;
std::size_t kind_of(const Precedent& precedent);

// By kind: the share that can be expected to be right. It never falls as the level rises, so the
// least precision of a site is a threshold on the level.
using AdvicePrecisions = std::array<double, kAdviceKinds>;

// For a site with no record yet.
AdvicePrecisions presumed_precisions();

struct MessageScores {
  std::uint64_t messages = 0, right = 0;
  double precision = 0;
  // Of the jobs that were rightly warned, and their share of `wasted_node_hours`.
  double covered_node_hours = 0, covered_share = 0;
  RASMINE_FIELDS(messages, right, precision, covered_node_hours, covered_share)
};

// Of the jobs that were submitted on test days and have ended, in any state.
struct AdviceScores : MessageScores {
  double min_precision = 0;
  std::uint64_t submissions = 0;
  // By those that failed, timed out or ran out of memory.
  double wasted_node_hours = 0;
  ByName<MessageScores> outcomes;
  RASMINE_MORE_FIELDS(MessageScores, min_precision, submissions, wasted_node_hours, outcomes)
};

// Counts by day and kind, in 64 bytes each. Those of any parts of a trace add up.
class AdviceRecord {
 public:
  struct Count {
    std::uint64_t jobs = 0, right = 0;
    // The same for the first jobs of bursts.
    std::uint64_t bursts = 0, right_bursts = 0;
    std::uint64_t right_node_seconds = 0;

    void add(const Count& other);
    RASMINE_FIELDS(jobs, right, bursts, right_bursts, right_node_seconds)
  };

  AdviceRecord() = default;
  // Jobs are scored from `first_test` on, and those that end from `until` on teach nothing.
  AdviceRecord(Micros first_test, Micros until) : first_test_(first_test), until_(until) {}

  // `records` are what was known at its submission.
  void add(const EncodedJob& job, const RunRecords& records);
  void merge(const AdviceRecord& other);

  // From all that had ended before `until`.
  AdvicePrecisions precisions() const;
  // Each day's messages are chosen by the jobs that had ended before its midnight (UTC).
  AdviceScores scores(double min_precision) const;

  RASMINE_FIELDS(by_end_, by_submission_)

 private:
  // By day and kind. The kind kAdviceKinds stands for all jobs, and its right ones are the wasted.
  using Counts = std::map<std::pair<Micros, std::uint64_t>, Count>;

  Micros first_test_ = kNever;
  Micros until_ = kNever;
  Counts by_end_;
  Counts by_submission_;
};

}  // namespace rasmine::jobs
