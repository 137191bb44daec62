#pragma once

#include <string>
#include <string_view>

#include "io/jobs/job_columns.hpp"
#include "io/jobs/job_file.hpp"
#include "io/jobs/job_values.hpp"
#include "io/jobs/pbs_reruns.hpp"

namespace rasmine::io {

// Turns the rows of one file into jobs, whatever its format, and keeps count of what went wrong.
class JobCollector {
 public:
  JobCollector(std::string file, const JobReadOptions& options, const JobSink& sink)
      : options_(options), sink_(sink), times_(options) {
    summary_.file = std::move(file);
  }

  const JobReadOptions& options() const { return options_; }
  const JobFileSummary& summary() const { return summary_; }
  JobTimeParser& times() { return times_; }
  PbsReruns& reruns() { return reruns_; }

  // From now on, a row whose meaning depends on others throws MustBeReadWhole.
  void read_as_range() { is_range_ = true; }
  bool is_range() const { return is_range_; }

  // Says which columns the rows will have. Throws InputError if a required one is missing.
  void expect(ColumnRoles roles);

  // Gives the cause if the row cannot be read, and leaves it to the caller to reject it.
  std::string add(const JobRow& row, std::uint64_t line);
  // The same for a row that is known to be no step.
  std::string add_whole_job(const JobRow& row, std::uint64_t line);
  // Its steps may tell more of it, so it is held until the next job comes.
  void add(jobs::Job job);
  // The job had a task on this host between these times.
  void add_host(std::string_view id, std::string_view host, std::string_view start,
                std::string_view end);
  // Gives the sink all that is held.
  void finish();
  void count_step() { ++summary_.steps; }
  void reject(std::uint64_t line, std::string_view cause);

  void notice(std::string_view text) { summary_.notice(text); }
  void note_joined_line(std::uint64_t line);
  [[noreturn]] void fail(std::uint64_t line, std::string_view cause) const;
  [[noreturn]] void refuse_format(std::string_view first_line) const;

 private:
  std::string read_times(const JobRow& row, jobs::Job& job);
  std::string read_nodes(const JobRow& row, jobs::Job& job);
  bool is_step(const JobRow& row);
  void add_step(const JobRow& row);
  void release_held();
  std::string add_tasks(jobs::Job job);

  const JobReadOptions& options_;
  const JobSink& sink_;
  JobTimeParser times_;
  PbsReruns reruns_;
  JobFileSummary summary_;
  ColumnRoles roles_;
  bool is_range_ = false;
  // Whose steps may follow.
  std::string last_job_;
  std::optional<jobs::Job> held_;
};

}  // namespace rasmine::io
