#include "io/logs/time_reader.hpp"

#include <absl/strings/match.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/text/month_names.hpp"
#include "io/text/stamp_survey.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

constexpr Micros kLongestBusySilence = 2 * kMinute;
constexpr Micros kShortestBusyTime = 10 * kMinute;
constexpr Micros kUsualDisorder = kMinute;

double unit_of(std::string_view format) {
  if (format == "unix") return kSecond;
  if (format == "unix_ms") return 1e3;
  if (format == "unix_us") return 1;
  if (format == "unix_ns") return 1e-3;
  return format == "spreadsheet" ? kDay : 0;
}

bool mentions(std::string_view format, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](auto part) { return format.find(part) != format.npos; });
}

// The text without a word such as BST or CST, which stands for several zones; empty if it has none.
std::string without_zone_name(std::string_view text) {
  static const Pattern zone_name(R"(\d.* ([A-Z]{2,3}T|MSK|WIB|WITA|ChST)\b)");
  std::array<std::string_view, 2> groups;
  if (!zone_name.search(text, 0, groups)) return {};
  return std::string(text).erase(groups[1].data() - text.data(), groups[1].size());
}

std::optional<TimeStamp> parse_number(std::string_view text, double unit) {
  std::string number(text);
  std::ranges::replace(number, ',', '.');
  char* end = nullptr;
  const long double value = std::strtold(number.c_str(), &end);
  if (number.empty() || *end != '\0' || !(value >= 0 && value * unit < 1e16)) return std::nullopt;
  if (unit != kDay)
    return TimeStamp{.date = TimeStamp::Date::kEpoch, .time = std::llround(value * unit)};
  // A day count is good to about a millisecond.
  return spreadsheet_stamp(value, kSecond / 1000);
}

// Abseil applies a stamp's offset, but does not tell it.
Micros written_offset(std::string_view text) {
  const std::size_t sign = text.find_last_of("+-");
  if (sign == text.npos || text.find(':') > sign) return 0;
  const auto stamp = parse_time_stamp(fmt::format("2000-01-01T00:00{}", text.substr(sign, 6)));
  return stamp ? stamp->utc_offset.value_or(0) : 0;
}

std::optional<TimeStamp> parse_with_format(std::string_view text, const std::string& format) {
  const bool has_year = mentions(format, {"%Y", "%y", "%F", "%D", "%s", "%c"});
  std::string subject = has_year ? std::string(text) : fmt::format("2000 {}", text);
  if (mentions(format, {"%S,%f"})) {
    if (const std::size_t comma = subject.rfind(','); comma != subject.npos) subject[comma] = '.';
  }
  const std::string spelled = absl::StrReplaceAll(format, {{"%S.%f", "%E*S"}, {"%S,%f", "%E*S"}});
  absl::Time time;
  if (!absl::ParseTime(has_year ? spelled : "%Y " + spelled, subject, &time, nullptr))
    return std::nullopt;
  const Micros micros = absl::ToUnixMicros(time);
  if (micros < 0 || micros > 10'000'000'000 * kSecond) return std::nullopt;
  const Micros offset = mentions(format, {"%z", "%Ez"}) ? written_offset(text) : 0;
  TimeStamp stamp = local_stamp(micros + offset);
  if (mentions(format, {"%z", "%Ez", "%s"})) stamp.utc_offset = offset;
  if (!has_year) stamp.date = TimeStamp::Date::kNoYear;
  return stamp;
}

// As Slurm, Python, pandas, R and databases write an end that is not known.
bool means_unknown(std::string_view text) {
  constexpr std::array kWords{"", "-", "Unknown", "None", "NULL", "NaT", "NaN", "NA", "N/A", "\\N"};
  const auto spells = [text](const char* word) {
    return absl::EqualsIgnoreCase({text.data(), text.size()}, word);
  };
  return std::ranges::any_of(kWords, spells) || text.starts_with("0000-00-00") ||
         text.starts_with("9999-12-31");
}

}  // namespace

bool RepeatedHour::is_near_a_repeat(Micros local) {
  if (local >= hour_.first - kMargin && local <= hour_.last + kMargin) return true;
  if (local >= plain_.first && local <= plain_.last) return false;
  const std::optional<Period> next = zone_.next_repeat(local - kMargin);
  plain_ = {local, next ? next->first - kMargin - 1 : kNever};
  if (local <= plain_.last) return false;
  if (hour_.first != kLongAgo) latest_ = kLongAgo;
  hour_ = *next;
  has_passed_ = false;
  return true;
}

RepeatedHour::Pass RepeatedHour::pass_of_next(Micros local) {
  const bool is_near = is_near_a_repeat(local);
  // Another host's log may follow in the same file.
  if (local < hour_.first && has_passed_) latest_ = kLongAgo;
  has_passed_ = local > hour_.last;
  if (!is_near) return Pass::kOnly;

  Micros time = zone_.to_utc(local);
  Pass pass = Pass::kOnly;
  if (local >= hour_.first && local <= hour_.last) {
    // A busy log would not fall silent for most of an hour, so there a short step back is a slow
    // clock or a late line.
    const Micros length = hour_.last + 1 - hour_.first;
    const Micros disorder =
        latest_ - busy_since_ >= kShortestBusyTime ? length / 2 : kUsualDisorder;
    pass = time < latest_ - disorder ? Pass::kSecond : Pass::kFirst;
    if (pass == Pass::kSecond) time += length;
  }
  if (time - latest_ > kLongestBusySilence) busy_since_ = time;
  latest_ = std::max(latest_, time);
  return pass;
}

void check_time_format(const std::string& format) {
  if (format == "auto" || unit_of(format) != 0 || mentions(format, {"%"})) return;
  throw InputError(fmt::format(
      "'{}' is not a time format; give auto, unix, unix_ms, unix_us, unix_ns, spreadsheet, or one "
      "for strptime such as '%d.%m.%Y %H:%M:%S'",
      format));
}

TimeReader::TimeReader(const Profile& profile, const FileDetails& details, StampObserver observer)
    : format_(profile.time_format == "auto" ? "" : profile.time_format),
      language_(profile.language),
      unit_(unit_of(format_)),
      counts_seconds_(unit_ == kSecond),
      zone_(profile.timezone),
      has_own_zone_(profile.has_own_zone),
      stamps_(details.stamps),
      date_order_(date_order_of(profile, details)),
      years_(details.years),
      second_passes_(details.second_passes),
      observer_(std::move(observer)) {
  if (details.stream && !years_.empty()) year_follower_.emplace(years_[0]);
  if (details.stream && !zone_.is_utc()) repeated_hour_.emplace(zone_, details.reached);
}

std::optional<TimeStamp> TimeReader::parse(std::string_view text) const {
  const std::optional<TimeStamp> stamp = format_.empty() ? parse_time_stamp(text) : std::nullopt;
  return stamp ? stamp : parse_unusual(text);
}

std::optional<TimeStamp> TimeReader::parse_unusual(std::string_view text) const {
  if (unit_ != 0) return parse_number(text, unit_);
  if (!format_.empty()) return parse_with_format(text, format_);
  const auto stamp = zone_.is_utc() ? std::nullopt : parse_time_stamp(without_zone_name(text));
  return stamp ? stamp : parse_time_stamp(with_english_month(text, language_).text);
}

// Sets `last_stamp_`, or returns why there is none.
[[gnu::noinline]] const char* TimeReader::parse_next(std::string_view text,
                                                     std::string_view clock) {
  if (text.empty()) return "the line has no time";
  if (text != last_text_) {
    last_text_ = text;
    last_midnight_.reset();
    last_stamp_ = format_.empty() ? last_template_.parse(text) : std::nullopt;
    if (!last_stamp_) last_stamp_ = parse_unusual(text);
    if (!last_stamp_ && text.size() != clock.size()) last_stamp_ = parse(clock);
    last_tells_offset_ = last_stamp_ && last_stamp_->utc_offset &&
                         StampSurvey::tells_offset(*last_stamp_->utc_offset, text);
  }
  if (last_stamp_) return nullptr;
  if (with_english_month(text, language_).is_ambiguous)
    return "the month's name has several meanings (give --language)";
  return format_.empty() && parse_time_stamp(without_zone_name(text))
             ? "the time's zone is unknown or has several meanings (give --timezone)"
             : "the time is in no known form (see --time-format)";
}

const char* TimeReader::read_stamp(std::string_view clock, std::string_view date,
                                   std::uint64_t offset, Micros& time) {
  std::string_view text = clock;
  if (!date.empty()) text = joined_.assign(date).append(" ").append(clock);
  if (const Micros time_of_day = last_template_.time_of_day(text); time_of_day >= 0) {
    last_stamp_->time = time_of_day;
  } else if (const char* fault = parse_next(text, clock)) {
    return fault;
  }
  const TimeStamp& stamp = *last_stamp_;
  if (observer_) observer_(stamp, text, offset);
  time = stamp.time;
  if (stamp.date != TimeStamp::Date::kEpoch) {
    if (!last_midnight_ || stamp.date == TimeStamp::Date::kNoYear) {
      if (const char* fault = find_midnight(stamp, offset)) return fault;
    }
    time += *last_midnight_;
    time = stamp.utc_offset ? time - *stamp.utc_offset
                            : zone_.to_utc(time, is_second_pass(time, offset) ? kNever : kLongAgo);
    if (stamps_ == nullptr) return nullptr;
    if (stamp.utc_offset) {
      stamps_->add_stated(time, *stamp.utc_offset, last_tells_offset_);
    } else if (!has_own_zone_) {
      stamps_->add_local(time);
    }
  }
  return nullptr;
}

bool TimeReader::is_second_pass(Micros local, std::uint64_t offset) {
  if (repeated_hour_) return repeated_hour_->pass_of_next(local) == RepeatedHour::Pass::kSecond;
  return (std::ranges::upper_bound(second_passes_, offset) - second_passes_.begin()) % 2 == 1;
}

const char* TimeReader::find_midnight(const TimeStamp& stamp, std::uint64_t offset) {
  if (stamp.date == TimeStamp::Date::kNoYear) return find_year(stamp, offset);
  if (date_order_ == DateOrder::kUnknown && stamp.is_ambiguous()) {
    return "either the day or the month could be first (see --date-order)";
  }
  last_midnight_ = stamp.midnight(date_order_);
  return last_midnight_ ? nullptr : "there is no such date";
}

const char* TimeReader::find_year(const TimeStamp& stamp, std::uint64_t offset) {
  if (years_.empty()) return "the time has no year";
  const auto mark =
      std::ranges::upper_bound(years_, offset, {}, &YearMark::offset) - years_.begin();
  if (std::exchange(last_mark_, mark) == mark && last_midnight_) return nullptr;
  last_midnight_ = year_follower_ ? year_follower_->midnight_of_next(stamp.month, stamp.day)
                                  : midnight_by_marks(years_, {offset, stamp.month, stamp.day});
  return last_midnight_ ? nullptr : "there is no such date in the year assumed (see --year)";
}

EndReader::EndReader(const Profile& profile, const FileDetails& details)
    : spelling_(profile, FileDetails{}),
      zone_(profile.timezone),
      date_order_(date_order_of(profile, details)) {}

const char* EndReader::read(const FieldTexts& fields, Micros start, Micros& end) {
  if (means_unknown(fields[kEndField]) && means_unknown(fields[kEndDateField])) return nullptr;
  const std::optional<TimeStamp> stamp = parse(fields);
  if (!stamp) return "the end is in no known form of a time (--column end=- leaves it out)";
  end = stamp->time;
  if (stamp->date != TimeStamp::Date::kEpoch) {
    if (date_order_ == DateOrder::kUnknown && stamp->is_ambiguous())
      return "either the day or the month of the end could be first (see --date-order)";
    const std::optional<Micros> midnight = find_midnight(*stamp, start);
    if (!midnight) return "the end has a date that does not exist";
    end = stamp->utc_offset ? *midnight + end - *stamp->utc_offset
                            : zone_.to_utc(*midnight + end, start);
  }
  return end < start ? "the end is before its start" : nullptr;
}

// A time of day alone is on the end's date, or on the start's where the log has no other.
std::optional<TimeStamp> EndReader::parse(const FieldTexts& fields) const {
  const std::string_view clock = fields[kEndField];
  if (means_unknown(clock)) return spelling_.parse(fields[kEndDateField]);
  if (const std::optional<TimeStamp> whole = spelling_.parse(clock)) return whole;
  const bool has_own_date = fields[kEndDateField].data() != nullptr;
  return spelling_.parse(
      fmt::format("{} {}", fields[has_own_date ? kEndDateField : kDateField], clock));
}

std::optional<Micros> EndReader::find_midnight(const TimeStamp& stamp, Micros start) const {
  if (stamp.date != TimeStamp::Date::kNoYear) return stamp.midnight(date_order_);
  // An end shortly before its start is a mistake, and not an outage of nearly a year.
  const Micros earliest = start - kGreatestDisorder;
  for (const int year : {year_of(earliest), year_of(earliest) + 1}) {
    const std::optional<Micros> midnight = midnight_of(year, stamp.month, stamp.day);
    if (midnight && *midnight >= earliest) return midnight;
  }
  return std::nullopt;
}

}  // namespace rasmine::io
