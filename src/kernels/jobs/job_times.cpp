#include "kernels/jobs/job_times.hpp"

#include <algorithm>
#include <array>

namespace rasmine::jobs {
namespace {

std::array<Micros, 3> telling_times(const JobTimes& job) {
  return {job.submit, job.start < job.submit ? job.start : kNever, job.end};
}

void add_time(Micros time, JobBursts& bursts) {
  const auto near = std::ranges::lower_bound(bursts, time - kDay, {}, &Burst::last);
  if (near == bursts.end() || near->first > time + kDay) {
    bursts.insert(near, JobBurst{{time, time, 1}});
    return;
  }
  near->first = std::min(near->first, time);
  near->last = std::max(near->last, time);
  ++near->count;
  if (const auto next = near + 1; next != bursts.end() && next->first <= time + kDay) {
    near->last = next->last;
    near->count += next->count;
    bursts.erase(next);
  }
}

}  // namespace

void add_times(const JobTimes& job, JobBursts& bursts) {
  for (const Micros time : telling_times(job)) {
    if (time != kNever) add_time(time, bursts);
  }
}

bool is_outlier(const JobTimes& job, const BelievablePeriod& believable) {
  // The last jobs of a real trace have waited for months, and end long after all others.
  constexpr Micros kLongestStay = 300 * kDay;
  constexpr Micros kLongestRun = 60 * kDay;
  const auto is_outside = [&](Micros time) { return time != kNever && !believable.holds(time); };
  const auto [submit, start, end] = telling_times(job);
  if (is_outside(submit) || is_outside(start)) return true;
  return is_outside(end) &&
         (end - submit > kLongestStay || (job.start < end && end - job.start > kLongestRun));
}

}  // namespace rasmine::jobs
