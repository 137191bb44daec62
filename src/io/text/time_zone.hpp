#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>

#include "kernels/base/time.hpp"

namespace rasmine::io {

// By this machine's clock, and by one that is never set.
Micros present_time();
Micros steady_time();

// The clocks of a site: for times that state no zone, and for showing times to people.
class TimeZone {
 public:
  // Takes an IANA name, "local", an offset such as +02:00, or nothing for UTC. Throws InputError.
  explicit TimeZone(const std::string& name);

  // What the constructor takes.
  const std::string& name() const { return name_; }
  // For a sentence: "America/Chicago", "UTC-06:00" or "UTC".
  std::string label() const;
  const absl::TimeZone& rules() const { return zone_; }
  bool is_utc() const { return zone_ == absl::UTCTimeZone(); }
  Micros offset_at(Micros time) const;

  // As format_time, but by these clocks and with their offset: 2026-09-17T03:12:00.000000-05:00.
  std::string format(Micros time) const;
  // 2026-09-17T03:12:00-05:00
  std::string second(Micros time) const;
  // 2026-09-17T03:12-05:00, or 2026-09-17T08:12Z in UTC.
  std::string minute(Micros time) const;
  // 2026-09-17
  std::string date(Micros time) const;
  // 2026-09
  std::string month(Micros time) const;
  Period month_around(Micros time) const;

  // A time that a change of clocks skips or repeats is read with the offset from before the change,
  // unless it is repeated and would then come before `not_before`.
  Micros to_utc(Micros local, Micros not_before = kLongAgo) {
    const bool is_steady = local >= steady_.first && local <= steady_.last;
    return is_steady ? local - steady_offset_ : look_up(local, not_before);
  }

  // The local times that the clocks next show twice, of those that are not over by `local`.
  std::optional<Period> next_repeat(Micros local) const;

 private:
  Micros look_up(Micros local, Micros not_before);

  std::string name_;
  absl::TimeZone zone_;
  // Local times, around the last one looked up, that share its offset.
  Period steady_{1, 0};
  Micros steady_offset_ = 0;
};

}  // namespace rasmine::io
