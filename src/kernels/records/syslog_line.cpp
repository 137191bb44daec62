#include "kernels/records/syslog_line.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "kernels/nodes/node_names.hpp"
#include "kernels/records/blanks.hpp"
#include "kernels/records/time_stamp.hpp"

namespace rasmine {
namespace {

constexpr std::array<std::string_view, 8> kSeverities{"EMERG",   "ALERT",  "CRIT", "ERROR",
                                                      "WARNING", "NOTICE", "INFO", "DEBUG"};
constexpr int kMostWordsOfDate = 4;

std::string_view unless_nil(std::string_view word) {
  return word == "-" ? "" : word;
}

std::string_view take_severity(std::string_view& text) {
  if (!text.starts_with('<')) return {};
  const std::size_t close = text.substr(0, 5).find('>');
  if (close == std::string_view::npos) return {};
  const std::int64_t priority = parse_digits(text.substr(1, close - 1));
  if (priority < 0) return {};
  text.remove_prefix(close + 1);
  return kSeverities[priority % 8];
}

// "kern.err", as BusyBox and many templates of rsyslog write the priority. It may be in brackets,
// or end in a colon or its number.
std::string_view take_priority_word(std::string_view& text) {
  constexpr std::string_view kFacilities[] = {"kern",     "user", "mail", "daemon", "auth",
                                              "syslog",   "lpr",  "news", "uucp",   "cron",
                                              "authpriv", "ftp",  "ntp",  "audit",  "security"};
  constexpr std::pair<std::string_view, int> kLevels[] = {
      {"emerg", 0},   {"panic", 0}, {"alert", 1},  {"crit", 2}, {"err", 3},  {"error", 3},
      {"warning", 4}, {"warn", 4},  {"notice", 5}, {"info", 6}, {"debug", 7}};
  constexpr std::size_t kFurthestDot = 10;
  std::string_view rest = trim_front(text);
  std::size_t dot = rest.starts_with('<') || rest.starts_with('[') ? 1 : 0;
  const std::size_t begin = dot;
  while (dot < std::min(rest.size(), kFurthestDot) && rest[dot] >= 'a') ++dot;
  if (rest.substr(begin, dot - begin) == "local" && dot < rest.size()) ++dot;
  if (dot == begin || dot >= rest.size() || rest[dot] != '.') return {};
  const std::string_view facility = rest.substr(begin, dot - begin);
  if (!facility.starts_with("local") && std::ranges::count(kFacilities, facility) == 0) return {};
  rest.remove_prefix(dot + 1);
  const std::string_view word = take_word(rest);
  for (const auto& [name, level] : kLevels) {
    if (name != word.substr(0, word.find_first_of(":<>]"))) continue;
    text = rest;
    return kSeverities[level];
  }
  return {};
}

bool continues_time(std::string_view word, bool has_year) {
  constexpr std::array<std::string_view, 6> kWords{"AM", "PM", "UTC", "GMT", "CET", "CEST"};
  if (word.empty() || word.size() > 6) return false;
  if (word[0] == '+' || word[0] == '-') return parse_digits(word.substr(1, 2)) >= 0;
  if (word.size() == 4 && word.starts_with("20")) return !has_year && parse_digits(word) >= 0;
  return std::ranges::find(kWords, word) != kWords.end();
}

// A word such as EST, where a host could stand too. After a weekday and an ISO date, which is
// journalctl's short-full, there always is one. Otherwise a host and a tag must follow it.
bool starts_with_zone(std::string_view text, std::string_view time) {
  const std::string_view word = take_word(text);
  const auto is_letter = [](unsigned char c) { return absl::ascii_isalpha(c); };
  if (word.size() < 3 || word.size() > 5 || !absl::ascii_isupper(word[0]) ||
      !absl::ascii_isupper(word.back()) || !std::ranges::all_of(word, is_letter)) {
    return false;
  }
  if (time.size() > 8 && is_letter(time[0]) && time[8] == '-') return true;
  return word.back() == 'T' && !is_letter(time[0]) && !take_word(text).ends_with(':') &&
         take_word(text).ends_with(':');
}

// The time runs to the first word with a colon, and takes in a zone or a year after that.
std::string_view take_time(std::string_view& text) {
  std::string_view word = take_word(text);
  const char* const begin = word.data();
  const bool has_year = word.size() >= 8;
  for (int i = 0; std::ranges::find(word, ':') == word.end(); ++i) {
    if (i == kMostWordsOfDate) return {};
    word = take_word(text);
  }
  const char* const clock_end = text.data();
  for (std::string_view ahead = text; continues_time(take_word(ahead), has_year);) text = ahead;
  const bool may_have_zone =
      text.data() == clock_end && text.size() > 1 && absl::ascii_isupper(text[1]);
  if (may_have_zone && starts_with_zone(text, {begin, clock_end})) take_word(text);
  return {begin, text.data()};
}

void skip_structured_data(std::string_view& text) {
  text = trim_front(text);
  if (!text.starts_with('[')) {
    take_word(text);
    return;
  }
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (text[i] == ']' && !quoted && !text.substr(i + 1).starts_with('[')) {
      return text.remove_prefix(i + 1);
    }
  }
}

// "[  12.345678]", or with CONFIG_PRINTK_CALLER a thread's "[  T123]" or a processor's "[    C7]".
bool take_printk_tag(std::string_view& message) {
  if (!message.starts_with('[')) return false;
  std::size_t end = message.find_first_not_of(' ', 1);
  const bool is_caller = end < message.size() - 1 && (message[end] == 'T' || message[end] == 'C') &&
                         parse_digits(message.substr(end + 1, 1)) >= 0;
  end = message.find_first_not_of(" .0123456789", is_caller ? end + 1 : 1);
  if (end == std::string_view::npos || message[end] != ']') return false;
  message = trim_front(message.substr(end + 1));
  return true;
}

// Slurm's daemons stamp what they write to the journal, from version 25.05 on.
void take_slurm_stamp(std::string_view& message) {
  constexpr std::size_t kLongestStamp = 64;
  if (!message.starts_with('[')) return;
  const std::size_t close = message.substr(0, kLongestStamp).find(']');
  if (close != message.npos && std::ranges::count(message.substr(0, close), ':') >= 2)
    message = trim_front(message.substr(close + 1));
}

TaggedMessage tidy(std::string_view program, std::string_view message) {
  program.remove_prefix(program.rfind('/') + 1);
  return {program, unwrapped(program, trim(message))};
}

SyslogLine split_rfc5424(std::string_view text, std::string_view severity) {
  const std::string_view time = take_word(text);
  const std::string_view host = unless_nil(take_word(text));
  const std::string_view program = unless_nil(take_word(text));
  take_word(text);  // The process.
  take_word(text);  // The message id, which the same event lacks in the other forms.
  skip_structured_data(text);
  text = trim_front(text);
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return {time, host, severity, tidy(program, text)};
}

std::optional<SyslogLine> split_bare_line(std::string_view line) {
  line = trim_front(line);
  std::string_view severity = take_severity(line);
  if (!severity.empty() && line.starts_with("1 ")) return split_rfc5424(line.substr(2), severity);
  const auto pass_priority = [&](std::string_view& text) {
    if (const std::string_view named = take_priority_word(text); !named.empty()) severity = named;
  };
  pass_priority(line);
  const std::string_view time = take_time(line);
  pass_priority(line);
  std::string_view after_host = line;
  const std::string_view host = take_word(after_host);
  if (time.empty() || host.empty()) return std::nullopt;
  const bool is_tag = host.ends_with(':') && !host.ends_with("::");
  if (!is_tag) pass_priority(after_host);
  return SyslogLine{time, is_tag ? "" : host, severity, split_tag(is_tag ? line : after_host)};
}

// The place of the first byte from `at` on that is below `Lowest` or one of `Stops`, or the text's
// size. Words differ in length, so a loop over bytes would be mispredicted at the end of each.
template <unsigned char Lowest, char... Stops>
[[gnu::always_inline]] inline std::size_t find_stop(std::string_view text, std::size_t at) {
  using Bytes = unsigned char __attribute__((vector_size(16)));
  for (; at + sizeof(Bytes) <= text.size(); at += sizeof(Bytes)) {
    Bytes bytes;
    std::memcpy(&bytes, text.data() + at, sizeof bytes);
    const auto marks = ((bytes < Lowest) | ... | (bytes == Stops));
    const std::uint64_t front = load_eight_bytes(reinterpret_cast<const char*>(&marks));
    const std::uint64_t back = load_eight_bytes(reinterpret_cast<const char*>(&marks) + 8);
    if ((front | back) == 0) continue;
    const bool is_in_back = front == 0;
    return at + 8 * is_in_back + std::countr_zero(front | (back * is_in_back)) / 8;
  }
  while (at < text.size() && static_cast<unsigned char>(text[at]) >= Lowest &&
         (... && (text[at] != Stops))) {
    ++at;
  }
  return at;
}

// Whether unwrapped() could find anything to take off.
bool may_be_wrapped(std::string_view message) {
  return message.starts_with('[') || message.starts_with('<') || message.starts_with('m');
}

// Of a time such as "2025-03-04T15:06:07+01:00" or "Mar  4 15:06:07", or zero.
std::size_t words_of_usual_time(std::string_view line) {
  const auto is_digit = [&](std::size_t at) { return line[at] >= '0' && line[at] <= '9'; };
  if (line[13] == ':' && is_digit(0)) return 1;
  const bool has_month = line[9] == ':' && line[0] >= 'A' && line[0] <= 'Z' && line[1] >= 'a' &&
                         line[2] >= 'a' && line[3] == ' ' && (line[4] == ' ' || is_digit(4)) &&
                         is_digit(5) && line[6] == ' ';
  return has_month ? 3 : 0;
}

}  // namespace

bool split_usual_syslog_line(const ScannedLine& scanned, SyslogLine& parts) {
  constexpr std::size_t kShortestTime = 15;
  const std::string_view line = scanned.text;
  const auto ends_in = [&](std::size_t end, char c) { return end < line.size() && line[end] == c; };
  const std::size_t words = line.size() > kShortestTime ? words_of_usual_time(line) : 0;
  if (!scanned.plain || words == 0) return false;
  // The scanner stops counting at the two spaces before a day of one digit.
  const bool is_counted = scanned.separator_count > words;
  const std::size_t time_end =
      is_counted ? scanned.starts[words] - 1 : find_stop<'!'>(line, words == 1 ? 0 : 7);
  if (time_end < kShortestTime || time_end == line.size() || line[time_end - 1] == ':')
    return false;
  const std::size_t host_end =
      is_counted ? scanned.starts[words + 1] - 1 : find_stop<'!'>(line, time_end + 1);
  const std::string_view host(line.data() + time_end + 1, line.data() + host_end);
  // Any other short word may be a zone or a year.
  const bool may_be_host = host.size() > 6 || (!host.empty() && host[0] >= 'a');
  if (!may_be_host || host.back() == ':' || host_end == line.size()) return false;
  // A priority is letters and a point, unless it is one of local0 to local7 or in brackets.
  if (ends_in(find_stop<'a'>(line, time_end + 1), '.') || host[0] == 'l' || host[0] == '<' ||
      host[0] == '[') {
    std::string_view rest = line.substr(time_end + 1);
    if (!take_priority_word(rest).empty()) return false;
  }

  const std::size_t name_end = find_stop<'!', '[', ':', '.', '/'>(line, host_end + 1);
  const std::size_t colon = find_stop<'!', ':'>(line, host_end + 1);
  const std::string_view program(line.data() + host_end + 1, line.data() + name_end);
  // A point may be that of a priority, and a slash ends a folder. Both are below ':' in ASCII.
  if (!ends_in(colon, ':') || line[name_end] < ':' || program.empty() ||
      ends_in(name_end + 1, '.')) {
    return false;
  }
  std::string_view message(line.data() + colon + 1, line.data() + line.size());
  if (message.size() > 1 && message[0] == ' ' && message[1] > ' ' && message.back() > ' ') {
    message.remove_prefix(1);
  } else {
    message = trim(message);
  }
  parts.time = {line.data(), time_end};
  parts.host = host;
  parts.severity = {};
  parts.content = {program, may_be_wrapped(message) ? unwrapped(program, message) : message};
  return true;
}

std::string_view take_host_prefix(std::string_view& line) {
  std::string_view rest = line;
  std::string_view host = take_word(rest);
  if (host.size() < 2 || !host.ends_with(':')) return {};
  host.remove_suffix(1);
  if (!nodes::is_host_name(host)) return {};
  line = rest.substr(std::min<std::size_t>(rest.size(), 1));
  return host;
}

std::optional<SyslogLine> split_syslog_line(std::string_view line) {
  std::optional<SyslogLine> parts = split_bare_line(line);
  // A prefix has a colon, and so was taken for the time.
  if (!parts || !parts->time.ends_with(':')) return parts;
  const std::string_view prefix = take_host_prefix(line);
  if (prefix.empty()) return parts;
  parts = continues_message(line) ? std::nullopt : split_bare_line(line);
  if (parts && names_no_host(parts->host)) parts->host = prefix;
  return parts;
}

TaggedMessage split_tag(std::string_view text) {
  std::string_view rest = text;
  const std::string_view word = take_word(rest);
  const auto end = std::ranges::find_if(word, [](char c) { return c == '[' || c == ':'; });
  if (end == word.begin() || end == word.end()) return tidy({}, text);
  const std::string_view program(word.begin(), end);
  const std::size_t colon = word.find(':', program.size());
  if (colon != std::string_view::npos) rest = {word.data() + colon + 1, text.data() + text.size()};
  return tidy(program, rest);
}

std::string_view unwrapped(std::string_view program, std::string_view message) {
  constexpr std::string_view kRepeated = "message repeated ";
  constexpr std::string_view kTimes = " times: [";
  if (message.starts_with(kRepeated)) {
    std::string_view rest = message.substr(kRepeated.size());
    if (parse_digits(take_word(rest)) >= 0 && rest.starts_with(kTimes)) {
      if (rest.ends_with(']')) rest.remove_suffix(1);
      message = trim(rest.substr(kTimes.size()));
    }
  }
  if (program.starts_with("slurm")) take_slurm_stamp(message);
  if (program != "kernel") return message;
  // A serial or network console may keep the level, as in "<0>[  12.345678]".
  take_severity(message);
  if (take_printk_tag(message)) take_printk_tag(message);
  return message;
}

std::string_view severity_of_priority(std::string_view priority) {
  const bool is_level = priority.size() == 1 && priority[0] >= '0' && priority[0] <= '7';
  return is_level ? kSeverities[priority[0] - '0'] : priority;
}

}  // namespace rasmine
