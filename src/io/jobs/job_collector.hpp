#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "io/jobs/job_columns.hpp"
#include "io/jobs/job_file.hpp"
#include "io/jobs/job_values.hpp"

namespace rasmine::io {

// Stops the reading of a range whose rows depend on what lies before it.
struct MustBeReadWhole : std::exception {};

// Turns the rows of one file into jobs, whatever its format, and keeps count of what went wrong.
class JobCollector {
 public:
  // In a range, a row whose meaning depends on others throws MustBeReadWhole.
  JobCollector(std::string file, const JobReadOptions& options, const JobSink& sink,
               std::optional<JobFileRange> range)
      : options_(options), sink_(sink), range_(range), times_(options) {
    summary_.file = std::move(file);
  }

  const JobReadOptions& options() const { return options_; }
  const JobFileSummary& summary() const { return summary_; }
  JobTimeParser& times() { return times_; }
  const std::optional<JobFileRange>& range() const { return range_; }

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
  void add_fragment(jobs::Job fragment) { sink_(std::move(fragment)); }
  void release_held();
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
  std::string add_tasks(jobs::Job job);

  const JobReadOptions& options_;
  const JobSink& sink_;
  std::optional<JobFileRange> range_;
  JobTimeParser times_;
  JobFileSummary summary_;
  ColumnRoles roles_;
  // Whose steps may follow.
  std::string last_job_;
  std::optional<jobs::Job> held_;
};

}  // namespace rasmine::io
