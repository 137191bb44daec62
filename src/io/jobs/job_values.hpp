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

// Takes the text before the first of `separators`, and that separator.
std::string_view take_until(std::string_view& text, std::string_view separators);

bool equals_lower(std::string_view text, std::string_view lower);

// "", "Unknown", "N/A" and the like.
bool means_unknown(std::string_view text);

// Parted by spaces and tabs, but not by line breaks.
std::vector<std::string_view> words_of(std::string_view text);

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

}  // namespace rasmine::io
