#include "kernels/base/phrase.hpp"

#include <cmath>

namespace rasmine {
namespace {

std::string amount_text(double value) {
  if (value > 0 && value < 0.001) return "under 0.001";
  return value >= 9.95 ? format_count(std::llround(value)) : fmt::format("{:.2g}", value);
}

}  // namespace

Phrase say_amount(double value) {
  return Phrase::own(amount_text(value));
}

Phrase say_share(double share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share >= 0.9995 && share < 1) return ">99.9%";
  return say("{:.1f}%", 100 * share);
}

Phrase say_duration(double seconds) {
  const auto in_units = [&](Micros unit, std::string_view name) {
    const std::string number = amount_text(std::max(seconds, 0.0) / in_seconds(unit));
    return Phrase::own(fmt::format("{} {}{}", number, name, number == "1" ? "" : "s"));
  };
  if (seconds >= in_seconds(3 * kDay)) return in_units(kDay, "day");
  if (seconds >= in_seconds(kHour)) return in_units(kHour, "hour");
  return seconds >= in_seconds(kMinute) ? in_units(kMinute, "minute") : in_units(kSecond, "second");
}

}  // namespace rasmine
