#include "kernels/ranking/calendar.hpp"

#include <algorithm>

namespace rasmine::ranking {
namespace {

constexpr Micros kWeek = 7 * kDay;
constexpr Micros kFirstMonday = 4 * kDay;

}  // namespace

Calendar::Calendar(Period span, Micros now, Micros horizon)
    : start_(span.first), horizon_(horizon) {
  const Micros stride = horizon < kWeek ? kDay : kWeek;
  Micros time = kFirstMonday + (floor_divide(span.first - kFirstMonday, stride) + 1) * stride;
  for (; time < now; time += stride) {
    const bool is_late_enough = 10 * (time - span.first) >= 3 * (span.last - span.first);
    if ((time - kFirstMonday) % kWeek == 0 && is_late_enough && horizon <= span.last - time) {
      cutoffs_.push_back(steps());
    }
    times_.push_back(time);
  }
  cutoffs_.push_back(steps());
  times_.push_back(now);
  for (std::uint32_t step = 0; step < steps(); ++step) {
    fadings_.push_back(faded_over(step == 0 ? 0 : times_[step] - times_[step - 1]));
  }
}

std::uint32_t Calendar::step_after(Micros time) const {
  return static_cast<std::uint32_t>(std::ranges::upper_bound(times_, time) - times_.begin());
}

}  // namespace rasmine::ranking
