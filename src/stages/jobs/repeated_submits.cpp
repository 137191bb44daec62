#include "stages/jobs/repeated_submits.hpp"

#include <set>

#include "kernels/base/hash.hpp"

namespace rasmine::stages {
namespace {

std::uint64_t attempt_at(const jobs::Job& job, Micros submit) {
  return stable_hash(job.id, submit);
}

template <class Set, class T>
void insert_of_all_ranks(mpi::Communicator& comm, const std::vector<T>& own, Set& set) {
  const std::vector<T> all = dist::concatenate(comm, own);
  set.insert(all.begin(), all.end());
}

}  // namespace

RepeatedSubmits::HourPass RepeatedSubmits::pass_of(Micros time) {
  if (time == kNever || steady_.contains(time)) return HourPass::kOnly;
  const Micros offset = zone_.offset_at(time);
  if (zone_.offset_at(time - kDay) == offset && zone_.offset_at(time + kDay) == offset) {
    steady_ = {time - kDay + kHour, time + kDay - kHour};
  }
  if (zone_.offset_at(time + kHour) == offset - kHour) return HourPass::kFirst;
  return zone_.offset_at(time - kHour) == offset + kHour ? HourPass::kSecond : HourPass::kOnly;
}

void RepeatedSubmits::add(std::size_t clock, jobs::Job&& job, JobStoreUpdate& update) {
  const HourPass pass = zone_.is_utc() ? HourPass::kOnly : pass_of(job.submit);
  if (pass != HourPass::kOnly) {
    const Micros hour = floor_divide(job.submit, kHour) * kHour;
    if (std::ranges::count(hours_, hour) == 0) hours_.push_back(hour);
  }
  if (pass == HourPass::kSecond) seconds_.push_back(attempt_at(job, job.submit));
  if (pass == HourPass::kFirst) {
    firsts_.emplace_back(clock, std::move(job));
  } else {
    update.add(std::move(job));
  }
}

void RepeatedSubmits::move_if_second(jobs::Job& job) {
  if (pass_of(job.submit) != HourPass::kFirst ||
      sure_firsts_.contains(attempt_at(job, job.submit)) ||
      !all_seconds_.contains(attempt_at(job, job.submit + kHour))) {
    return;
  }
  for (Micros* time : {&job.submit, &job.start, &job.end}) {
    if (pass_of(*time) == HourPass::kFirst) *time += kHour;
  }
}

void RepeatedSubmits::finish(mpi::Communicator& comm, std::span<const JobClock> clocks,
                             const io::JobStore* old, JobStoreUpdate& update) {
  std::set<Micros> hours;
  if (!zone_.is_utc()) insert_of_all_ranks(comm, hours_, hours);
  if (!hours.empty()) {
    // A job that runs each hour does have an attempt in both passes.
    std::vector<std::uint64_t> sure;
    for (const auto& [clock, job] : firsts_) {
      if (clocks[clock].zone.is_utc() || clocks[clock].evidence.source == io::ZoneSource::kStated)
        sure.push_back(attempt_at(job, job.submit));
    }
    insert_of_all_ranks(comm, sure, sure_firsts_);
    insert_of_all_ranks(comm, seconds_, all_seconds_);
  }
  if (old != nullptr) {
    const JobClock& stored = clocks.back();
    ZoneChange change = stored.change();
    for (const Micros hour : hours) {
      old->scan(old->rows_before(hour - kWidestOffset), old->rows_before(hour + kWidestOffset),
                [&](jobs::Job&& job) {
                  const Micros submit = change(job.submit);
                  if (pass_of(submit) == HourPass::kSecond)
                    all_seconds_.insert(attempt_at(job, submit));
                });
      update.rewrite({hour - 2 * kHour, hour + 3 * kHour});
    }
    if (stored.has_moved()) update.rewrite({kLongAgo, kNever});
    const bool is_local = !hours.empty() && !stored.zone.is_utc();
    update.change_old_jobs(
        [this, change, is_local, moved = stored.has_moved()](jobs::Job& job) mutable {
          if (moved) change.apply(job);
          if (is_local) move_if_second(job);
        });
  }
  for (auto& [clock, job] : std::exchange(firsts_, {})) {
    move_if_second(job);
    update.add(std::move(job));
  }
}

}  // namespace rasmine::stages
