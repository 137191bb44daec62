#pragma once

#include <vector>

#include "kernels/base/believable_period.hpp"
#include "kernels/base/fields.hpp"

// What the believable period of a trace is decided on.
namespace rasmine::jobs {

struct JobTimes {
  Micros submit = 0;
  Micros start = kNever;
  Micros end = kNever;
};

struct JobBurst : Burst {
  RASMINE_FIELDS(first, last, count)
};

// In order, and more than a day apart.
using JobBursts = std::vector<JobBurst>;

// Its submission and end, and its start if that lies before the submission.
void add_times(const JobTimes& job, JobBursts& bursts);

// Whether any of those times lies outside the period. An end that a job can take so long to
// reach does not count.
bool is_outlier(const JobTimes& job, const BelievablePeriod& believable);

}  // namespace rasmine::jobs
