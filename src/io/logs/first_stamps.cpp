#include "io/logs/first_stamps.hpp"

#include "io/logs/first_lines.hpp"
#include "io/logs/log_stream.hpp"
#include "io/text/shown_zone.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

constexpr std::size_t kFilesSurveyed = 16;
constexpr std::size_t kBytesSurveyed = 8 << 10;

}  // namespace

StampSurvey survey_first_stamps(LogFormats& formats, std::span<const std::string> paths) {
  const std::size_t count = std::min(paths.size(), kFilesSurveyed);
  for (std::size_t i = 0; i < count; ++i) {
    const std::string& path = paths[i * (paths.size() - 1) / std::max<std::size_t>(count - 1, 1)];
    std::error_code ignored;
    if (path == "-" || !std::filesystem::is_regular_file(path, ignored)) continue;
    try {
      TextInput input(path);
      bool is_all = false;
      const std::string_view head = peek_head(input, kBytesSurveyed, is_all);
      LogStream(path, formats.open(formats.detect_stream(path, head)))
          .feed(head, is_all, {[](std::span<const Record>) {}, [](const RejectedLine&) {}});
    } catch (const InputError&) {
      // The reader of the whole file will say what is wrong with it.
      continue;
    }
  }
  return std::exchange(formats.stamps(), {});
}

ReadOptions with_shown_zone(ReadOptions reading, std::span<const std::string> paths) {
  if (paths.size() < 2 || reading.site_zone_is_given || !reading.timezone.empty()) return reading;
  LogFormats formats(reading);
  reading.site_zone = shown_zone(survey_first_stamps(formats, paths), reading.site_zone).name;
  return reading;
}

}  // namespace rasmine::io
