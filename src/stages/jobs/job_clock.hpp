#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/jobs/job_index.hpp"
#include "io/text/time_zone.hpp"

namespace rasmine::stages {

// Gives times that were read in one zone the values that they have in another.
class ZoneChange {
 public:
  ZoneChange(io::TimeZone from, io::TimeZone to) : from_(std::move(from)), to_(std::move(to)) {}

  Micros operator()(Micros time, Micros not_before = kLongAgo) {
    if (time == kNever || from_.rules() == to_.rules()) return time;
    return to_.to_utc(time + from_.offset_at(time), not_before);
  }

  void apply(jobs::Job& job) {
    job.submit = (*this)(job.submit);
    job.start = (*this)(job.start, job.submit);
    job.end = (*this)(job.end, job.start == kNever ? job.submit : job.start);
  }

 private:
  io::TimeZone from_;
  io::TimeZone to_;
};

// The times of one job file, or of the stored jobs.
struct JobClock {
  std::string name;
  // The zone that they were read in, and the one that they are taken to be in.
  io::TimeZone read_in;
  io::TimeZone zone;
  io::ZoneEvidence evidence;
  bool is_store = false;
  // Clocks that are known to agree have the same.
  std::size_t group = 0;

  bool has_moved() const { return read_in.rules() != zone.rules(); }
  ZoneChange change() const { return {read_in, zone}; }
};

// "5 h ahead of"
std::string describe_lead(Micros lead);

// The same job is at most this far apart in two zones.
inline constexpr Micros kWidestOffset = 15 * kHour;

// A job, known in a way that does not depend on its zone.
struct JobSignature {
  std::uint64_t hash = 0;
  // Of its state, wait and run time, or 0 if it has not ended.
  std::uint64_t ending = 0;
  Micros submit = 0;
  std::uint64_t clock = 0;

  RASMINE_FIELDS(hash, ending, submit, clock)
};

std::uint64_t signature_hash(const jobs::Job& job);
JobSignature signature_of(const jobs::Job& job, std::size_t clock);

// Dumps overlap, and a job that two of them share shows whether they were read in the right zones.
// This groups the clocks that share jobs, and changes their zones until those jobs agree. The
// store's clock, if any, is the last. Throws InputError if it cannot be told which is wrong.
void align_clocks(std::vector<JobSignature> signatures, const io::TimeZone& site,
                  std::span<JobClock> clocks);

// Whether the group's times were all read in one zone, and so can be taken to be in another.
bool can_move(std::span<const JobClock> clocks, std::size_t group);
io::ZoneSource surest_source(std::span<const JobClock> clocks, std::size_t group);
void move_group(std::span<JobClock> clocks, std::size_t group, const io::TimeZone& zone);

}  // namespace rasmine::stages
