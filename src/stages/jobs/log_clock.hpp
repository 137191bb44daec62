#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "stages/context.hpp"
#include "stages/jobs/hash_sample.hpp"
#include "stages/jobs/job_clock.hpp"

namespace rasmine::stages {

// Jobs that fail end when their nodes do, so the store's log shows if their clock is off.
class LogClockCheck {
 public:
  void add(std::size_t clock, const jobs::Job& job);

  // Collective. Changes, on the root, the zone of each of these groups whose clock is clearly off.
  // Where no zone will do it returns why, and what to do.
  std::string correct(Context& context, const std::filesystem::path& store,
                      const io::TimeZone& site, std::span<JobClock> clocks,
                      std::span<const std::vector<std::size_t>> groups, bool store_has_jobs);

  // After correct(), on the root: some job ends with its node at the time that it was read as.
  bool has_match() const { return has_match_; }

  struct FailedJob {
    std::uint64_t hash = 0;
    std::uint64_t clock = 0;
    std::string node_list;
    std::string state;
    Micros start = 0;
    Micros end = 0;

    RASMINE_FIELDS(hash, clock, node_list, state, start, end)
  };

 private:
  HashSample<FailedJob> node_fails_{4096};
  HashSample<FailedJob> others_{16'384};
  bool has_match_ = false;
};

}  // namespace rasmine::stages
