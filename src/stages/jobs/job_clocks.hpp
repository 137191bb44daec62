#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "stages/jobs/log_clock.hpp"
#include "stages/jobs/read_job_files.hpp"
#include "stages/jobs/shared_jobs.hpp"

namespace rasmine::stages {

// Finds the zone of each job file, and of the stored jobs, from the jobs that they share and from
// the store's log. Its clocks are the files' in order, and then the store's.
class JobClocks {
 public:
  struct Options {
    std::filesystem::path store;
    // Of --timezone.
    std::string given;
    // The jobs that are kept, if any.
    const io::JobStore* kept = nullptr;
    // The store whose zone goes on, if any.
    const io::JobStoreInfo* before = nullptr;
    // New files in another zone are taken even if nothing bears it out.
    bool force = false;
  };

  // Collective.
  JobClocks(Context& context, Options options, const std::vector<std::string>& files);

  const std::vector<JobClock>& clocks() const { return clocks_; }
  // One in which an hour may repeat, if there is any.
  io::TimeZone local_zone() const;

  void add(std::size_t file, const jobs::Job& job);
  void start_again();

  // Collective. After the files were read. Throws InputError if a clock is off, and it cannot be
  // told how. With no files it only looks at the stored jobs.
  void settle(const std::vector<IngestedFile>& files);

  void tell_changes() const;
  void describe(io::JobStoreInfo& info) const;

 private:
  void take_in(const std::vector<IngestedFile>& files);
  void add_stored_marks(std::vector<JobMark>& marks);
  void move_dumps_from_future(std::span<const JobMark> marks);
  void refuse_unproven_zone() const;
  void add_stored_jobs(LogClockCheck& check) const;
  void doubt_stored_jobs();
  std::vector<std::vector<std::size_t>> groups_to_check(bool checks_store) const;
  void share_zones();

  Context& context_;
  Options options_;
  bool has_log_ = false;
  io::TimeZone site_{""};
  // What the jobs' own offsets show.
  std::string shown_;
  std::vector<JobClock> clocks_;
  std::optional<HashSample<JobMark>> marks_;
  LogClockCheck log_check_;
};

}  // namespace rasmine::stages
