#include "io/text/shown_zone.hpp"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <map>

namespace rasmine::io {
namespace {

// Hosts and exports that use UTC are common at any site. They are passed over if at least one stamp
// in this many has another offset, and the others are if fewer than one in kStrayShare has.
constexpr std::uint64_t kSiteShare = 10;
constexpr std::uint64_t kStrayShare = 100;

bool fits(const TimeZone& zone, const OffsetDay& day) {
  return zone.offset_at(day.first) == day.offset && zone.offset_at(day.last) == day.offset;
}

std::uint64_t stamps_that_fit(const TimeZone& zone, std::span<const OffsetDay> days) {
  std::uint64_t stamps = 0;
  for (const OffsetDay& day : days) stamps += fits(zone, day) ? day.stamps : 0;
  return stamps;
}

TimeZone best_fit(std::span<const TimeZone> zones, std::span<const OffsetDay> days) {
  return std::ranges::max(zones, {},
                          [&](const TimeZone& zone) { return stamps_that_fit(zone, days); });
}

// The days among the stamps without a zone on which most offsets are not the zone's.
std::ptrdiff_t days_against(const TimeZone& zone, std::span<const OffsetDay> days, Period local) {
  std::map<std::int64_t, std::int64_t> votes;
  for (const OffsetDay& day : days) {
    if (!local.contains(day.first)) continue;
    votes[floor_divide(day.first, kDay)] +=
        static_cast<std::int64_t>(day.stamps) * (fits(zone, day) ? 1 : -1);
  }
  return std::ranges::count_if(votes, [](const auto& day) { return day.second < 0; });
}

}  // namespace

std::span<const TimeZone> usual_zones() {
  static const std::vector<TimeZone> zones = [] {
    std::vector<TimeZone> loaded;
    for (const char* name : {"America/Chicago",
                             "America/New_York",
                             "America/Los_Angeles",
                             "America/Denver",
                             "Europe/Berlin",
                             "Europe/London",
                             "Europe/Helsinki",
                             "+08:00",
                             "+09:00",
                             "+05:30",
                             "+03:00",
                             "-03:00",
                             "Australia/Sydney",
                             "Pacific/Auckland",
                             "Australia/Adelaide",
                             "America/Halifax",
                             "America/St_Johns",
                             "America/Anchorage",
                             "America/Santiago",
                             "-06:00",
                             "America/Mexico_City",
                             "America/Sao_Paulo",
                             "Asia/Jerusalem",
                             "Africa/Cairo"}) {
      loaded.emplace_back(name);
    }
    return loaded;
  }();
  return zones;
}

std::string offset_name(Micros offset) {
  const Micros minutes = std::abs(offset) / kMinute;
  return fmt::format("{}{:02}:{:02}", offset < 0 ? '-' : '+', minutes / 60, minutes % 60);
}

bool zones_agree(const TimeZone& one, const TimeZone& other, Period period) {
  if (period.first > period.last || one.rules() == other.rules()) return true;
  // No zone leaves an offset for less than a week.
  for (Micros time = period.first; time < period.last; time += kDay) {
    if (one.offset_at(time) != other.offset_at(time)) return false;
  }
  return one.offset_at(period.last) == other.offset_at(period.last);
}

ShownZone shown_zone(const StampSurvey& survey, const std::string& known) {
  std::map<Micros, std::uint64_t> by_offset;
  std::vector<OffsetDay> not_utc;
  std::uint64_t all = 0;
  std::uint64_t others = 0;
  for (const OffsetDay& day : survey.offsets) {
    by_offset[day.offset] += day.stamps;
    all += day.stamps;
    others += day.offset == 0 ? 0 : day.stamps;
    if (day.offset != 0) not_utc.push_back(day);
  }
  if (others == 0) return {known};
  std::vector<TimeZone> zones{TimeZone(known)};
  std::ranges::copy(usual_zones(), std::back_inserter(zones));
  std::vector<std::string> names;
  for (const auto& [offset, stamps] : by_offset) {
    names.push_back(offset_name(offset));
    zones.emplace_back(offset == 0 ? "" : names.back());
  }
  TimeZone best = best_fit(zones, survey.offsets);
  bool is_clear = true;
  if (stamps_that_fit(best, not_utc) == 0) {
    if (others * kStrayShare < all) return {best.is_utc() ? "" : best.name()};
    is_clear = others * kSiteShare >= all;
    if (is_clear) best = best_fit(zones, not_utc);
  }
  is_clear = is_clear && 4 * stamps_that_fit(best, not_utc) >= 3 * others &&
             days_against(best, not_utc, survey.local()) < 2;
  return {best.is_utc() ? "" : best.name(), is_clear ? "" : absl::StrJoin(names, ", ")};
}

}  // namespace rasmine::io
