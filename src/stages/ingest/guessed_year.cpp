#include "stages/ingest/guessed_year.hpp"

#include <fmt/core.h>

#include "io/logs/file_details.hpp"

namespace rasmine::stages {

std::optional<std::string> doubt_guessed_year(const StartingPoint& start) {
  constexpr Micros kYear = 365 * kDay + kDay / 4;
  constexpr Micros kNearby = 7 * kDay;
  constexpr Micros kLongSilence = 30 * kDay;
  Period guessed{kNever, kLongAgo};
  std::string path;
  bool has_dated_log = false;
  for (std::size_t i = 0; i < start.manifest.sources.size(); ++i) {
    const io::Source& source = start.manifest.sources[i];
    if (source.format.profile.empty()) continue;
    const Period days = io::file_details_from_json(source.format.details).yearless_days;
    has_dated_log = has_dated_log || days == Period{};
    if (days == Period{} || i < start.base.sources.size()) continue;
    if (days.first < guessed.first) path = source.path;
    guessed = {std::min(guessed.first, days.first), std::max(guessed.last, days.last)};
  }
  if (path.empty() || !has_dated_log) return std::nullopt;
  Micros others_end = kLongAgo;
  for (const Incident& burst : start.manifest.activity) {
    if (burst.first < guessed.first - kDay) others_end = burst.last;
  }
  if (others_end == kLongAgo || others_end > guessed.first - kLongSilence) return std::nullopt;
  const std::int64_t years = (guessed.last - others_end + kYear / 2) / kYear;
  if (years == 0 || std::abs(guessed.last - others_end - years * kYear) > kNearby)
    return std::nullopt;
  return fmt::format(
      "the time stamps of {} have no year. Going by when the file was written it starts in {}, but "
      "the other logs fit {}. Say which it is with --year",
      path, year_of(guessed.first), year_of(guessed.first) - years);
}

}  // namespace rasmine::stages
