#include "io/text/time_zone.hpp"

#include <absl/time/clock.h>
#include <fmt/core.h>

#include <chrono>
#include <filesystem>

#include "kernels/base/error.hpp"
#include "kernels/records/time_stamp.hpp"

namespace rasmine::io {
namespace {

// A store must mean the same on a machine with other clocks.
std::string name_of_local_zone() {
  constexpr std::string_view kFolder = "zoneinfo/";
  std::string name = absl::LocalTimeZone().name();
  std::error_code ignored;
  if (name.starts_with('/') && std::filesystem::is_symlink(name, ignored))
    name = std::filesystem::read_symlink(name);
  if (const std::size_t folder = name.find(kFolder); folder != name.npos)
    name.erase(0, folder + kFolder.size());
  return name.starts_with('/') ? "local" : name;
}

}  // namespace

Micros present_time() {
  return absl::ToUnixMicros(absl::Now());
}

Micros steady_time() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::microseconds(1);
}

TimeZone::TimeZone(const std::string& name) : name_(name.empty() ? "UTC" : name) {
  const bool has_sign = name.starts_with('+') || name.starts_with('-');
  const auto stamp = has_sign ? parse_time_stamp("2000-01-01T00:00" + name) : std::nullopt;
  if (stamp && stamp->utc_offset) {
    zone_ = absl::FixedTimeZone(static_cast<int>(*stamp->utc_offset / kSecond));
  } else if (name == "local") {
    name_ = name_of_local_zone();
    zone_ = name_ == name ? absl::LocalTimeZone() : TimeZone(name_).zone_;
  } else if (!name.empty() && name != "utc" && name != "Etc/UTC" && name != "Z" &&
             (name.starts_with('/') || !absl::LoadTimeZone(name, &zone_))) {
    throw InputError(fmt::format(
        "'{}' is not a time zone here; give a name such as Europe/Berlin, or +02:00, or local",
        name));
  }
  if (is_utc()) steady_ = {kLongAgo, kNever};
}

std::string TimeZone::label() const {
  if (is_utc()) return "UTC";
  if (name_ == "local") return "the site's local time";
  return name_.starts_with('+') || name_.starts_with('-') ? "UTC" + name_ : name_;
}

Micros TimeZone::offset_at(Micros time) const {
  return zone_.At(absl::FromUnixMicros(time)).offset * kSecond;
}

std::string TimeZone::format(Micros time) const {
  if (is_utc()) return format_time(time);
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%E6S%Ez", absl::FromUnixMicros(time), zone_);
}

std::string TimeZone::second(Micros time) const {
  std::string text = format(time);
  return text.erase(text.find('.'), 7);
}

std::string TimeZone::minute(Micros time) const {
  return format(time).erase(16, 10);
}

std::string TimeZone::date(Micros time) const {
  return format(time).substr(0, 10);
}

std::string TimeZone::month(Micros time) const {
  return format(time).substr(0, 7);
}

Period TimeZone::month_around(Micros time) const {
  const absl::CivilMonth month = absl::ToCivilMonth(absl::FromUnixMicros(time), zone_);
  return {absl::ToUnixMicros(absl::FromCivil(month, zone_)),
          absl::ToUnixMicros(absl::FromCivil(month + 1, zone_)) - 1};
}

std::optional<Period> TimeZone::next_repeat(Micros local) const {
  const auto micros = [](absl::CivilSecond civil) {
    return (civil - absl::CivilSecond(1970)) * kSecond;
  };
  absl::TimeZone::CivilTransition change;
  for (absl::Time time = absl::FromUnixMicros(local - kDay); zone_.NextTransition(time, &change);
       time = zone_.At(change.to).trans) {
    const Period repeat{micros(change.to), micros(change.from) - 1};
    if (repeat.first <= repeat.last && repeat.last >= local) return repeat;
    if (zone_.At(change.to).trans <= time) break;
  }
  return std::nullopt;
}

Micros TimeZone::look_up(Micros local, Micros not_before) {
  const Micros fraction = (local % kSecond + kSecond) % kSecond;
  const absl::CivilSecond civil = absl::CivilSecond(1970) + (local - fraction) / kSecond;
  const absl::TimeZone::TimeInfo readings = zone_.At(civil);
  const Micros first = absl::ToUnixMicros(readings.pre) + fraction;
  const absl::Duration two_hours = zone_.At(civil + 3600).post - zone_.At(civil - 3600).pre;
  if (readings.kind == readings.UNIQUE && two_hours == absl::Hours(2)) {
    steady_ = {local - fraction - kHour, local - fraction + kHour};
    steady_offset_ = local - first;
  }
  const bool is_second = readings.kind == readings.REPEATED && first < not_before;
  return is_second ? absl::ToUnixMicros(readings.post) + fraction : first;
}

}  // namespace rasmine::io
