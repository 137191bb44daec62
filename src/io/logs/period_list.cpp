#include "io/logs/period_list.hpp"

#include <absl/time/civil_time.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <optional>

#include "io/text/record_source.hpp"
#include "kernels/base/error.hpp"
#include "kernels/records/time_stamp.hpp"
#include "kernels/runs/periods.hpp"

namespace rasmine::io {
namespace {

using Bound = PeriodList::Bound;

Micros time_of(Bound bound, TimeZone& zone) {
  return bound.is_local ? zone.to_utc(bound.time) : bound.time;
}

// `into_day` is added to a date alone.
std::optional<Bound> take_bound(re2::StringPiece& text, Micros into_day = 0) {
  static const RE2 kStamp(
      R"([\s,;|/"]*(?:(?:to|-+|\.\.)\s*)?(\d{4}[-/]\d\d?[-/]\d\d?)"
      R"((?:[T ]\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?(?:Z|UTC|[+-]\d\d:?\d\d)\b)?)?|\d{9,10})\b)");
  std::string written;
  if (!RE2::Consume(&text, kStamp, &written)) return std::nullopt;
  const std::optional<TimeStamp> stamp = parse_time_stamp(written);
  if (!stamp) return std::nullopt;
  if (stamp->date == TimeStamp::Date::kEpoch) return Bound{stamp->time};
  // Any year will do, since 9999-12-31 is how people write an open end.
  const absl::CivilDay day(stamp->year, stamp->month, stamp->day);
  if (day.month() != stamp->month || day.day() != stamp->day) return std::nullopt;
  const Micros local = (day - absl::CivilDay(1970)) * kDay + stamp->time;
  const bool is_day = written.find(':') == written.npos;
  return Bound{local - stamp->utc_offset.value_or(0) + (is_day ? into_day : 0), !stamp->utc_offset};
}

// A comment, an empty row, or a title or header above the first period.
bool holds_no_period(std::string_view line, bool before_first) {
  static const RE2 kNothing(R"([\s,;"]*(#.*)?)", RE2::Latin1);
  static const RE2 kTime(R"(\d[-/:.]\d|\d{9})", RE2::Latin1);
  const re2::StringPiece text(line.data(), line.size());
  return RE2::FullMatch(text, kNothing) || (before_first && !RE2::PartialMatch(text, kTime));
}

}  // namespace

PeriodList::PeriodList(const std::string& path) {
  TextInput input(path);
  LineReader lines(input);
  bool has_text = false;
  while (const auto line = lines.next()) {
    has_text |= !holds_no_period(*line, false);
    if (holds_no_period(*line, periods_.empty())) continue;
    re2::StringPiece rest(line->data(), line->size());
    const std::optional<Bound> start = take_bound(rest);
    const std::optional<Bound> end = take_bound(rest, kDay - 1);
    if (!start || !end)
      lines.fail("expected a start and an end, as in 2025-03-01T08:00 2025-03-01T17:30");
    const Micros slack = start->is_local == end->is_local ? 0 : kDay;
    if (end->time + slack < start->time) lines.fail("the period ends before it starts");
    periods_.emplace_back(*start, *end);
  }
  if (has_text && periods_.empty()) {
    throw InputError(
        fmt::format("{} lists no period such as 2025-03-01T08:00 2025-03-01T17:30", input.name()));
  }
}

std::vector<Period> PeriodList::in(TimeZone zone) const {
  std::vector<Period> periods;
  for (const auto& [start, end] : periods_) {
    const Micros first = time_of(start, zone);
    periods.push_back({first, std::max(first, time_of(end, zone))});
  }
  return join_periods(std::move(periods));
}

bool PeriodList::is_local() const {
  return std::ranges::all_of(
      periods_, [](const auto& period) { return period.first.is_local && period.second.is_local; });
}

Micros parse_given_time(const std::string& text, const std::string& zone) {
  TimeZone clocks(zone);
  re2::StringPiece rest(text);
  const std::optional<Bound> bound = take_bound(rest);
  if (bound && rest.empty()) return time_of(*bound, clocks);
  throw InputError(fmt::format(
      "'{}' is not a time such as 2025-03-04, 2025-03-04T08:30 or 2025-03-04T08:30+01:00", text));
}

}  // namespace rasmine::io
