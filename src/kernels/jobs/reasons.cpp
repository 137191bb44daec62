#include "kernels/jobs/reasons.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "kernels/base/phrase.hpp"
#include "kernels/base/text.hpp"
#include "kernels/jobs/features.hpp"

namespace rasmine::jobs {
namespace {

constexpr std::size_t kMostReasons = 3;
// A reason that weighs less than this share of the first is left out.
constexpr double kLeastShare = 0.15;

struct GroupWords {
  std::string_view whose;
  std::string_view which;
};

constexpr std::array<GroupWords, kGroupings> kGroupWords{
    {{"this user's", ""},
     {"this application's", ""},
     {"this user's", " of this name and directory"},
     {"this user's", " with these resources"}}};

struct Reason {
  double contribution = 0;
  std::string words;
};

std::string outcomes_in_words(const GroupHistory& group, const GroupWords& words, bool flagged) {
  if (group.scored == 0) {
    return fmt::format("{} jobs{} have no outcome on record", words.whose, words.which);
  }
  if (group.scored == 1) {
    return fmt::format("{} only earlier job{} {}", words.whose, words.which,
                       group.failed == 1 ? "failed" : "completed");
  }
  std::uint64_t jobs = std::min<std::uint64_t>(group.scored, 8);
  std::uint64_t failed = std::popcount(group.recent_failures & 0xff);
  // The failures that count lie further back.
  if (flagged && failed == 0 && group.failed > 0) {
    jobs = group.scored;
    failed = group.failed;
  }
  return fmt::format("{} of {} last {} jobs{} failed", failed == 0 ? "none" : format_count(failed),
                     words.whose, format_count(jobs), words.which);
}

std::string pace_in_words(const GroupHistory& group, const GroupWords& words, Micros now) {
  if (group.last_submit == kNever) {
    return fmt::format("this is {} first job{}", words.whose, words.which);
  }
  return fmt::format("{} previous job{} was submitted {} earlier", words.whose, words.which,
                     say_duration(in_seconds(now - group.last_submit)));
}

void add_group_reasons(const GroupHistory& group, const GroupWords& words,
                       std::span<const double> parts, Micros now, bool flagged,
                       std::vector<Reason>& reasons) {
  const auto sum = [&](GroupFeature first, GroupFeature last) {
    return std::accumulate(&parts[first], &parts[last] + 1, 0.0);
  };
  reasons.push_back({sum(kFailureRate, kScoredJobs), outcomes_in_words(group, words, flagged)});
  reasons.push_back({sum(kSinceSubmit, kBurst), pace_in_words(group, words, now)});
  if (group.scored > 0) {
    reasons.push_back(
        {sum(kLastRunTime, kSinceEnd),
         fmt::format("{} last finished job{} ran for {} and ended {} earlier", words.whose,
                     words.which, say_duration(in_seconds(group.last_run_time)),
                     say_duration(in_seconds(now - group.last_end)))});
  }
  if (group.unfinished > 0) {
    reasons.push_back({parts[kUnfinished],
                       fmt::format("{} of {} jobs{} had not ended yet",
                                   format_count(group.unfinished), words.whose, words.which)});
  }
  if (const int stopped = std::popcount(group.recent_unscored & 0xff); stopped > 0) {
    reasons.push_back({parts[kRecentUnscored],
                       fmt::format("{} of {} latest jobs{} timed out or otherwise stopped", stopped,
                                   words.whose, words.which)});
  }
}

std::vector<std::string> strongest(std::vector<Reason> reasons, bool flagged) {
  for (Reason& reason : reasons) reason.contribution *= flagged ? 1 : -1;
  std::ranges::stable_sort(reasons, std::greater{}, &Reason::contribution);
  std::vector<std::string> words;
  for (Reason& reason : reasons) {
    const bool minor = reason.contribution <= kLeastShare * reasons[0].contribution;
    if (words.size() == kMostReasons || (minor && !words.empty())) break;
    words.push_back(std::move(reason.words));
  }
  return words;
}

// One figure of the runs that ended in one way. An unknown one is below all others.
struct Spread {
  std::size_t runs = 0;
  std::int32_t least = INT32_MAX, most = INT32_MIN;

  bool is_known() const { return runs > 0 && least >= 0; }
  bool is_one_value() const { return is_known() && least == most && least > 0; }
};

template <class Figure>
Spread spread_of(const Precedent& precedent, RunEnd end, Figure JobRun::*figure) {
  Spread spread;
  for (const JobRun& run : precedent.runs) {
    if (run.end != end) continue;
    spread = {spread.runs + 1, std::min<std::int32_t>(spread.least, run.*figure),
              std::max<std::int32_t>(spread.most, run.*figure)};
  }
  return spread;
}

// As sbatch takes it.
std::string clock_time(std::int64_t seconds) {
  const std::int64_t hours = seconds / 3600;
  return fmt::format(
      "{}:{:02}:{:02}",
      hours < 24 ? std::to_string(hours) : fmt::format("{}-{:02}", hours / 24, hours % 24),
      seconds / 60 % 60, seconds % 60);
}

std::string memory_size(std::int32_t mib) {
  return mib % 1024 == 0 && mib > 0 ? fmt::format("{}G", mib / 1024) : fmt::format("{}M", mib);
}

// "3 of your last 4 `wing_*` jobs"
std::string subject_of(const Precedent& precedent, std::size_t hits, const std::string& pattern) {
  const std::size_t runs = precedent.runs.size();
  std::string words = hits == runs ? "Your last " : fmt::format("{} of your last ", hits);
  if (runs > 1) words += fmt::format("{} ", runs);
  if (precedent.grouping == kSameName) words += "`" + printable(abbreviated(pattern, 60)) + "` ";
  words += runs > 1 ? "jobs" : "job";
  if (precedent.grouping == kSameDirectory) words += " from this directory";
  if (precedent.grouping == kSameRequest) words += " with these resources";
  if (precedent.skips_victims) words += ", not counting any that the machine killed,";
  return words;
}

std::string completed_runs(const Spread& figure, std::string_view verb, const std::string& most) {
  if (figure.runs == 1) return fmt::format("; the one that completed {} {}", verb, most);
  return fmt::format("; the {} that completed {} up to {}", figure.runs, verb, most);
}

std::string timeouts_in_words(const Precedent& precedent) {
  const Spread limit = spread_of(precedent, RunEnd::kTimeout, &JobRun::limit_minutes);
  const std::string longest = clock_time(std::int64_t{60} * std::max(limit.most, 0));
  std::string words = limit.runs == 1 ? "hit its " : "hit their ";
  words += limit.is_one_value() ? longest + " limit"
           : limit.is_known()   ? "time limits, of up to " + longest
                                : "time limit";
  const Spread taken = spread_of(precedent, RunEnd::kCompleted, &JobRun::seconds);
  if (taken.is_known()) words += completed_runs(taken, "took", clock_time(taken.most));
  return words + ". Ask for more with --time, or save checkpoints.";
}

std::string memory_kills_in_words(const Precedent& precedent) {
  const Spread asked = spread_of(precedent, RunEnd::kOutOfMemory, &JobRun::memory_asked_mib);
  std::string words = "ran out of memory";
  if (asked.is_known()) {
    words += fmt::format(" with {}{} a node", asked.is_one_value() ? "" : "up to ",
                         memory_size(asked.most));
  }
  const Spread used = spread_of(precedent, RunEnd::kCompleted, &JobRun::memory_used_mib);
  if (used.is_known()) words += completed_runs(used, "used", memory_size(used.most) + " in a task");
  return words + ". Ask for more with --mem.";
}

std::string failures_in_words(const Precedent& precedent, std::uint64_t tasks) {
  const Spread taken = spread_of(precedent, RunEnd::kFailed, &JobRun::seconds);
  const Spread code = spread_of(precedent, RunEnd::kFailed, &JobRun::exit_code);
  std::string words = "failed";
  if (taken.is_known() && taken.most < 60) words += " within a minute";
  if (code.is_one_value()) words += fmt::format(" with exit code {}", code.most);
  if (tasks > 1) return words + fmt::format("; try one before you submit {}.", format_count(tasks));
  return words + fmt::format("; check {} output first.", taken.runs == 1 ? "its" : "their");
}

}  // namespace

std::vector<std::string> history_reasons(const EncodedJob& job, const GroupHistories& groups,
                                         std::span<const double> contributions, bool flagged) {
  std::vector<Reason> reasons;
  for (std::size_t grouping = 0; grouping < kGroupings; ++grouping) {
    if (job.application == 0 && (grouping == kApplication || grouping == kNameAndPath)) continue;
    GroupWords words = kGroupWords[grouping];
    if (grouping == kNameAndPath && job.path_group == 0) words.which = " of this name";
    if (grouping == kNameAndPath && job.name_group == 0) words.which = " in this directory";
    add_group_reasons(groups[grouping], words, contributions.subspan(grouping * kGroupFeatures),
                      job.submit, flagged, reasons);
  }
  const auto add_request = [&](OwnFeature feature, std::int64_t amount, std::string_view unit) {
    if (amount == kUnknown) return;
    reasons.push_back({contributions[feature], "it asks for " + counted(amount, unit)});
  };
  add_request(kNodesAsked, job.nodes, "node");
  add_request(kCpusAsked, job.cpus, "CPU");
  add_request(kTimeAsked, job.time_limit_minutes, "minute");
  reasons.push_back(
      {contributions[kHourOfDay],
       fmt::format("it is submitted in the hour from {:02}:00 UTC", hour_of(job.submit))});
  return strongest(std::move(reasons), flagged);
}

std::vector<std::string> paper_reasons(std::span<const std::string_view> feature_names,
                                       std::span<const double> contributions, bool flagged) {
  std::vector<Reason> reasons;
  for (std::size_t feature = 0; feature < feature_names.size(); ++feature) {
    reasons.push_back({contributions[feature],
                       fmt::format("the feature '{}' {} the risk", feature_names[feature],
                                   contributions[feature] > 0 ? "raises" : "does not raise")});
  }
  return strongest(std::move(reasons), flagged);
}

std::string last_outcome_reason(const GroupHistory& user) {
  if (user.scored == 0) return outcomes_in_words(user, kGroupWords[kUser], false);
  return fmt::format("this user's last job {}",
                     (user.recent_failures & 1) != 0 ? "failed" : "completed");
}

std::string advice_in_words(const Precedent& precedent, const Job& job, const JobEncoding& encoding,
                            std::uint64_t tasks) {
  const std::size_t hits =
      std::ranges::count(precedent.runs, end_of(precedent.target), &JobRun::end);
  return subject_of(precedent, hits, name_pattern(job, encoding)) + " " +
         (precedent.target == FailureKind::kTimeout       ? timeouts_in_words(precedent)
          : precedent.target == FailureKind::kOutOfMemory ? memory_kills_in_words(precedent)
                                                          : failures_in_words(precedent, tasks));
}

}  // namespace rasmine::jobs
