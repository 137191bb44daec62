#include "stages/report/display_zone.hpp"

#include <re2/re2.h>

#include <nlohmann/json.hpp>

#include "stages/report/wording.hpp"

namespace rasmine::stages::report {

DisplayZone::DisplayZone(const std::string& name) : zone_(name), name_("the site's local time") {
  // The zone database's names are public, but a path to a zone's file is not.
  if (RE2::FullMatch(name, R"([A-Z][\w+/-]*)")) name_ = Phrase::own(name);
  if (name.starts_with('+') || name.starts_with('-')) name_ = "UTC" + Phrase::own(name);
  if (zone_.is_utc()) name_ = "UTC";
}

Micros DisplayZone::offset_at(Micros time) const {
  return zone_.rules().At(absl::FromUnixMicros(time)).offset * kSecond;
}

Micros DisplayZone::start_before(Micros since, Micros until) const {
  const absl::TimeZone& rules = zone_.rules();
  const auto month_of = [&](Micros time) {
    return absl::ToCivilMonth(absl::FromUnixMicros(time), rules);
  };
  const auto start_of = [&](absl::CivilMonth month) {
    return absl::ToUnixMicros(absl::FromCivil(month, rules));
  };
  const absl::CivilMonth first = month_of(since), end = month_of(until);
  const bool are_months = start_of(first) == since && start_of(end) == until;
  return are_months ? start_of(first - (end - first)) : since - (until - since);
}

Phrase DisplayZone::dates(Period period) const {
  return Phrase::own(dates_of({local(period.first), local(period.last)}));
}

Phrase DisplayZone::span(Micros since, Micros until) const {
  if (since < until && local(since) % kDay == 0 && local(until) % kDay == 0) {
    return dates({since, until - 1});
  }
  const auto minute = [&](Micros time) {
    return absl::FormatTime("%Y-%m-%d %H:%M", absl::FromUnixMicros(time), zone_.rules());
  };
  return Phrase::own(minute(since) + " to " + minute(until));
}

Json DisplayZone::figures() const {
  constexpr absl::CivilYear kLastYear(2100);
  const absl::TimeZone& rules = zone_.rules();
  Json offsets = Json::array();
  absl::TimeZone::CivilTransition change;
  for (absl::Time time = absl::UnixEpoch();;) {
    offsets.push_back({absl::ToUnixSeconds(time), rules.At(time).offset});
    if (!rules.NextTransition(time, &change) || change.to >= kLastYear) break;
    const absl::Time next = rules.At(change.to).trans;
    if (next <= std::exchange(time, next)) break;
  }
  return {{"name", name_}, {"offsets", offsets}};
}

}  // namespace rasmine::stages::report
