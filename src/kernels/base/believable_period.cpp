#include "kernels/base/believable_period.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <optional>
#include <span>

namespace rasmine {
namespace {

// Silences that are believed of any log. A trace begins with the jobs that waited longest.
constexpr Micros kSilenceAtEnd = 7 * kDay;
constexpr Micros kSilenceAtStart = 28 * kDay;

// Bursts that are believed or doubted together.
struct Stretch {
  Micros first = 0;
  Micros last = 0;
  std::uint64_t count = 0;
  // About how many days have a record.
  std::int64_t days = 0;
  // The longest two.
  std::array<Micros, 2> silences{};

  Micros span() const { return last - first; }
  Micros distance_to(const Stretch& other) const {
    return std::max(other.first - last, first - other.last);
  }

  void take_in(const Stretch& other) {
    for (Micros silence : {distance_to(other), other.silences[0], other.silences[1]}) {
      if (silence > silences[0]) std::swap(silence, silences[0]);
      silences[1] = std::max(silences[1], silence);
    }
    first = std::min(first, other.first);
    last = std::max(last, other.last);
    count += other.count;
    days += other.days;
  }
};

// A reset clock starts at midnight on 1 January, in some zone, and is soon set right.
bool looks_reset(const Stretch& stretch) {
  using namespace std::chrono;
  constexpr Micros kWidestZone = 14 * kHour;
  const sys_days day(days(floor_divide(stretch.first + kWidestZone, kDay)));
  const Micros new_year = sys_days(year_month_day(day).year() / 1 / 1).time_since_epoch().count();
  return stretch.span() <= kHour && stretch.first <= new_year * kDay + kWidestZone;
}

std::vector<Burst> joined_within_a_day(std::vector<Burst> bursts) {
  std::ranges::sort(bursts, {}, &Burst::first);
  std::vector<Burst> joined;
  for (const Burst& burst : bursts) {
    if (joined.empty() || burst.first - joined.back().last > kDay) {
      joined.push_back({burst.first, burst.last, 0});
    }
    joined.back().last = std::max(joined.back().last, burst.last);
    joined.back().count += burst.count;
  }
  return joined;
}

std::vector<Stretch> stretches_of(std::span<const Burst> bursts) {
  std::vector<Stretch> stretches;
  for (const Burst& burst : bursts) {
    const Stretch next{burst.first, burst.last, burst.count, (burst.last - burst.first) / kDay + 1};
    if (stretches.empty() || stretches.back().distance_to(next) > kSilenceAtEnd ||
        looks_reset(stretches.back()) || looks_reset(next)) {
      stretches.push_back(next);
    } else {
      stretches.back().take_in(next);
    }
  }
  return stretches;
}

// A trace that counts its times from 0 lies in 1970, and still outweighs an outlier.
double weight_of(const Stretch& stretch) {
  return static_cast<double>(stretch.count) * static_cast<double>(stretch.days) /
         (is_outlandish(stretch.first) ? 1000 : 1);
}

// A few lines, or one storm, say nothing about how long the log may be silent.
bool sets_a_pace(const Stretch& log) {
  return log.count >= 1000 || (log.count >= 100 && log.span() >= kDay / 2);
}

bool is_near(const Stretch& other, const Stretch& log) {
  const Micros always = other.first < log.first ? kSilenceAtStart : kSilenceAtEnd;
  // A trace that counts from 0 does begin at New Year.
  const bool is_reset = looks_reset(other) && !is_outlandish(log.first);
  // The longest silence may be a hole, but the second longest is a habit.
  return log.distance_to(other) <= std::max(4 * log.silences[1], is_reset ? 0 : always);
}

// No more than a host or two would write before their clocks are set.
bool is_slight(const Stretch& other, const Stretch& log) {
  const bool lasts = other.days >= 4 && other.days * 20 * kDay >= log.distance_to(other);
  const bool is_as_busy = other.span() >= kDay / 2 && other.count >= 100 &&
                          4 * other.count / other.days >= log.count / log.days;
  const bool is_brief =
      other.span() <= log.span() / 50 && (other.count <= log.count || looks_reset(other));
  return !lasts && !is_as_busy && (is_brief || other.count <= log.count / 20);
}

// The stretches from `begin` up to `end` are believed, and `log` is their sum.
class Belief {
 public:
  explicit Belief(std::vector<Stretch> stretches) : stretches_(std::move(stretches)) {
    begin_ = std::ranges::max_element(stretches_, {}, weight_of) - stretches_.begin();
    end_ = begin_ + 1;
    log_ = stretches_[begin_];
    if (!is_outlandish(log_.first)) drop_outlandish();
    while (const std::optional<std::size_t> next = nearest_believable()) {
      while (*next < begin_) log_.take_in(stretches_[--begin_]);
      while (*next >= end_) log_.take_in(stretches_[end_++]);
    }
  }

  Period period() const { return {log_.first, log_.last}; }

 private:
  void drop_outlandish() {
    while (is_outlandish(stretches_.back().first)) stretches_.pop_back();
    const auto sane = std::ranges::find_if_not(stretches_, is_outlandish, &Stretch::first);
    begin_ -= sane - stretches_.begin();
    end_ = begin_ + 1;
    stretches_.erase(stretches_.begin(), sane);
  }

  std::optional<std::size_t> nearest_believable() const {
    const auto outside = static_cast<std::int64_t>(stretches_.size() - (end_ - begin_));
    // Wrong clocks are the exception.
    const bool may_doubt = sets_a_pace(log_) && outside <= 8 + log_.days;
    const auto is_believable = [&](const Stretch& other) {
      return !may_doubt || is_near(other, log_) || !is_slight(other, log_);
    };
    std::optional<std::size_t> nearest;
    for (std::size_t i = begin_; i-- > 0 && !nearest;) {
      if (is_believable(stretches_[i])) nearest = i;
    }
    for (std::size_t i = end_; i < stretches_.size(); ++i) {
      if (nearest && log_.distance_to(stretches_[*nearest]) <= log_.distance_to(stretches_[i]))
        break;
      if (is_believable(stretches_[i])) return i;
    }
    return nearest;
  }

  std::vector<Stretch> stretches_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  Stretch log_;
};

}  // namespace

BelievablePeriod believable_period(std::vector<Burst> bursts) {
  if (bursts.empty()) return {};
  bursts = joined_within_a_day(std::move(bursts));
  BelievablePeriod found{Belief(stretches_of(bursts)).period()};
  for (const Burst& burst : bursts) {
    if (found.holds(burst.first)) continue;
    found.outliers += burst.count;
    found.first_outlier = std::min(found.first_outlier, burst.first);
  }
  return found;
}

}  // namespace rasmine
