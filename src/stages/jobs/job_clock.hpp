#pragma once

#include <string>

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

}  // namespace rasmine::stages
