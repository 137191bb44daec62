#pragma once

#include <span>
#include <vector>

#include "stages/jobs/job_clock.hpp"

// Dumps overlap, and a job that two of them share shows whether they were read in the right zones.
namespace rasmine::stages {

// The same job is at most this far apart in two zones.
inline constexpr Micros kWidestOffset = 15 * kHour;

// A job, known in a way that does not depend on its zone.
struct JobMark {
  std::uint64_t hash = 0;
  // Of its state, wait and run time, or 0 if it has not ended.
  std::uint64_t ending = 0;
  Micros submit = 0;
  std::uint64_t clock = 0;

  RASMINE_FIELDS(hash, ending, submit, clock)
};

std::uint64_t mark_hash(const jobs::Job& job);
JobMark mark_of(const jobs::Job& job, std::size_t clock);

// Groups the clocks that share jobs, and changes their zones until those jobs agree. The store's
// clock, if any, is the last. Throws InputError if it cannot be told which is wrong.
void align_clocks(std::vector<JobMark> marks, const io::TimeZone& site, std::span<JobClock> clocks);

// Whether the group's times were all read in one zone, and so can be taken to be in another.
bool can_move(std::span<const JobClock> clocks, std::size_t group);
io::ZoneSource surest_source(std::span<const JobClock> clocks, std::size_t group);
void move_group(std::span<JobClock> clocks, std::size_t group, const io::TimeZone& zone);

}  // namespace rasmine::stages
