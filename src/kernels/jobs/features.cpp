#include "kernels/jobs/features.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <string_view>

#include "kernels/trees/forest.hpp"

namespace rasmine::jobs {
namespace {

constexpr float kLongerThanAny = 1e10;
constexpr double kNewUserFailureRate = 0.15;

float age_in_seconds(Micros then, Micros now) {
  if (then == kNever) return kLongerThanAny;
  return static_cast<float>(static_cast<double>(std::max<Micros>(now - then, 0)) / kSecond);
}

// A rate drawn towards that of the wider group, which is all that an unseen group has.
float smoothed(double failed, double scored, double prior) {
  return static_cast<float>((failed + prior) / (scored + 1));
}

float rate_of_last(std::uint64_t count, const GroupHistory& group, double prior) {
  return smoothed(std::popcount(group.recent_failures << (64 - count)),
                  static_cast<double>(std::min(count, group.scored)), prior);
}

float streak_of(const GroupHistory& group) {
  const auto known = static_cast<int>(std::min<std::uint64_t>(group.scored, 64));
  return static_cast<float>(std::countr_one(group.recent_failures) -
                            std::min(known, std::countr_zero(group.recent_failures)));
}

// Rates are drawn towards `prior`.
void describe_group(const GroupHistory& group, Micros now, double prior, float* features) {
  const float rate =
      smoothed(static_cast<double>(group.failed), static_cast<double>(group.scored), prior);
  const double kept = group.scored == 0 ? 0 : fade(now - group.last_end);
  features[kFailureRate] = rate;
  features[kFadingFailureRate] =
      smoothed(group.fading_failed * kept, group.fading_scored * kept, rate);
  features[kLast4FailureRate] = rate_of_last(4, group, rate);
  features[kLast16FailureRate] = rate_of_last(16, group, rate);
  features[kLast64FailureRate] = rate_of_last(64, group, rate);
  features[kStreak] = streak_of(group);
  features[kSinceFailure] = age_in_seconds(group.last_failure, now);
  features[kFailedJobs] = static_cast<float>(group.failed);
  features[kScoredJobs] = static_cast<float>(group.scored);
  features[kLastRunTime] = group.scored == 0 ? -1 : age_in_seconds(0, group.last_run_time);
  features[kSinceEnd] = age_in_seconds(group.last_end, now);
  features[kSinceSubmit] = age_in_seconds(group.last_submit, now);
  features[kBurst] = features[kSinceSubmit] <= 60 ? static_cast<float>(group.burst) : 0;
  features[kUnfinished] = static_cast<float>(group.unfinished);
  features[kRecentUnscored] = static_cast<float>(std::popcount(group.recent_unscored & 0xff));
}

void describe_request(const EncodedJob& job, HistorySample& sample) {
  sample[kNodesAsked] = static_cast<float>(job.nodes);
  sample[kCpusAsked] = static_cast<float>(job.cpus);
  sample[kTimeAsked] = static_cast<float>(job.time_limit_minutes);
  sample[kHourOfDay] = static_cast<float>(hour_of(job.submit));
}

constexpr std::array kSampledGroupings{kSameUser, kSameRequest, kSameName};
constexpr double kNewUserLimitRate = 0.05;
constexpr double kNearlyAll = 0.9;
constexpr float kNotKnown = -1;

// In seconds or MiB; not positive if unknown.
struct Demand {
  double asked = 0;
  double used = 0;
};

Demand demand_of(const JobRun& run, FailureKind target) {
  Demand demand = target == FailureKind::kTimeout
                      ? Demand{60.0 * run.limit_minutes, 1.0 * run.seconds}
                      : Demand{1.0 * run.memory_asked_mib, 1.0 * run.memory_used_mib};
  // Memory is sampled, so the peak that killed a job is often missed.
  if (run.end == end_of(target) && demand.asked > 0) demand.used = demand.asked;
  return demand;
}

void describe_use(const RunRecord& record, double asked, FailureKind target, float* features) {
  std::fill_n(features, kUseFeatures, kNotKnown);
  double runs = 0, needed_more = 0, greatest = 0, limited_runs = 0, own_use = 0;
  for (const JobRun& run : record.runs) {
    const Demand demand = demand_of(run, target);
    if (!is_scored(outcome_for(target, run.end)) || demand.used < 0) continue;
    if (demand.asked > 0) {
      ++limited_runs;
      own_use += std::min(demand.used / demand.asked, 1.0);
    }
    if (asked <= 0) continue;
    if (runs++ == 0) {
      features[kLastUse] = static_cast<float>(demand.used / asked);
      if (demand.asked > 0) features[kChangeOfLimit] = static_cast<float>(asked / demand.asked);
    }
    needed_more += demand.used >= kNearlyAll * asked ? 1 : 0;
    greatest = std::max(greatest, demand.used / asked);
  }
  if (limited_runs > 0) features[kMeanUseOfOwnLimit] = static_cast<float>(own_use / limited_runs);
  if (runs == 0) return;
  features[kShareThatNeededMore] = static_cast<float>(needed_more / runs);
  features[kGreatestUse] = static_cast<float>(greatest);
}

}  // namespace

HistorySample history_sample(const EncodedJob& job, const GroupHistories& groups) {
  HistorySample sample{};
  const auto describe_grouping = [&](std::size_t grouping, double prior) {
    float* features = &sample[grouping * kGroupFeatures];
    describe_group(groups[grouping], job.submit, prior, features);
    return features[kFailureRate];
  };
  const double user_rate = describe_grouping(kUser, kNewUserFailureRate);
  describe_grouping(kRequest, user_rate);
  if (job.application != 0)
    describe_grouping(kNameAndPath, describe_grouping(kApplication, user_rate));
  describe_request(job, sample);
  return sample;
}

HistorySample limit_sample(const EncodedJob& job, const RunRecords& records, FailureKind target) {
  HistorySample sample{};
  const double asked = demand_of(job.request(), target).asked;
  double prior = kNewUserLimitRate;
  for (std::size_t i = 0; i < kSampledGroupings.size(); ++i) {
    const RunRecord& record = records[kSampledGroupings[i]];
    describe_group(record.history_of(target), job.submit, prior, &sample[i * kGroupFeatures]);
    prior = sample[kFailureRate];
    float* use = &sample[kFirstUseFeature + i * kUseFeatures];
    describe_use(record, asked, target, use);
    // A group with no runs yet is taken to be like the user's others.
    if (i > 0 && use[kGreatestUse] == kNotKnown && use[kMeanUseOfOwnLimit] == kNotKnown) {
      std::copy_n(&sample[kFirstUseFeature], kChangeOfLimit, use);
    }
  }
  describe_request(job, sample);
  if (target == FailureKind::kOutOfMemory) sample[kHourOfDay] = static_cast<float>(asked);
  return sample;
}

std::uint64_t with_votes_of_rates(std::uint64_t votes, std::size_t trees,
                                  std::span<const float> sample) {
  constexpr std::array kRates{kFailureRate, kFadingFailureRate, kLast4FailureRate,
                              kLast16FailureRate, kLast64FailureRate};
  double sum = 0;
  for (std::size_t i = 0; i < kSampledGroupings.size(); ++i) {
    for (const std::size_t rate : kRates) sum += sample[i * kGroupFeatures + rate];
  }
  const double mean = std::min(sum / (kSampledGroupings.size() * kRates.size()), 1.0);
  return (kLimitVotesPerTree - 1) * votes + trees * std::llround(mean * trees::kFullVote);
}

std::string feature_name(FailureKind target, std::size_t feature) {
  constexpr std::array kOfFailures{"user.", "application.", "name_and_path.", "request."};
  constexpr std::array kOfLimits{"user.", "request.", "name."};
  constexpr std::array<const char*, kGroupFeatures> kGroupNames{
      "failure_rate",
      "fading_failure_rate",
      "failures_in_last_4",
      "failures_in_last_16",
      "failures_in_last_64",
      "streak",
      "time_since_failure",
      "failed_jobs",
      "finished_jobs",
      "last_run_time",
      "time_since_end",
      "time_since_submit",
      "burst",
      "unfinished",
      "unscored_in_last_8",
  };
  constexpr std::array<const char*, kUseFeatures> kUseNames{
      "share_that_needed_more", "greatest_use", "last_use", "mean_use_of_own_limit",
      "change_of_limit"};
  constexpr std::array kOwnNames{"job.nodes", "job.cpus", "job.time_limit", "job.hour"};
  if (target == FailureKind::kOutOfMemory && feature == kHourOfDay) return "job.memory";
  if (feature >= kNodesAsked) return kOwnNames[feature - kNodesAsked];
  const std::string name = kGroupNames[feature % kGroupFeatures];
  if (target == FailureKind::kFailed) return kOfFailures[feature / kGroupFeatures] + name;
  if (feature < kFirstUseFeature) return kOfLimits[feature / kGroupFeatures] + name;
  const std::size_t use = feature - kFirstUseFeature;
  return std::string(kOfLimits[use / kUseFeatures]) + kUseNames[use % kUseFeatures];
}

}  // namespace rasmine::jobs
