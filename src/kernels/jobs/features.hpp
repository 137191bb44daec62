#pragma once

#include <array>
#include <span>
#include <string>

#include "kernels/jobs/history.hpp"

namespace rasmine::jobs {

// A sample for the history model is these features for each grouping, and then the job's own.
enum GroupFeature : std::uint8_t {
  kFailureRate,
  kFadingFailureRate,
  kLast4FailureRate,
  kLast16FailureRate,
  kLast64FailureRate,
  kStreak,  // of the last outcome: positive for failures, negative for successes
  kSinceFailure,
  kFailedJobs,
  kScoredJobs,
  kLastRunTime,
  kSinceEnd,
  kSinceSubmit,
  kBurst,
  kUnfinished,
  kRecentUnscored,
  kGroupFeatures
};

enum OwnFeature : std::uint8_t {
  kNodesAsked = std::size_t{kGroupings} * kGroupFeatures,
  kCpusAsked,
  kTimeAsked,
  kHourOfDay,
  kHistoryFeatures
};

using HistorySample = std::array<float, kHistoryFeatures>;

HistorySample history_sample(const EncodedJob& job, const GroupHistories& groups);

// The sample for a timeout or a memory kill has the shape of that for a failure: the features of
// three groupings, then these for each of the three in place of a fourth, then the job's own. They
// say what a group's last runs used of the time or the memory.
enum UseFeature : std::uint8_t {
  kShareThatNeededMore,  // than this job asks for, or nearly as much
  kGreatestUse,          // as a share of what this job asks for, as is the next
  kLastUse,
  kMeanUseOfOwnLimit,
  kChangeOfLimit,  // since the last run, as a ratio
  kUseFeatures
};

inline constexpr std::size_t kFirstUseFeature = 3 * std::size_t{kGroupFeatures};
static_assert(kFirstUseFeature + 3 * std::size_t{kUseFeatures} == kNodesAsked);

HistorySample limit_sample(const EncodedJob& job, const RunRecords& records, FailureKind target);

// Trees that have seen few cases, or those of a few arrays, can rank worse than the groups' plain
// rates. So each tree votes twice, and the mean of those rates once.
inline constexpr std::size_t kLimitVotesPerTree = 3;
std::uint64_t with_votes_of_rates(std::uint64_t votes, std::size_t trees,
                                  std::span<const float> sample);

// Such as "application.failure_rate" or "request.greatest_use".
std::string feature_name(FailureKind target, std::size_t feature);

}  // namespace rasmine::jobs
