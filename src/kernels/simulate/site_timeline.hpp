#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <string_view>
#include <utility>

#include "kernels/base/time.hpp"

namespace rasmine::simulate {

// Takes one line, with its newline.
using SiteLineSink = std::function<void(std::string_view)>;

// The clock of a simulated site, the actions that are due, and the controller's log.
class SiteTimeline {
 public:
  SiteTimeline(Period logged, SiteLineSink write)
      : now_(logged.first), log_end_(logged.last), write_(std::move(write)) {}

  Micros now() const { return now_; }

  // Actions of one time run in the order in which they were given.
  void at(Micros time, std::function<void()> action) { due_.emplace(time, std::move(action)); }
  void after(Micros delay, std::function<void()> action) { at(now_ + delay, std::move(action)); }

  // False if no action is left.
  bool step() {
    if (due_.empty()) return false;
    const auto next = due_.extract(due_.begin());
    now_ = next.key();
    next.mapped()();
    return true;
  }

  void run_until(Micros time) {
    while (!due_.empty() && due_.begin()->first <= time) step();
    now_ = std::max(now_, time);
  }

  template <class... Values>
  void log(fmt::format_string<Values...> format, Values&&... values) {
    if (now_ > log_end_) return;
    write_(fmt::format("[{:.23}] {}\n", format_time(now_),
                       fmt::format(format, std::forward<Values>(values)...)));
  }

 private:
  Micros now_;
  Micros log_end_;
  SiteLineSink write_;
  std::multimap<Micros, std::function<void()>> due_;
};

}  // namespace rasmine::simulate
