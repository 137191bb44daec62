#include "kernels/records/time_stamp.hpp"

#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

namespace rasmine {
namespace {

constexpr std::array<std::string_view, 12> kMonths{"january",   "february", "march",    "april",
                                                   "may",       "june",     "july",     "august",
                                                   "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> kWeekdays{"monday", "tuesday",  "wednesday", "thursday",
                                                    "friday", "saturday", "sunday"};

struct ZoneName {
  std::string_view name;
  int hours;
};
// Only abbreviations with one meaning: CST, BST and IST have several.
constexpr std::array<ZoneName, 15> kZoneNames{{{"z", 0},
                                               {"utc", 0},
                                               {"gmt", 0},
                                               {"cet", 1},
                                               {"cest", 2},
                                               {"eet", 2},
                                               {"eest", 3},
                                               {"jst", 9},
                                               {"kst", 9},
                                               {"est", -5},
                                               {"edt", -4},
                                               {"mst", -7},
                                               {"mdt", -6},
                                               {"pst", -8},
                                               {"pdt", -7}}};

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}
bool is_letter(char c) {
  return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

bool abbreviates(std::string_view word, std::string_view lower) {
  return word.size() <= lower.size() && std::equal(word.begin(), word.end(), lower.begin(),
                                                   [](char a, char b) { return (a | 0x20) == b; });
}

bool spells(std::string_view word, std::string_view lower) {
  return word.size() == lower.size() && abbreviates(word, lower);
}

// From 1; 0 if the word is none of the names.
template <std::size_t N>
int number_of_name(std::string_view word, const std::array<std::string_view, N>& names) {
  if (word.size() < 3) return 0;
  for (std::size_t i = 0; i < N; ++i) {
    if (abbreviates(word, names[i])) return static_cast<int>(i) + 1;
  }
  return 0;
}

int small_number(std::string_view digits) {
  return digits.size() <= 4 ? static_cast<int>(parse_digits(digits)) : -1;
}

int full_year(std::string_view digits) {
  const int year = small_number(digits);
  if (digits.size() == 2) return year + (year < 70 ? 2000 : 1900);
  return digits.size() == 4 ? year : -1;
}

Micros fraction_micros(std::string_view digits) {
  Micros micros = 0;
#pragma GCC unroll 6
  for (std::size_t i = 0; i < 6; ++i)
    micros = micros * 10 + (i < digits.size() ? digits[i] - '0' : 0);
  return micros;
}

class StampParser {
 public:
  explicit StampParser(std::string_view text) : rest_(text) {}

  std::optional<TimeStamp> parse() {
    skip(" [");
    if (!read_date()) return std::nullopt;
    if (stamp_.date != TimeStamp::Date::kEpoch && !read_clock_and_zone()) return std::nullopt;
    skip(" ]");
    return rest_.empty() ? std::optional(stamp_) : std::nullopt;
  }

  // Empty unless the clock was a plain HH:MM:SS, which this gives with its fraction.
  std::string_view plain_clock() const { return plain_clock_; }

 private:
  char peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : '\0'; }

  template <class Test>
  std::string_view take_while(Test test) {
    std::size_t length = 0;
    while (length < rest_.size() && test(rest_[length])) ++length;
    const std::string_view taken = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return taken;
  }
  std::string_view digits() {
    return take_while([](char c) { return is_digit(c); });
  }
  std::string_view letters() {
    return take_while([](char c) { return is_letter(c); });
  }
  void skip(std::string_view any) {
    take_while([any](char c) { return std::ranges::find(any, c) != any.end(); });
  }
  bool take_before_digit(std::string_view any) {
    if (!is_digit(peek(1)) || std::ranges::find(any, peek()) == any.end()) return false;
    rest_.remove_prefix(1);
    return true;
  }

  bool read_date() {
    if (is_letter(peek())) {
      const std::string_view word = letters();
      skip(" ,.-/");
      if (number_of_name(word, kWeekdays) == 0) return read_after_month(word);
      if (is_letter(peek())) return read_after_month(letters());
    }
    const std::string_view first = digits();
    // As milliseconds, these twelve digits would be in 1976.
    const bool has_minutes = first.size() == 12 && first.starts_with("20");
    if (first.size() == 8 || first.size() == 14 || has_minutes) return read_compact_date(first);
    if (first.size() > 8) return read_epoch(first);
    if (first.empty()) return false;
    skip_ordinal();
    const char separator = peek();
    skip(" .-/");
    const bool named = is_letter(peek());
    const int second = named ? number_of_name(letters(), kMonths) : small_number(digits());
    skip(" ,.-/");
    const std::string_view third = digits();
    if (first.size() == 4) return set_date(full_year(first), second, small_number(third));
    if (named || separator == '.') return set_date(full_year(third), second, small_number(first));
    stamp_.date = TimeStamp::Date::kEitherOrder;
    return set_date(full_year(third), small_number(first), second);
  }

  void skip_ordinal() {
    if (!is_letter(peek()) || !is_letter(peek(1)) || is_letter(peek(2))) return;
    for (const std::string_view suffix : {"st", "nd", "rd", "th"}) {
      if (spells(rest_.substr(0, 2), suffix)) return rest_.remove_prefix(2);
    }
  }

  bool read_after_month(std::string_view month) {
    skip(" .-/");
    const int day = small_number(digits());
    skip_ordinal();
    skip(" ,-/");
    if (is_digit(peek(1)) && is_digit(peek(2)) && is_digit(peek(3))) {
      return set_date(full_year(digits()), number_of_name(month, kMonths), day);
    }
    stamp_.date = TimeStamp::Date::kNoYear;
    return set_date(0, number_of_name(month, kMonths), day);
  }

  bool read_compact_date(std::string_view number) {
    rest_ = {number.data() + 8, rest_.data() + rest_.size()};
    return set_date(small_number(number.substr(0, 4)), small_number(number.substr(4, 2)),
                    small_number(number.substr(6, 2)));
  }

  // Any unit gives a time from 1973 to 2286 with nine or ten digits of seconds.
  bool read_epoch(std::string_view number) {
    const std::size_t below_second = (number.size() - 9) / 3 * 3;
    const std::size_t second_digits = number.size() - below_second;
    if (second_digits > 10 || below_second > 9) return false;
    stamp_.date = TimeStamp::Date::kEpoch;
    stamp_.time = parse_digits(number.substr(0, second_digits)) * kSecond +
                  fraction_micros(number.substr(second_digits));
    if (take_before_digit(".,")) {
      const Micros fraction = fraction_micros(digits());
      if (below_second <= 3) stamp_.time += below_second == 0 ? fraction : fraction / 1000;
    }
    return true;
  }

  bool set_date(int year, int month, int day) {
    stamp_.year = year;
    stamp_.month = month;
    stamp_.day = day;
    return year >= 0 && month > 0 && day > 0;
  }

  bool read_clock_and_zone() {
    skip(" Tt_-:,@");
    if (rest_.starts_with("at ")) rest_.remove_prefix(3);
    if (!is_digit(peek())) return stamp_.date != TimeStamp::Date::kNoYear;
    if (!read_clock() || !read_zone()) return false;
    skip(" ");
    if (stamp_.date == TimeStamp::Date::kNoYear && is_digit(peek())) {
      stamp_.date = TimeStamp::Date::kComplete;
      stamp_.year = full_year(digits());
    }
    return stamp_.year >= 0;
  }

  bool read_clock() {
    const std::string_view first = digits();
    int hour = small_number(first.substr(0, 2));
    int minute = -1;
    int second = 0;
    if (first.size() == 4 || first.size() == 6) {
      minute = small_number(first.substr(2, 2));
      if (first.size() == 6) second = small_number(first.substr(4));
    } else if (first.size() <= 2 && take_before_digit(":.")) {
      minute = small_number(digits());
      if (take_before_digit(":.")) second = small_number(digits());
    }
    const std::string_view whole(first.data(), rest_.data());
    const Micros fraction = take_before_digit(".,") ? fraction_micros(digits()) : 0;
    if (whole.size() == 8 && whole[2] == ':' && whole[5] == ':') {
      plain_clock_ = {first.data(), rest_.data()};
    }
    skip(" ");
    const bool morning = spells(rest_.substr(0, 2), "am");
    if (morning || spells(rest_.substr(0, 2), "pm")) {
      if (hour < 1 || hour > 12) return false;
      hour = hour % 12 + (morning ? 0 : 12);
      rest_.remove_prefix(2);
      plain_clock_ = {};
    }
    stamp_.time = hour * kHour + minute * kMinute + second * kSecond + fraction;
    return hour < 24 && minute >= 0 && minute < 60 && second >= 0 && second <= 60;
  }

  bool read_zone() {
    skip(" ");
    if (is_letter(peek())) {
      const std::string_view word = letters();
      const auto zone = std::ranges::find_if(
          kZoneNames, [word](const ZoneName& known) { return spells(word, known.name); });
      if (zone == kZoneNames.end()) return false;
      stamp_.utc_offset = zone->hours * kHour;
    }
    const int sign = peek() == '-' ? -1 : 1;
    if (!take_before_digit("+-")) return true;
    const std::string_view number = digits();
    if (number.size() == 3 || number.size() > 4) return false;
    const int hours = small_number(number.substr(0, 2));
    int minutes = number.size() == 4 ? small_number(number.substr(2)) : 0;
    if (take_before_digit(":")) minutes = small_number(digits());
    stamp_.utc_offset = sign * (hours * kHour + minutes * kMinute);
    skip(" ");
    letters();
    return hours <= 18 && minutes >= 0 && minutes < 60;
  }

  std::string_view rest_;
  TimeStamp stamp_;
  std::string_view plain_clock_;
};

}  // namespace

DateOrder parse_date_order(std::string_view text) {
  if (text == "dmy") return DateOrder::kDayFirst;
  return text == "mdy" ? DateOrder::kMonthFirst : DateOrder::kUnknown;
}

DateOrder TimeStamp::evident_order() const {
  if (date != Date::kEitherOrder || (month > 12) == (day > 12)) return DateOrder::kUnknown;
  return month > 12 ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
}

std::optional<Micros> TimeStamp::midnight(DateOrder order) const {
  if (order == DateOrder::kUnknown) order = evident_order();
  const bool swapped = date == Date::kEitherOrder && order == DateOrder::kDayFirst;
  return swapped ? midnight_of(year, day, month) : midnight_of(year, month, day);
}

TimeStamp local_stamp(Micros time) {
  const absl::CivilDay day = absl::ToCivilDay(absl::FromUnixMicros(time), absl::UTCTimeZone());
  return {.year = static_cast<int>(day.year()),
          .month = day.month(),
          .day = day.day(),
          .time = (time % kDay + kDay) % kDay};
}

TimeStamp spreadsheet_stamp(long double days, Micros precision) {
  const Micros steps_in_day = kDay / precision;
  return local_stamp(std::llround((days - kSpreadsheetDaysBefore1970) * steps_in_day) * precision);
}

std::optional<TimeStamp> parse_time_stamp(std::string_view text) {
  return StampParser(text).parse();
}

std::optional<TimeStamp> StampTemplate::parse(std::string_view text) {
  StampParser parser(text);
  const std::optional<TimeStamp> stamp = parser.parse();
  const std::string_view clock = parser.plain_clock();
  zeroed_.clear();
  if (!stamp || clock.empty()) return stamp;
  clock_at_ = clock.data() - text.data();
  fraction_digits_ = clock.size() - std::min<std::size_t>(clock.size(), 9);
  zeroed_ = text;
  carries_.assign(text.size(), 0x7f);
  for (std::size_t at = clock_at_; at < clock_at_ + clock.size(); ++at) {
    if (!is_digit(text[at])) continue;
    zeroed_[at] = '0';
    carries_[at] = 0x7f - 9;
  }
  return stamp;
}

Micros StampTemplate::time_of_day(std::string_view text) const {
  if (text.size() != zeroed_.size() || text.empty()) return -1;
  std::uint64_t top_bits = 0;
  const auto compare = [&](std::size_t at) {
    const std::uint64_t difference = load_eight_bytes(&text[at]) ^ load_eight_bytes(&zeroed_[at]);
    top_bits |= difference | (difference + load_eight_bytes(&carries_[at]));
  };
  for (std::size_t at = 0; at + 8 < text.size(); at += 8) compare(at);
  compare(text.size() - 8);
  const char* const clock = &text[clock_at_];
  const auto number = [&](int at) { return (clock[at] - '0') * 10 + clock[at + 1] - '0'; };
  if ((top_bits & 0x8080808080808080) != 0 || number(0) >= 24 || number(3) >= 60 ||
      number(6) > 60) {
    return -1;
  }
  const Micros fraction =
      fraction_digits_ >= 6
          ? parse_last_six_digits(clock + 7)
          : fraction_micros({clock + 8 + (fraction_digits_ > 0 ? 1 : 0), fraction_digits_});
  return number(0) * kHour + number(3) * kMinute + number(6) * kSecond + fraction;
}

std::optional<Micros> midnight_of(int year, int month, int day) {
  if (year < 1900 || year > 2200 || month < 1 || month > 12 || day < 1 || day > 31)
    return std::nullopt;
  const std::chrono::year_month_day date = std::chrono::year(year) / month / day;
  if (!date.ok()) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() * kDay;
}

}  // namespace rasmine
