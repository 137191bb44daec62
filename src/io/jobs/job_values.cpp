#include "io/jobs/job_values.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

using jobs::kUnknown;

constexpr std::int64_t kGreatestCount = 4'000'000'000;

// A spreadsheet may have grouped the thousands, or added decimals with either mark.
std::optional<double> parse_amount(std::string_view text) {
  if (const std::int64_t whole = parse_digits(text); whole >= 0) return whole;
  const std::string spaced =
      absl::StrReplaceAll(std::string(text), {{"\u00a0", " "}, {"\u202f", " "}});
  text = spaced;
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t digits = std::min(text.find_first_not_of("0123456789", i + 1), text.size());
    const bool is_mark = std::string_view(",.' ").find(text[i]) != std::string_view::npos;
    if (!is_mark || digits - i - 1 != 3) plain += text[i] == ',' ? '.' : text[i];
  }
  const std::optional<double> amount = parse_decimal(plain);
  return amount >= 0 ? amount : std::nullopt;
}

std::optional<std::int64_t> scaled_amount(std::string_view text, std::int64_t unit) {
  const std::optional<double> amount = parse_amount(text);
  if (!amount || *amount > 2.0 * kGreatestCount) return std::nullopt;
  // Slurm's NO_VAL and INFINITE.
  if (*amount > kGreatestCount) return kUnknown;
  return std::llround(*amount * static_cast<double>(unit));
}

// A spreadsheet's day count, such as 45720.4167, is a local time.
std::optional<TimeStamp> parse_stamp(std::string_view text) {
  if (std::min(text.find_first_not_of("0123456789"), text.size()) != 5)
    return parse_time_stamp(text);
  double days = 0;
  std::string number(text);
  std::ranges::replace(number, ',', '.');
  if (!absl::SimpleAtod(number, &days) || !(days > kSpreadsheetDaysBefore1970 && days < 1e5))
    return std::nullopt;
  return spreadsheet_stamp(days, kSecond);
}

// ISO 8601's "1DT2H0M0.5S", after its P.
std::optional<std::int64_t> parse_iso_duration(std::string_view text) {
  constexpr std::array<std::pair<char, std::int64_t>, 4> kUnits{
      {{'D', 86'400}, {'H', 3600}, {'M', 60}, {'S', 1}}};
  std::int64_t seconds = 0;
  for (const auto& [letter, unit] : kUnits) {
    // Without the T, an M would be months.
    if (letter == 'H' && !text.empty() && !take_until(text, "T").empty()) return std::nullopt;
    if (text.find(letter) == text.npos) continue;
    std::string_view number = take_until(text, {&letter, 1});
    const std::int64_t part = parse_digits(take_until(number, "."));
    if (part < 0 || part > kGreatestCount / unit) return std::nullopt;
    seconds += part * unit;
  }
  return text.empty() ? std::optional(seconds) : std::nullopt;
}

// "1 days 02:00:00" as pandas writes it, or Python's "1 day, 2:00:00".
std::optional<std::int64_t> parse_days_and_time(std::string_view text) {
  const std::string_view days = take_word(text);
  const std::string_view word = take_word(text);
  text = trim(text);
  const bool is_sound = parse_digits(days) >= 0 && text.find(' ') == text.npos &&
                        (word == "day" || word == "days" || word == "day," || word == "days,");
  return is_sound ? parse_job_seconds(fmt::format("{}-{}", days, text), 1) : std::nullopt;
}

// Slurm's greatest MaxArraySize.
constexpr std::int64_t kMostArrayTasks = 4'000'001;

bool read_task_ranges(std::string_view list, std::vector<TaskRange>& ranges) {
  while (!list.empty()) {
    std::string_view part = take_until(list, ",");
    TaskRange range;
    range.first = parse_digits(take_until(part, "-"));
    range.last = part.empty() ? range.first : parse_digits(take_until(part, ":"));
    if (!part.empty()) range.step = parse_digits(part);
    const std::int64_t least = ranges.empty() ? 0 : ranges.back().last + 1;
    if (range.first < least || range.last < range.first || range.last >= kMostArrayTasks ||
        range.step < 1) {
      return false;
    }
    ranges.push_back(range);
  }
  return true;
}

// Bit N of the number stands for task N.
bool read_task_mask(std::string_view digits, std::vector<TaskRange>& ranges) {
  for (std::int64_t task = 0; task < 4 * std::ssize(digits); ++task) {
    const char digit = absl::ascii_tolower(digits[digits.size() - 1 - task / 4]);
    if (!absl::ascii_isxdigit(digit)) return false;
    if (((digit <= '9' ? digit - '0' : digit - 'a' + 10) >> task % 4 & 1) == 0) continue;
    if (task >= kMostArrayTasks) return false;
    if (ranges.empty() || ranges.back().last != task - 1) ranges.push_back({task, task});
    ranges.back().last = task;
  }
  return true;
}

TaskList read_tasks(TaskList tasks, std::string_view list) {
  // What follows '%' is the number that may run at once.
  tasks.is_cut = tasks.is_cut && list.find('%') == list.npos;
  list = take_until(list, "%");
  if (list.starts_with("0x")) {
    // A mask begins with the last task, so its start tells nothing.
    tasks.is_malformed = !tasks.is_cut && !read_task_mask(list.substr(2), tasks.ranges);
  } else {
    if (tasks.is_cut) list = list.substr(0, list.rfind(',') + 1);
    tasks.is_malformed = !read_task_ranges(list, tasks.ranges);
  }
  return tasks;
}

}  // namespace

bool equals_lower(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower,
                            [](char a, char b) { return absl::ascii_tolower(a) == b; });
}

bool means_unknown(std::string_view text) {
  if (text.empty() || absl::ascii_isdigit(text[0])) return text.empty();
  constexpr std::array<std::string_view, 15> kWords{
      "unknown",    "none",    "unlimited", "partition_limit",
      "partition+", "invalid", "infinite",  "n/a",
      "na",         "nan",     "nat",       "null",
      "(null)",     "-",       "-1"};
  return std::ranges::any_of(kWords, [&](auto word) { return equals_lower(text, word); });
}

std::vector<std::string_view> words_of(std::string_view text) {
  const auto is_gap = [](char c) { return c == ' ' || c == '\t'; };
  std::vector<std::string_view> words;
  for (auto end = text.begin();;) {
    const auto begin = std::find_if_not(end, text.end(), is_gap);
    if (begin == text.end()) return words;
    end = std::find_if(begin, text.end(), is_gap);
    words.emplace_back(begin, end);
  }
}

std::optional<double> parse_decimal(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool is_number =
      error == std::errc() && end == text.data() + text.size() && !std::isnan(value);
  return is_number ? std::optional(value) : std::nullopt;
}

std::optional<std::int64_t> parse_job_count(std::string_view text) {
  if (means_unknown(text)) return kUnknown;
  const std::string_view lowest = take_until(text, "-");
  if (lowest.empty() || (!text.empty() && !parse_job_count(text.substr(0, 12))))
    return std::nullopt;
  const char suffix = absl::ascii_toupper(lowest.back());
  if (suffix != 'K' && suffix != 'M') return scaled_amount(lowest, 1);
  return scaled_amount(lowest.substr(0, lowest.size() - 1), suffix == 'K' ? 1 << 10 : 1 << 20);
}

std::int64_t count_or_unknown(std::string_view text) {
  return parse_job_count(trim(text)).value_or(kUnknown);
}

std::optional<std::int64_t> parse_job_seconds(std::string_view text, std::int64_t unit) {
  if (means_unknown(text)) return kUnknown;
  if (text.size() > 2 && text[0] == 'P') return parse_iso_duration(text.substr(1));
  if (text.find('d') != std::string_view::npos) return parse_days_and_time(text);
  if (text.find_first_of("-:") == std::string_view::npos) return scaled_amount(text, unit);
  constexpr std::array<std::int64_t, 4> kUnits{86'400, 3600, 60, 1};
  const bool has_days = text.find('-') != std::string_view::npos;
  std::size_t place = has_days ? 0 : std::ranges::count(text, ':') == 1 ? 2 : 1;
  std::int64_t seconds = 0;
  for (text = take_until(text, "."); !text.empty(); ++place) {
    const std::int64_t part = parse_digits(take_until(text, place == 0 ? "-" : ":"));
    if (place == kUnits.size() || part < 0 || part > 1'000'000) return std::nullopt;
    seconds += part * kUnits[place];
  }
  return seconds;
}

std::optional<std::int64_t> parse_time_limit(std::string_view text, std::int64_t unit) {
  const std::optional<std::int64_t> seconds = parse_job_seconds(text, unit);
  return seconds && *seconds != kUnknown ? (*seconds + 59) / 60 : seconds;
}

std::string as_time_limit(std::optional<std::int64_t> seconds) {
  if (seconds.value_or(0) <= 0) return "";
  return fmt::format("{}-0:{}:{}", *seconds / 86'400, *seconds % 86'400 / 60, *seconds % 60);
}

JobTimeParser::JobTimeParser(const JobReadOptions& options)
    : zone_(options.timezone.empty() ? "UTC" : options.timezone),
      date_order_(parse_date_order(options.date_order)) {
  if (!options.date_order.empty() && date_order_ == DateOrder::kUnknown) {
    throw InputError("--date-order is dmy (day first) or mdy (month first)");
  }
}

bool JobTimeParser::could_be_time(std::string_view text) {
  return means_unknown(text) || text == "0" || parse_stamp(text);
}

std::optional<Micros> JobTimeParser::parse(std::string_view text, Micros not_before) {
  if (means_unknown(text) || text == "0") return kNever;
  const std::optional<TimeStamp> stamp = parse_stamp(text);
  if (!stamp || stamp->date == TimeStamp::Date::kNoYear) return std::nullopt;
  if (stamp->date == TimeStamp::Date::kEpoch) return stamp->time;
  // The first date that can be read one way only settles the rest of the file.
  if (date_order_ == DateOrder::kUnknown) date_order_ = stamp->evident_order();
  if (date_order_ == DateOrder::kUnknown && stamp->is_ambiguous()) {
    throw InputError(fmt::format(
        "in '{}' either the day or the month could be first; pass --date-order dmy or mdy", text));
  }
  const std::optional<Micros> midnight = stamp->midnight(date_order_);
  if (!midnight) return std::nullopt;
  // Time 0, as some zone or other prints it.
  if (*midnight <= kDay) return kNever;
  const Micros local = *midnight + stamp->time;
  if (stamp->utc_offset) {
    stamps_.add_stated(local - *stamp->utc_offset, *stamp->utc_offset, text);
    return local - *stamp->utc_offset;
  }
  const Micros time = zone_.to_utc(local, not_before);
  stamps_.add_local(time);
  return time;
}

bool is_step_id(std::string_view id) {
  const std::size_t dot = id.find('.');
  if (dot == id.npos) return false;
  if (id.find('[') < dot) return id.substr(0, dot).ends_with("[]");
  std::string_view step = id.substr(dot + 1);
  const bool cut = step.ends_with('+');
  step = take_until(step, "+");
  constexpr std::array<std::string_view, 4> kNames{"batch", "extern", "interactive", "tbd"};
  return parse_digits(step) >= 0 || std::ranges::any_of(kNames, [&](std::string_view name) {
           return equals_lower(step, cut ? name.substr(0, step.size()) : name);
         });
}

bool could_be_task_id(std::string_view id) {
  return parse_digits(take_until(id, ".")) >= 0 && parse_digits(id) >= 0;
}

std::optional<TaskList> waiting_tasks(std::string_view id) {
  const std::size_t open = id.find_first_not_of("0123456789");
  if (open == id.npos) return std::nullopt;
  if (const std::size_t slurms = id.find("_["); slurms != id.npos) {
    const std::string_view list = id.substr(slurms + 2);
    // sacct cuts at SLURM_BITSTR_LEN with "...", and at a column's width with '+'.
    const std::size_t end = list.find_first_of(".+]");
    const bool is_cut = end == list.npos || list[end] != ']';
    return read_tasks({.before = id.substr(0, slurms + 1), .after = "", .is_cut = is_cut},
                      list.substr(0, end));
  }
  const std::size_t end = id[open] == '[' ? id.find(']') : id.size();
  const std::string_view list = id.substr(open + 1, end - open - 1);
  const bool is_list = id[open] == '[' ? end != id.npos && list.find_first_of("-,") != list.npos
                                       : id[open] == '.' && list.find(':') != list.npos;
  if (open == 0 || !is_list || list.find_first_not_of("0123456789-,:%") != list.npos) {
    return std::nullopt;
  }
  return read_tasks({id.substr(0, open + 1), id.substr(end)}, list);
}

}  // namespace rasmine::io
