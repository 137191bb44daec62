#pragma once

#include <algorithm>
#include <cstddef>

#include "io/text/time_zone.hpp"

namespace rasmine::stages {

// At most about `most` bins of a round length that cover a period. They are aligned with the
// zone's clocks at its end.
class TimeBins {
 public:
  TimeBins() = default;
  TimeBins(Period period, Micros most, const io::TimeZone& zone) {
    const Micros offset = zone.offset_at(period.last);
    const Micros needed = (period.last - period.first) / most + 1;
    step_ = (needed + 7 * kDay - 1) / (7 * kDay) * (7 * kDay);
    for (const Micros step : {4 * kDay, 2 * kDay, kDay, 12 * kHour, 6 * kHour, 3 * kHour, kHour,
                              30 * kMinute, 10 * kMinute, kMinute}) {
      if (step >= needed) step_ = step;
    }
    const Micros unit = std::min(step_, kDay);
    start_ = period.first - ((period.first + offset) % unit + unit) % unit;
    size_ = (period.last - start_) / step_ + 1;
  }

  Micros start() const { return start_; }
  Micros step() const { return step_; }
  std::size_t size() const { return size_; }
  std::size_t index_of(Micros time) const { return (time - start_) / step_; }

  Period operator[](std::size_t index) const {
    const Micros first = start_ + static_cast<Micros>(index) * step_;
    return {first, first + step_ - 1};
  }

 private:
  Micros start_ = 0;
  Micros step_ = 0;
  std::size_t size_ = 0;
};

}  // namespace rasmine::stages
