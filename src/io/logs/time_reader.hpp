#pragma once

#include <functional>
#include <optional>
#include <string>

#include "io/logs/file_details.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/records/time_stamp.hpp"

namespace rasmine::io {

// When daylight saving ends, the clocks show one hour twice. This tells the two passes apart by
// the order of the lines.
class RepeatedHour {
 public:
  // Only lines this close to the hour bear on the answer.
  static constexpr Micros kMargin = kHour;

  // `reached` is the UTC time of the line before the first.
  explicit RepeatedHour(const TimeZone& zone, Micros reached = kLongAgo)
      : zone_(zone), latest_(reached) {}

  enum class Pass { kOnly, kFirst, kSecond };
  // Takes the local time of each line in turn.
  Pass pass_of_next(Micros local);

 private:
  bool is_near_a_repeat(Micros local);

  TimeZone zone_;
  // Local times: the last repeat that a line came near, and a period known to be near none.
  Period hour_{kLongAgo, kLongAgo};
  Period plain_{1, 0};
  bool has_passed_ = false;
  // In UTC: the latest line, and the first since the log was last silent.
  Micros latest_;
  Micros busy_since_ = latest_;
};

// Throws InputError unless `format` is one that TimeReader knows by name, or is for strptime.
void check_time_format(const std::string& format);

// Turns the time fields of one file's lines into UTC.
class TimeReader {
 public:
  // Sees each stamp, with its text and the offset of its line, before it is resolved.
  using StampObserver = std::function<void(const TimeStamp&, std::string_view, std::uint64_t)>;

  TimeReader(const Profile& profile, const FileDetails& details, StampObserver observer = {});

  // Returns why there is no time, or null.
  [[gnu::always_inline]] const char* read(std::string_view clock, std::string_view date,
                                          std::string_view microseconds, std::uint64_t offset,
                                          Micros& time) {
    const bool has_ten_digits = clock.size() == 10 && (counts_seconds_ || format_.empty());
    const std::int64_t seconds = has_ten_digits    ? parse_ten_digits(clock.data())
                                 : counts_seconds_ ? parse_digits(clock)
                                                   : -1;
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
    const std::int64_t micros = has_point ? parse_last_six_digits(&text[text.size() - 8]) : -1;
    time += micros;
    return micros < 0 ? "the time lacks its microseconds" : nullptr;
  }

  const char* read_stamp(std::string_view clock, std::string_view date, std::uint64_t offset,
                         Micros& time);
  const char* parse_next(std::string_view text, std::string_view clock);
  std::optional<TimeStamp> parse_unusual(std::string_view text) const;
  // These set `last_midnight_`, or return why there is none.
  const char* find_midnight(const TimeStamp& stamp, std::uint64_t offset);
  const char* find_year(const TimeStamp& stamp, std::uint64_t offset);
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
  // Neighbouring lines share their stamp, or all of it but the clock.
  std::string last_text_;
  StampTemplate last_template_;
  std::optional<TimeStamp> last_stamp_;
  bool last_tells_offset_ = false;
  // It holds for a stamp with no year until the file's next mark.
  std::optional<Micros> last_midnight_;
  std::ptrdiff_t last_mark_ = 0;
};

// Reads when a record's outage ended. Ends are in no order, so they are dated by their own start
// and have no say in the year or the date order of their file.
class EndReader {
 public:
  EndReader(const Profile& profile, const FileDetails& details);

  // Returns why the end is wrong, or null. It leaves `end` alone if that is not known.
  const char* read(const FieldTexts& fields, Micros start, Micros& end);

 private:
  std::optional<TimeStamp> parse(const FieldTexts& fields) const;
  std::optional<Micros> find_midnight(const TimeStamp& stamp, Micros start) const;

  TimeReader spelling_;
  TimeZone zone_;
  DateOrder date_order_;
};

}  // namespace rasmine::io
