#include "io/jobs/pbs_reruns.hpp"

#include <utility>

#include "kernels/base/text.hpp"
#include "kernels/jobs/fragments.hpp"

namespace rasmine::io {
namespace {

std::optional<Micros> pbs_local_time(std::string_view text) {
  const std::optional<TimeStamp> stamp = parse_time_stamp(text);
  const std::optional<Micros> day = stamp ? stamp->midnight(DateOrder::kMonthFirst) : std::nullopt;
  return day ? std::optional(*day + stamp->time) : std::nullopt;
}

}  // namespace

void PbsReruns::note_offset(std::string_view stamp, std::int64_t seconds) {
  constexpr Micros kQuarter = 15 * kMinute;
  constexpr Micros kGreatestOffset = 14 * kHour;
  const std::optional<Micros> local = pbs_local_time(stamp);
  if (!local || std::abs(*local / kSecond - seconds) > kDay / kSecond) return;
  // Zones differ by quarters of an hour. A record that was written late shows nothing.
  const Micros above_least = *local - seconds * kSecond + kGreatestOffset + kMinute;
  const Micros offset = above_least / kQuarter * kQuarter - kGreatestOffset;
  if (above_least < 0 || above_least % kQuarter > 2 * kMinute || offset > kGreatestOffset) return;
  // A late record makes the offset seem greater.
  Micros& known = offsets_.try_emplace(*local / kHour * kHour + kHour / 2, offset).first->second;
  known = std::min(known, offset);
}

void PbsReruns::add(std::string_view id, std::string_view stamp) {
  if (const std::optional<Micros> local = pbs_local_time(stamp)) {
    reruns_.emplace_back(to_utf8(id), *local);
  }
}

void PbsReruns::flush(JobTimeParser* zone, const JobSink& sink) {
  for (auto& [id, local] : std::exchange(reruns_, {})) {
    std::optional<Micros> end;
    if (!offsets_.empty()) {
      auto nearest = offsets_.lower_bound(local);
      if (nearest == offsets_.end() ||
          (nearest != offsets_.begin() &&
           local - std::prev(nearest)->first < nearest->first - local)) {
        --nearest;
      }
      end = local - nearest->second;
    } else if (zone != nullptr) {
      end = zone->to_utc(local);
    }
    if (!end) continue;
    // The next run may start within the same second.
    jobs::Job fragment = jobs::fragment_of(std::move(id), *end - 1);
    fragment.end = *end;
    sink(std::move(fragment));
  }
}

}  // namespace rasmine::io
