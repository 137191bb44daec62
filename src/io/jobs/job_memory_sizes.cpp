#include "io/jobs/job_memory_sizes.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>
#include <string>

namespace rasmine::io {
namespace {

constexpr double kMibBytes = 1 << 20;

std::int64_t whole_mib(double mib) {
  return mib > 0 && mib < 0x1p50 ? static_cast<std::int64_t>(std::ceil(mib)) : jobs::kUnknown;
}

}  // namespace

std::optional<double> parse_bytes(std::string_view text, double unit_bytes) {
  constexpr std::string_view kUnits = "bkmgtp";
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  std::string_view unit = text.substr(digits);
  if (unit.size() == 2 && absl::ascii_tolower(unit[1]) == 'b') unit.remove_suffix(1);
  // Slurm writes no memory as "0?".
  if (text == "0?") return 0;
  if (!unit.empty()) {
    const std::size_t power = kUnits.find(absl::ascii_tolower(unit[0]));
    if (unit.size() > 1 || power == kUnits.npos) return std::nullopt;
    unit_bytes = std::ldexp(1.0, 10 * static_cast<int>(power));
  }
  double number = 0;
  if (!absl::SimpleAtod(std::string(text.substr(0, digits)), &number)) return std::nullopt;
  return number * unit_bytes;
}

std::optional<std::int64_t> parse_mib(std::string_view text, double unit_bytes) {
  const std::optional<double> bytes = parse_bytes(text, unit_bytes);
  return bytes ? std::optional(whole_mib(*bytes / kMibBytes)) : std::nullopt;
}

std::int64_t memory_per_node(std::int64_t mib, std::int64_t parts, std::int64_t nodes) {
  if (mib < 0 || parts < 0) return jobs::kUnknown;
  return whole_mib(static_cast<double>(mib) * static_cast<double>(parts) /
                   static_cast<double>(std::max<std::int64_t>(nodes, 1)));
}

std::int64_t memory_asked_for(std::string_view text, const jobs::Job& job) {
  if (text.empty()) return jobs::kUnknown;
  const char per = text.back();
  if (per == 'n' || per == 'c') text.remove_suffix(1);
  const std::int64_t mib = parse_mib(text, kMibBytes).value_or(jobs::kUnknown);
  return per == 'n' ? mib : memory_per_node(mib, per == 'c' ? job.cpus : 1, job.nodes);
}

std::int64_t memory_used_by(std::string_view text) {
  return text.empty() ? jobs::kUnknown : parse_mib(text, 1).value_or(jobs::kUnknown);
}

}  // namespace rasmine::io
