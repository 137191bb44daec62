#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/jobs/job_file.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/records/blanks.hpp"
#include "kernels/records/time_stamp.hpp"

// The values of job files. Each parser gives nothing for text that it cannot read, and kUnknown
// or kNever for "Unknown", "None" and the like.
namespace rasmine::io {

bool equals_lower(std::string_view text, std::string_view lower);

// "", "Unknown", "N/A" and the like.
bool means_unknown(std::string_view text);

// Parted by spaces and tabs, but not by line breaks.
std::vector<std::string_view> words_of(std::string_view text);

// All of the text as a number.
std::optional<double> parse_decimal(std::string_view text);

// "4", "1K", "1.50K", "1,024", or a range such as "2-4", which gives its lower end.
std::optional<std::int64_t> parse_job_count(std::string_view text);
// The same where an odd value is no fault.
std::int64_t count_or_unknown(std::string_view text);

// Seconds from Slurm's "MM:SS", "HH:MM:SS" and "D-HH[:MM[:SS]]", pandas' "0 days 02:00:00" and
// "P0DT2H0M0S", or a number of `unit`s.
std::optional<std::int64_t> parse_job_seconds(std::string_view text, std::int64_t unit);

// Minutes, rounded up. "UNLIMITED" and "Partition_Limit" are kUnknown.
std::optional<std::int64_t> parse_time_limit(std::string_view text, std::int64_t unit = 60);

// Seconds as a text that parse_time_limit reads. Empty for none, and for 0.
std::string as_time_limit(std::optional<std::int64_t> seconds);

class JobTimeParser {
 public:
  // Throws InputError for an unknown zone or date order.
  explicit JobTimeParser(const JobReadOptions& options);

  static bool could_be_time(std::string_view text);

  // In the hour that repeats when clocks go back, the first reading that is not before
  // `not_before`. Throws InputError for a date whose day and month cannot be told apart.
  std::optional<Micros> parse(std::string_view text, Micros not_before = 0);

  Micros to_utc(Micros local) { return zone_.to_utc(local); }

  // Of the times that it has read.
  const StampSurvey& stamps() const { return stamps_; }

  DateOrder date_order() const { return date_order_; }
  void set_date_order(DateOrder order) { date_order_ = order; }

 private:
  TimeZone zone_;
  DateOrder date_order_;
  StampSurvey stamps_;
};

// Whether an id such as "12.batch" or "12_3.0" names a step of a job, or "12[].server" sums up an
// array whose tasks have records of their own.
bool is_step_id(std::string_view id);

// Such as "12.3", which is a step to Slurm and a task of an array to Grid Engine, or "12.0", which
// is job 12 to pandas.
bool could_be_task_id(std::string_view id);

struct TaskRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::int64_t step = 1;
};

// The waiting tasks of an array. A task's id is its number between `before` and `after`.
struct TaskList {
  std::string_view before;
  std::string_view after;
  std::vector<TaskRange> ranges{};
  // The ranges are then those that were written whole.
  bool is_cut = false;
  bool is_malformed = false;
};

// Of Slurm's "15_[1-5,9%2]" and "15_[0x3C]", PBS's and LSF's "15[1-5]" and Grid Engine's
// "15.1-5:1". Nothing for the id of one job.
std::optional<TaskList> waiting_tasks(std::string_view id);

}  // namespace rasmine::io
