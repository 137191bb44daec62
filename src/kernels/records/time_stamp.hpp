#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/base/time.hpp"

namespace rasmine {

// Spreadsheets count days from 30 December 1899.
inline constexpr double kSpreadsheetDaysBefore1970 = 25'569;

enum class DateOrder { kUnknown, kDayFirst, kMonthFirst };

// From "dmy" or "mdy"; kUnknown for any other text.
DateOrder parse_date_order(std::string_view text);

// A time as it is written, before a missing year or zone is supplied.
struct TimeStamp {
  enum class Date : std::uint8_t {
    kComplete,
    kNoYear,
    // Such as 03/04/2025. `month` holds the first number and `day` the second.
    kEitherOrder,
    // Counted from the epoch: `time` is the whole answer.
    kEpoch,
  };

  Date date = Date::kComplete;
  int year = 0;
  int month = 0;
  int day = 0;
  // Since midnight.
  Micros time = 0;
  std::optional<Micros> utc_offset{};

  // Such as 03/04/2025, which gives two dates.
  bool is_ambiguous() const {
    return date == Date::kEitherOrder && month != day && month <= 12 && day <= 12;
  }
  // Known for a date such as 25/03/2025, which can be read one way only.
  DateOrder evident_order() const;
  // The start of its day in UTC, if there is such a day. An unknown order yields to an evident one.
  std::optional<Micros> midnight(DateOrder order) const;
};

// The stamp, with no zone, of a clock that shows `time`.
TimeStamp local_stamp(Micros time);
// The same for a spreadsheet's count of days, such as 45720.4167, rounded to `precision`.
TimeStamp spreadsheet_stamp(long double days, Micros precision);

// Reads the usual spellings: ISO 8601 and its relatives, month names, day and month in either
// order, AM and PM, and seconds, milli-, micro- or nanoseconds since the epoch. Whether the day
// exists is left to midnight_of.
std::optional<TimeStamp> parse_time_stamp(std::string_view text);

// Neighbouring stamps of a log mostly differ only in the digits of their clock. This reads those
// without parsing the rest again.
class StampTemplate {
 public:
  // As parse_time_stamp. The text becomes the template if its clock is HH:MM:SS, with or without a
  // fraction, and otherwise there is none.
  std::optional<TimeStamp> parse(std::string_view text);
  // -1 unless the text fits the template and its clock shows a time.
  Micros time_of_day(std::string_view text) const;

 private:
  // The text with 0 for each digit of the clock.
  std::string zeroed_;
  // For each byte, what carries a difference from `zeroed_` into the top bit if it is too large.
  std::string carries_;
  std::size_t clock_at_ = 0;
  std::size_t fraction_digits_ = 0;
};

// The start of that day in UTC, if there is such a day between 1900 and 2200.
std::optional<Micros> midnight_of(int year, int month, int day);

// The value of eight digits, loaded so that the first is the lowest byte, or -1.
[[gnu::always_inline]] inline std::int64_t parse_eight_digits(std::uint64_t bytes) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  std::uint64_t value = bytes - '0' * kEachByte;
  if (((value | (bytes + (0x7f - '9') * kEachByte)) & 0x80 * kEachByte) != 0) return -1;
  value = (value * 10 + (value >> 8)) & 0x00ff00ff00ff00ff;
  value = (value * 100 + (value >> 16)) & 0x0000ffff0000ffff;
  return static_cast<std::int64_t>((value * 10000 + (value >> 32)) & 0xffffffff);
}

inline std::uint64_t load_eight_bytes(const char* text) {
  std::uint64_t bytes = 0;
  std::memcpy(&bytes, text, sizeof bytes);
  return std::endian::native == std::endian::little ? bytes : __builtin_bswap64(bytes);
}

// The value of the last six of eight bytes, or -1.
inline std::int64_t parse_last_six_digits(const char* text) {
  return parse_eight_digits((load_eight_bytes(text) & ~0xffffULL) | 0x3030);
}

// The value of ten digits, such as the seconds since the epoch, or -1.
[[gnu::always_inline]] inline std::int64_t parse_ten_digits(const char* text) {
  const std::int64_t front = parse_eight_digits(load_eight_bytes(text));
  const unsigned tens = static_cast<unsigned char>(text[8]) - unsigned{'0'};
  const unsigned units = static_cast<unsigned char>(text[9]) - unsigned{'0'};
  return front < 0 || tens > 9 || units > 9 ? -1 : front * 100 + tens * 10 + units;
}

// The value of one to eighteen digits, or -1.
inline std::int64_t parse_digits(std::string_view text) {
  if (text.empty() || text.size() > 18) return -1;
  std::int64_t value = 0;
  if (text.size() >= 8) {
    value = parse_eight_digits(load_eight_bytes(text.data()));
    if (value < 0) return -1;
    text.remove_prefix(8);
  }
  for (const char c : text) {
    const unsigned digit = static_cast<unsigned char>(c) - unsigned{'0'};
    if (digit > 9) return -1;
    value = value * 10 + digit;
  }
  return value;
}

}  // namespace rasmine
