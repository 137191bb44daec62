#include "kernels/jobs/history.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "kernels/base/hash.hpp"

namespace rasmine::jobs {
namespace {

constexpr Micros kHalfLife = 12 * kHour;

GroupKeys keys_of(const EncodedJob& job) {
  std::uint64_t request = combine_hashes(job.user, job.partition);
  for (const std::int64_t amount : {job.nodes, job.cpus, job.time_limit_minutes}) {
    request = combine_hashes(request, amount);
  }
  return {job.user, job.application,
          job.name_and_path == 0 ? 0 : combine_hashes(job.user, job.name_and_path), request};
}

// Within one instant submissions come first: a job cannot know of an ending in its own second.
bool is_later(const JobEvent& a, const JobEvent& b) {
  return std::forward_as_tuple(a.time, a.ending != 0, a.submit, a.id, a.ending, a.run_time, a.run) >
         std::forward_as_tuple(b.time, b.ending != 0, b.submit, b.id, b.ending, b.run_time, b.run);
}

bool is_time(Micros time) {
  return time >= 0;
}

}  // namespace

GroupedJob grouped(const EncodedJob& job) {
  return {keys_of(job), job.id, job.submit, job.end, job.run_time, job.outcome, job.run};
}

double fade(Micros age) {
  return std::exp2(-static_cast<double>(std::max<Micros>(age, 0)) / kHalfLife);
}

void GroupHistory::note(const JobEvent& event) {
  if (event.ending != 0) return note_ending(event, static_cast<JobOutcome>(event.ending - 1));
  const bool follows = last_submit != kNever && last_submit >= event.time - kMinute;
  burst = follows ? burst + 1 : 1;
  last_submit = event.time;
  ++unfinished;
}

void GroupHistory::note_ending(const JobEvent& event, JobOutcome outcome) {
  if (unfinished > 0) --unfinished;
  if (outcome == JobOutcome::kVictim) return;
  recent_unscored = recent_unscored << 1 | (outcome == JobOutcome::kUnscored ? 1 : 0);
  if (outcome == JobOutcome::kUnscored) return;
  const std::uint64_t failure = outcome == JobOutcome::kFailure ? 1 : 0;
  const double kept = scored == 0 ? 0 : fade(event.time - last_end);
  fading_scored = fading_scored * kept + 1;
  fading_failed = fading_failed * kept + static_cast<double>(failure);
  ++scored;
  failed += failure;
  recent_failures = recent_failures << 1 | failure;
  last_end = event.time;
  last_run_time = event.run_time;
  if (failure != 0) last_failure = event.time;
}

bool GroupHistory::is_valid() const {
  return is_time(last_submit) && is_time(last_end) && is_time(last_failure) && failed <= scored &&
         fading_failed >= 0 && fading_failed <= fading_scored && std::isfinite(fading_scored);
}

template <class Group>
bool SavedHistoryOf<Group>::is_valid() const {
  for (const auto& [keys, histories] : groups) {
    if (histories.size() != keys.size() || !std::ranges::all_of(histories, &Group::is_valid) ||
        std::ranges::adjacent_find(keys, std::greater_equal{}) != keys.end()) {
      return false;
    }
  }
  return is_time(delay) && is_time(until) && std::ranges::all_of(events, is_time, &JobEvent::time);
}

void merge_events(std::vector<JobEvent>& events, const std::vector<JobEvent>& more) {
  const auto middle = events.insert(events.end(), more.begin(), more.end());
  std::inplace_merge(events.begin(), middle, events.end(), is_later);
  std::size_t joined = 0;
  for (const JobEvent& event : events) {
    if (joined == 0 || is_later(events[joined - 1], event)) events[joined++] = event;
    for (std::size_t i = 0; i < kGroupings; ++i) events[joined - 1].keys[i] |= event.keys[i];
  }
  events.resize(joined);
}

template <class Group>
HistoryOf<Group>::HistoryOf(const Saved& saved, Micros delay)
    : delay_(delay), known_until_(saved.until), saved_(&saved), events_(saved.events) {
  for (const JobEvent& event : events_) {
    if (event.ending != 0) known_endings_.emplace(event.id, event.submit);
  }
  std::make_heap(events_.begin(), events_.end(), is_later);
}

template <class Group>
auto HistoryOf<Group>::look_up(const GroupedJob& job) -> Groups {
  advance_to(job.submit);
  Groups histories;
  for (std::size_t grouping = 0; grouping < kGroupings; ++grouping) {
    const std::uint64_t key = job.keys[grouping];
    if (key == 0) continue;
    const auto& groups = load(grouping, shard_of(key)).groups;
    if (const auto found = groups.find(key); found != groups.end()) {
      histories[grouping] = found->second;
    }
  }
  return histories;
}

template <class Group>
void HistoryOf<Group>::add(const GroupedJob& job) {
  const auto queue = [&](Micros time, std::uint64_t ending, Micros run_time, const JobRun& run) {
    if (time < known_until_ || time == kNever) return;
    events_.push_back({time, ending, job.submit, job.id, run_time, job.keys, run});
    std::push_heap(events_.begin(), events_.end(), is_later);
  };
  queue(job.submit, 0, 0, {});
  if (known_endings_.contains({job.id, job.submit})) return;
  queue(job.end, 1 + static_cast<std::uint64_t>(job.outcome), job.run_time, job.run);
}

template <class Group>
SavedHistoryOf<Group> HistoryOf<Group>::save(Micros until, Micros endings_until) {
  advance_to(until - 1);
  Saved saved{delay_, until, {}, events_};
  for (std::size_t grouping = 0; grouping < kGroupings; ++grouping) {
    auto& [keys, histories] = saved.groups[grouping];
    for (std::size_t shard = 0; shard < kShards; ++shard) {
      for (const auto& [key, group] : load(grouping, shard).groups) keys.push_back(key);
    }
    std::ranges::sort(keys);
    histories.reserve(keys.size());
    for (const std::uint64_t key : keys) {
      histories.push_back(load(grouping, shard_of(key)).groups[key]);
    }
  }
  std::ranges::sort(saved.events, is_later);
  std::erase_if(saved.events, [&](const JobEvent& event) { return event.time >= endings_until; });
  return saved;
}

template <class Group>
void HistoryOf<Group>::advance_to(Micros time) {
  const Micros horizon = time - delay_;
  while (!events_.empty()) {
    const JobEvent& next = events_.front();
    if (next.time > horizon || (next.time == horizon && next.ending != 0)) return;
    apply(next);
    std::pop_heap(events_.begin(), events_.end(), is_later);
    events_.pop_back();
  }
}

template <class Group>
void HistoryOf<Group>::apply(const JobEvent& event) {
  for (std::size_t grouping = 0; grouping < kGroupings; ++grouping) {
    const std::uint64_t key = event.keys[grouping];
    if (key == 0) continue;
    Shard& shard = load(grouping, shard_of(key));
    if (shard.groups.size() >= Group::kMostInShard) forget_idle_groups(shard);
    shard.groups[key].note(event);
  }
}

template <class Group>
auto HistoryOf<Group>::load(std::size_t grouping, std::size_t number) -> Shard& {
  Shard& shard = shards_[grouping * kShards + number];
  if (saved_ == nullptr || std::exchange(shard.is_loaded, true)) return shard;
  const auto& [keys, histories] = saved_->groups[grouping];
  for (auto key = std::ranges::lower_bound(keys, number, {}, shard_of);
       key != keys.end() && shard_of(*key) == number; ++key) {
    shard.groups[*key] = histories[key - keys.begin()];
  }
  return shard;
}

template <class Group>
void HistoryOf<Group>::forget_idle_groups(Shard& shard) {
  std::vector<std::pair<Micros, std::uint64_t>> by_age;
  for (const auto& [key, group] : shard.groups) {
    by_age.emplace_back(group.last_active(), key);
  }
  const auto middle = by_age.begin() + static_cast<std::ptrdiff_t>(by_age.size() / 2);
  std::nth_element(by_age.begin(), middle, by_age.end());
  std::for_each(by_age.begin(), middle, [&](const auto& idle) { shard.groups.erase(idle.second); });
}

GroupedJob grouped_by_runs(const EncodedJob& job) {
  GroupedJob runs = grouped(job);
  std::uint64_t program = job.name_pattern;
  if (program == 0) program = combine_hashes(combine_hashes(job.partition, job.nodes), job.cpus);
  runs.keys = {combine_hashes(job.user, program),
               job.directory == 0 ? 0 : combine_hashes(job.user, job.directory),
               runs.keys[kRequest], job.user};
  return runs;
}

void RunRecord::note(const JobEvent& event) {
  if (event.ending == 0) {
    timeouts.note(event);
    memory_kills.note(event);
    return;
  }
  timeouts.note_ending(event, outcome_for(FailureKind::kTimeout, event.run.end));
  memory_kills.note_ending(event, outcome_for(FailureKind::kOutOfMemory, event.run.end));
  std::shift_right(runs.begin(), runs.end(), 1);
  runs[0] = event.run;
}

bool RunRecord::is_valid() const {
  return timeouts.is_valid() && memory_kills.is_valid();
}

template struct SavedHistoryOf<GroupHistory>;
template class HistoryOf<GroupHistory>;
template struct SavedHistoryOf<RunRecord>;
template class HistoryOf<RunRecord>;

}  // namespace rasmine::jobs
