#pragma once

#include <functional>
#include <optional>
#include <string>

#include "io/logs/file_details.hpp"
#include "io/logs/repeated_hour.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/records/time_stamp.hpp"

namespace rasmine::io {

// Throws InputError unless `format` is one that TimeReader knows by name, or is for strptime.
void check_time_format(const std::string& format);

// Turns the time fields of one file's lines into UTC.
class TimeReader {
 public:
  // Sees each stamp, with its text and the offset of its line, before it is resolved.
  using StampObserver = std::function<void(const TimeStamp&, std::string_view, std::uint64_t)>;

  TimeReader(const Profile& profile, const FileDetails& details, StampObserver observer = {});

  // Returns why there is no time, or null.
  const char* read(std::string_view clock, std::string_view date, std::string_view microseconds,
                   std::uint64_t offset, Micros& time) {
    const bool is_seconds = counts_seconds_ || (format_.empty() && clock.size() == 10);
    const std::int64_t seconds = is_seconds ? parse_digits(clock) : -1;
    time = std::min(seconds, kLastSecond) * kSecond;
    if (seconds < 0 || seconds > kLastSecond) {
      if (const char* fault = read_stamp(clock, date, offset, time)) return fault;
    }
    return add_microseconds(microseconds, time);
  }

  const char* read(const FieldTexts& fields, std::uint64_t offset, Micros& time) {
    return read(fields[kTimeField], fields[kDateField], fields[kMicrosecondsField], offset, time);
  }

  std::optional<TimeStamp> parse(std::string_view text) const;

 private:
  static constexpr std::int64_t kLastSecond = 9'999'999'999;

  static const char* add_microseconds(std::string_view text, Micros& time) {
    if (text.empty()) return nullptr;
    const bool has_point = text.size() >= 8 && text[text.size() - 7] == '.';
    // The last eight bytes, with "00" in place of the two before the digits.
    const std::int64_t micros =
        has_point
            ? parse_eight_digits((load_eight_bytes(&text[text.size() - 8]) & ~0xffffULL) | 0x3030)
            : -1;
    time += micros;
    return micros < 0 ? "the time lacks its microseconds" : nullptr;
  }

  const char* read_stamp(std::string_view clock, std::string_view date, std::uint64_t offset,
                         Micros& time);
  const char* find_midnight(const TimeStamp& stamp, std::uint64_t offset, Micros& midnight);
  const char* find_year(const TimeStamp& stamp, std::uint64_t offset, Micros& midnight);
  bool is_second_pass(Micros local, std::uint64_t offset);

  std::string format_;
  std::string language_;
  // Microseconds in a unit, where times are plain numbers.
  double unit_ = 0;
  bool counts_seconds_;
  TimeZone zone_;
  bool has_own_zone_;
  StampSurvey* stamps_;
  DateOrder date_order_;
  std::vector<YearMark> years_;
  std::vector<std::uint64_t> second_passes_;
  // A stream has no marks to go by, but its lines come in order.
  std::optional<YearFollower> year_follower_;
  std::optional<RepeatedHour> repeated_hour_;
  StampObserver observer_;

  std::string joined_;
  // Neighbouring lines share their stamp.
  std::string last_text_;
  std::optional<TimeStamp> last_stamp_;
};

}  // namespace rasmine::io
