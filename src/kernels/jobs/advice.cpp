#include "kernels/jobs/advice.hpp"

#include <algorithm>

#include "kernels/jobs/learners.hpp"

namespace rasmine::jobs {
namespace {

constexpr Micros kDirectoryLife = 30 * kDay;
// A longer streak is quoted whole.
constexpr std::size_t kRunsQuoted = 4;
// From this level on, a narrow group's precedent is preferred to any of a wider one.
constexpr std::size_t kClearLevel = 2;

using Runs = decltype(Precedent::runs);

// The user's own last runs, up to `most` of them. Gives whether a victim lies among them.
bool take_runs(const RunRecord& record, std::size_t most, Runs& runs) {
  bool has_skipped = false;
  for (const JobRun& run : record.runs) {
    if (runs.size() == most || run.end == RunEnd::kNone) break;
    if (run.end == RunEnd::kMachine) {
      has_skipped = true;
    } else {
      runs.push_back(run);
    }
  }
  return has_skipped;
}

// A job that asks for more than any of these runs had has been put right.
bool asks_for_more(const JobRun& request, const Runs& runs, FailureKind target) {
  if (target == FailureKind::kFailed) return false;
  const auto amount =
      target == FailureKind::kTimeout ? &JobRun::limit_minutes : &JobRun::memory_asked_mib;
  std::int32_t greatest = kUnknown;
  for (const JobRun& run : runs) {
    if (run.end == end_of(target)) greatest = std::max(greatest, run.*amount);
  }
  const bool is_unlimited = target == FailureKind::kTimeout && request.limit_minutes <= 0;
  return greatest > 0 && (is_unlimited || request.*amount > greatest);
}

bool was_close_call(const JobRun& run, const JobRun& request, FailureKind target) {
  if (run.end != RunEnd::kCompleted) return false;
  if (target == FailureKind::kTimeout) {
    return request.limit_minutes > 0 && run.seconds >= 0.9 * 60 * request.limit_minutes;
  }
  return target == FailureKind::kOutOfMemory && request.memory_asked_mib > 0 &&
         run.memory_used_mib >= 0.9 * request.memory_asked_mib;
}

std::optional<Precedent> weigh(const EncodedJob& job, const RunRecord& record, const Runs& recent,
                               RunGrouping grouping, FailureKind target) {
  const auto is_hit = [&](const JobRun& run) { return run.end == end_of(target); };
  const std::size_t streak = std::ranges::find_if_not(recent, is_hit) - recent.begin();
  const std::size_t quoted =
      grouping == kSameDirectory ? streak : std::min(std::max(streak, kRunsQuoted), recent.size());
  const std::size_t hits = std::count_if(recent.begin(), recent.begin() + quoted, is_hit);
  if (hits == 0 || (hits == 1 && streak == 0)) return std::nullopt;
  const JobRun request = job.request();
  Precedent precedent{grouping, target, 0, {}};
  precedent.skips_victims = take_runs(record, quoted, precedent.runs);
  if (asks_for_more(request, precedent.runs, target)) return std::nullopt;
  const bool goes_on = streak > 0 || was_close_call(recent[0], request, target);
  precedent.level = std::min(hits, kRunsQuoted) + (goes_on ? 1 : 0) + (hits == quoted ? 1 : 0) - 2;
  if (streak == record.runs.size()) precedent.level = kAdviceLevels - 1;
  return precedent;
}

using AdviceCount = AdviceRecord::Count;
using KindCounts = std::array<AdviceCount, kAdviceKinds>;

// What is presumed of a level weighs as much as this many submissions. A precedent among a user's
// jobs of other names and directories must earn its record first.
constexpr double kPresumedWeight = 4;
constexpr std::array<double, kAdviceLevels> kPresumedOfLevel{0.25, 0.4, 0.55, 0.7, 0.75, 0.8};

double presumed_of(std::size_t kind) {
  const bool is_narrow = kind / (kTargets.size() * kAdviceLevels) <= kSameDirectory;
  return kPresumedOfLevel[is_narrow ? kind % kAdviceLevels : 0];
}

FailureKind target_of_kind(std::size_t kind) {
  return kTargets[kind / kAdviceLevels % kTargets.size()];
}

// Neighbouring levels are pooled until the share no longer falls (isotonic regression).
AdvicePrecisions rising_shares(const KindCounts& counts, std::uint64_t AdviceCount::*right,
                               std::uint64_t AdviceCount::*all) {
  struct Pool {
    double right = 0, all = 0;
    std::size_t first = 0;
  };
  AdvicePrecisions shares{};
  std::vector<Pool> pools;
  for (std::size_t kind = 0; kind < kAdviceKinds; ++kind) {
    if (kind % kAdviceLevels == 0) pools.clear();
    Pool pool{static_cast<double>(counts[kind].*right) + kPresumedWeight * presumed_of(kind),
              static_cast<double>(counts[kind].*all) + kPresumedWeight, kind};
    while (!pools.empty() && pools.back().right / pools.back().all > pool.right / pool.all) {
      pool = {pool.right + pools.back().right, pool.all + pools.back().all, pools.back().first};
      pools.pop_back();
    }
    pools.push_back(pool);
    std::fill(&shares[pool.first], &shares[kind] + 1, round_probability(pool.right / pool.all));
  }
  return shares;
}

// One large array can make or break the count by jobs, so advice must be right by bursts too.
AdvicePrecisions precisions_of(const KindCounts& counts) {
  AdvicePrecisions least = rising_shares(counts, &AdviceCount::right, &AdviceCount::jobs);
  const AdvicePrecisions of_bursts =
      rising_shares(counts, &AdviceCount::right_bursts, &AdviceCount::bursts);
  for (std::size_t kind = 0; kind < kAdviceKinds; ++kind) {
    least[kind] = std::min(least[kind], of_bursts[kind]);
  }
  return least;
}

AdviceCount count_of(const EncodedJob& job, bool is_right, bool starts_burst) {
  return {1, is_right, starts_burst, starts_burst && is_right, is_right ? job.node_seconds() : 0};
}

MessageScores message_scores(const AdviceCount& shown, const AdviceCount& all) {
  const auto share = [](double part, double whole) { return whole > 0 ? part / whole : 0; };
  return {shown.jobs, shown.right, share(shown.right, shown.jobs),
          node_hours(shown.right_node_seconds),
          share(shown.right_node_seconds, all.right_node_seconds)};
}

}  // namespace

std::optional<Precedent> find_precedent(const EncodedJob& job, const RunRecords& records) {
  std::optional<Precedent> best;
  for (const RunGrouping grouping : {kSameName, kSameDirectory, kSameRequest, kSameUser}) {
    if (grouping == kSameName && job.name_pattern == 0) continue;
    Runs recent;
    take_runs(records[grouping], SIZE_MAX, recent);
    for (const FailureKind target :
         {FailureKind::kTimeout, FailureKind::kOutOfMemory, FailureKind::kFailed}) {
      if (grouping == kSameDirectory && target != FailureKind::kFailed) continue;
      std::optional<Precedent> found = weigh(job, records[grouping], recent, grouping, target);
      if (found && (!best || found->level > best->level)) best = std::move(found);
    }
    // What the user's other jobs did says little about one that has just worked.
    const bool has_worked =
        grouping != kSameDirectory && !recent.empty() && recent[0].end == RunEnd::kCompleted;
    if (has_worked || (best && best->level >= kClearLevel)) break;
  }
  return best;
}

void forget_sound_directories(SavedRuns& saved) {
  SavedGroupsOf<RunRecord> kept;
  const auto& [keys, records] = saved.groups[kSameDirectory];
  for (std::size_t i = 0; i < keys.size(); ++i) {
    Runs last;
    take_runs(records[i], 1, last);
    if (last.empty() || last[0].end != RunEnd::kFailed) continue;
    if (records[i].timeouts.last_end < saved.until - kDirectoryLife) continue;
    kept.keys.push_back(keys[i]);
    kept.histories.push_back(records[i]);
  }
  saved.groups[kSameDirectory] = std::move(kept);
}

std::size_t kind_of(const Precedent& precedent) {
  return (precedent.grouping * kTargets.size() + static_cast<std::size_t>(precedent.target)) *
             kAdviceLevels +
         precedent.level;
}

AdvicePrecisions presumed_precisions() {
  return precisions_of({});
}

void AdviceRecord::Count::add(const Count& other) {
  jobs += other.jobs;
  right += other.right;
  bursts += other.bursts;
  right_bursts += other.right_bursts;
  right_node_seconds += other.right_node_seconds;
}

void AdviceRecord::add(const EncodedJob& job, const RunRecords& records) {
  if (job.end == kNever) return;
  const bool is_tested = job.submit >= first_test_;
  const Micros day = job.submit / kDay;
  if (is_tested) {
    const bool is_wasted = std::ranges::count(kTargets, job.run.end, end_of) > 0;
    by_submission_[{day, kAdviceKinds}].add(count_of(job, is_wasted, false));
  }
  const std::optional<Precedent> precedent = find_precedent(job, records);
  if (!precedent) return;
  const Count count = count_of(job, job.run.end == end_of(precedent->target),
                               records[kSameUser].last_active() < job.submit - kMinute);
  if (is_tested) by_submission_[{day, kind_of(*precedent)}].add(count);
  if (job.end < until_ && job.run.end != RunEnd::kMachine) {
    by_end_[{job.end / kDay, kind_of(*precedent)}].add(count);
  }
}

void AdviceRecord::merge(const AdviceRecord& other) {
  for (const auto& [key, count] : other.by_end_) by_end_[key].add(count);
  for (const auto& [key, count] : other.by_submission_) by_submission_[key].add(count);
}

AdvicePrecisions AdviceRecord::precisions() const {
  KindCounts known{};
  for (const auto& [key, count] : by_end_) known[key.second].add(count);
  return precisions_of(known);
}

AdviceScores AdviceRecord::scores(double min_precision) const {
  KindCounts known{};
  AdvicePrecisions expected = precisions_of(known);
  auto unknown = by_end_.begin();
  Count all, shown;
  std::array<Count, kTargets.size()> shown_of_target{};
  for (const auto& [key, count] : by_submission_) {
    const auto [day, kind] = key;
    const auto known_before = unknown;
    for (; unknown != by_end_.end() && unknown->first.first < day; ++unknown) {
      known[unknown->first.second].add(unknown->second);
    }
    if (unknown != known_before) expected = precisions_of(known);
    if (kind == kAdviceKinds) {
      all.add(count);
    } else if (expected[kind] >= min_precision) {
      shown.add(count);
      shown_of_target[static_cast<std::size_t>(target_of_kind(kind))].add(count);
    }
  }
  AdviceScores scores{
      message_scores(shown, all), min_precision, all.jobs, node_hours(all.right_node_seconds), {}};
  for (const FailureKind target : kTargets) {
    scores.outcomes.add(name_of(target),
                        message_scores(shown_of_target[static_cast<std::size_t>(target)], all));
  }
  return scores;
}

}  // namespace rasmine::jobs
