#pragma once

#include <string>
#include <vector>

#include "io/text/time_zone.hpp"

namespace rasmine::io {

// A list of periods, one a line: a start and an end, each an ISO 8601 date or time, and then any
// remark. An end that is only a date includes that day.
class PeriodList {
 public:
  struct Bound {
    // By the site's clocks if it is local, and otherwise in UTC.
    Micros time = 0;
    bool is_local = false;
  };

  // Throws InputError with the line.
  explicit PeriodList(const std::string& path);

  // Sorted and disjoint, with the times that have no offset read in `zone`.
  std::vector<Period> in(TimeZone zone) const;
  // No time in it has an offset.
  bool is_local() const;

 private:
  std::vector<std::pair<Bound, Bound>> periods_;
};

// A date or a time as in that list, in `zone` unless it has an offset. Throws InputError.
Micros parse_given_time(const std::string& text, const std::string& zone = "UTC");

}  // namespace rasmine::io
