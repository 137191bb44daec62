#include "io/logs/time_reader.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <cmath>

#include "io/text/month_names.hpp"
#include "io/text/stamp_survey.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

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

}  // namespace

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
      date_order_(profile.date_order == DateOrder::kUnknown ? details.date_order
                                                            : profile.date_order),
      years_(details.years),
      second_passes_(details.second_passes),
      observer_(std::move(observer)) {
  if (details.stream && !years_.empty()) year_follower_.emplace(years_[0]);
  if (details.stream && !zone_.is_utc()) repeated_hour_.emplace(zone_, details.reached);
}

std::optional<TimeStamp> TimeReader::parse(std::string_view text) const {
  if (format_.empty()) {
    std::optional<TimeStamp> stamp = parse_time_stamp(text);
    if (!stamp && !zone_.is_utc()) stamp = parse_time_stamp(without_zone_name(text));
    return stamp ? stamp : parse_time_stamp(with_english_month(text, language_).text);
  }
  return unit_ != 0 ? parse_number(text, unit_) : parse_with_format(text, format_);
}

const char* TimeReader::read_stamp(std::string_view clock, std::string_view date,
                                   std::uint64_t offset, Micros& time) {
  std::string_view text = clock;
  if (!date.empty()) text = joined_.assign(date).append(" ").append(clock);
  if (text.empty()) return "the line has no time";
  if (text != last_text_) {
    last_text_ = text;
    last_stamp_ = parse(text);
    if (!last_stamp_ && text.size() != clock.size()) last_stamp_ = parse(clock);
  }
  if (!last_stamp_) {
    if (with_english_month(text, language_).is_ambiguous)
      return "the month's name has several meanings (give --language)";
    return format_.empty() && parse_time_stamp(without_zone_name(text))
               ? "the time's zone is unknown or has several meanings (give --timezone)"
               : "the time is in no known form (see --time-format)";
  }
  const TimeStamp& stamp = *last_stamp_;
  if (observer_) observer_(stamp, text, offset);
  time = stamp.time;
  if (stamp.date != TimeStamp::Date::kEpoch) {
    Micros midnight = 0;
    if (const char* fault = find_midnight(stamp, offset, midnight)) return fault;
    time += midnight;
    time = stamp.utc_offset ? time - *stamp.utc_offset
                            : zone_.to_utc(time, is_second_pass(time, offset) ? kNever : kLongAgo);
    if (stamps_ == nullptr) return nullptr;
    if (stamp.utc_offset) {
      stamps_->add_stated(time, *stamp.utc_offset, text);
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

const char* TimeReader::find_midnight(const TimeStamp& stamp, std::uint64_t offset,
                                      Micros& midnight) {
  if (stamp.date == TimeStamp::Date::kNoYear) return find_year(stamp, offset, midnight);
  if (date_order_ == DateOrder::kUnknown && stamp.is_ambiguous()) {
    return "either the day or the month could be first (see --date-order)";
  }
  const std::optional<Micros> found = stamp.midnight(date_order_);
  midnight = found.value_or(0);
  return found ? nullptr : "there is no such date";
}

const char* TimeReader::find_year(const TimeStamp& stamp, std::uint64_t offset, Micros& midnight) {
  if (years_.empty()) return "the time has no year";
  const std::optional<Micros> found =
      year_follower_ ? year_follower_->midnight_of_next(stamp.month, stamp.day)
                     : midnight_by_marks(years_, {offset, stamp.month, stamp.day});
  midnight = found.value_or(0);
  return found ? nullptr : "there is no such date in the year assumed (see --year)";
}

}  // namespace rasmine::io
