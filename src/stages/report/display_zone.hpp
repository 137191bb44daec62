#pragma once

#include <string>

#include "io/text/time_zone.hpp"
#include "stages/report/part.hpp"
#include "stages/report/time_bins.hpp"

namespace rasmine::stages::report {

// The clocks that the page shows times by.
class DisplayZone {
 public:
  // Throws InputError.
  explicit DisplayZone(const std::string& name);

  const Phrase& name() const { return name_; }
  TimeBins bins(Period period, Micros most) const { return {period, most, offset_at(period.last)}; }

  // Where the period before begins. It is as long, or for whole months as many months.
  Micros start_before(Micros since, Micros until) const;

  // "2025-03-01 to 2025-03-31"
  Phrase dates(Period period) const;
  // The same for whole days, and otherwise to the minute.
  Phrase span(Micros since, Micros until) const;

  // Its name and its changes of clocks, so that the page does not depend on a browser's zones.
  Json figures() const;

 private:
  Micros offset_at(Micros time) const;
  Micros local(Micros time) const { return time + offset_at(time); }

  io::TimeZone zone_;
  Phrase name_;
};

}  // namespace rasmine::stages::report
