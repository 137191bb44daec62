#include "stages/follow/live_zone.hpp"

#include "io/files/file.hpp"
#include "io/logs/first_stamps.hpp"
#include "io/text/shown_zone.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::stages {
namespace {

// This bounds the time that a fit takes, and is enough to see the clocks change.
constexpr std::ptrdiff_t kOffsetDaysKept = 64;

}  // namespace

LiveZone::LiveZone(const io::ReadOptions& reading, const std::vector<std::string>& logs) {
  std::vector<std::string> files;
  for (const std::string& log : logs) {
    try {
      std::ranges::copy(io::expand_inputs({log}), std::back_inserter(files));
    } catch (const InputError&) {
      // A log that does not exist yet will be waited for.
      continue;
    }
  }
  io::LogFormats formats(reading);
  if (files.size() > 1) stamps_ = io::survey_first_stamps(formats, files);
}

io::ReadOptions LiveZone::apply_to(io::ReadOptions reading) const {
  if (reading.site_zone_is_given || !reading.timezone.empty()) return reading;
  const io::ShownZone shown = io::shown_zone(stamps_, reading.site_zone);
  if (shown.doubt.empty()) reading.site_zone = shown.name;
  return reading;
}

bool LiveZone::learn(io::LogFormats& formats, const io::ReadOptions& reading) {
  const io::StampSurvey read = std::exchange(formats.stamps(), {});
  stamps_.merge(read);
  std::vector<io::OffsetDay>& days = stamps_.offsets;
  if (std::ssize(days) > kOffsetDaysKept) days.erase(days.begin(), days.end() - kOffsetDaysKept);
  if (read.offsets.empty()) return false;
  const io::TimeZone zone(reading.site_zone);
  const auto fits = [&](const io::OffsetDay& day) {
    return zone.offset_at(day.last) == day.offset;
  };
  return !std::ranges::all_of(read.offsets, fits) &&
         apply_to(reading).site_zone != reading.site_zone;
}

}  // namespace rasmine::stages
