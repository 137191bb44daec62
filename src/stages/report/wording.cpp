#include "stages/report/wording.hpp"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <cmath>

#include "kernels/base/text.hpp"

namespace rasmine::stages::report {

Phrase about(double value) {
  if (value > 0 && value < 0.001) return "under 0.001";
  return value >= 9.95 ? say("{}", std::llround(value)) : say("{:.2g}", value);
}

Phrase tenths(double value) {
  return Phrase::own(format_tenths(value));
}

Phrase percent(double share) {
  // Nearly none is not none, and nearly all is not all.
  if (share > 0 && share < 0.001) return "under 0.1%";
  return share > 0.995 && share < 1 ? "over 99%" : about(100 * share) + "%";
}

Phrase duration_in_words(double seconds) {
  const auto in_units = [&](Micros unit, const Phrase& name) {
    const Phrase number = about(seconds / in_seconds(unit));
    return say("{} {}{}", number, name, only_if(number.text() != "1", "s"));
  };
  if (seconds >= in_seconds(3 * kDay)) return in_units(kDay, "day");
  if (seconds >= in_seconds(kHour)) return in_units(kHour, "hour");
  return seconds >= in_seconds(kMinute) ? in_units(kMinute, "minute") : in_units(kSecond, "second");
}

Phrase every(double seconds) {
  const std::string words = duration_in_words(seconds).text();
  return "every " + Phrase::own(words.starts_with("1 ") ? words.substr(2) : words);
}

std::string dates_of(Period period) {
  const auto date = [](Micros time) {
    const std::string text = format_time(time);
    return text.substr(0, text.find('T'));
  };
  const std::string first = date(period.first);
  return first == date(period.last) ? first : first + " to " + date(period.last);
}

std::string as_sentence(std::string text) {
  if (!text.empty()) text[0] = absl::ascii_toupper(text[0]);
  return text + ".";
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kMostBytes = 160;
  return abbreviated(printable(to_utf8(text)), kMostBytes);
}

}  // namespace rasmine::stages::report
