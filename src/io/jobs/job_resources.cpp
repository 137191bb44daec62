#include "io/jobs/job_resources.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <unordered_set>

#include "io/jobs/job_values.hpp"

namespace rasmine::io {
namespace {

constexpr double kMibBytes = 1 << 20;

std::int64_t whole_mib(double mib) {
  return mib > 0 && mib < 0x1p50 ? static_cast<std::int64_t>(std::ceil(mib)) : jobs::kUnknown;
}

}  // namespace

std::string as_host_list(std::string_view text) {
  if (means_unknown(text) || equals_lower(text, "none assigned") || text == "[]") return "";
  const auto is_foreign = [](char c) {
    return c <= ' ' || c == '+' || c == ':' || c == ';' || c == '/' || c == '*' || c == '\'' ||
           c == '"';
  };
  if (std::ranges::none_of(text, is_foreign)) return std::string(text);
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  std::string list;
  std::unordered_set<std::string_view> seen;
  for (const char* const begin = text.data(); !text.empty();) {
    const bool follows_colon = text.data() != begin && text.data()[-1] == ':';
    std::string_view host = take_until(text, "+:; \t\r\n'\"");
    // PBS gives a daemon's port, as in "cn1:15002/0".
    const std::size_t slash = host.find('/');
    host = host.substr(0, slash);
    if (follows_colon && slash != host.npos && parse_digits(host) >= 0) continue;
    if (const std::size_t star = host.find('*'); star != host.npos) {
      host = parse_digits(host.substr(0, star)) < 0 ? host.substr(0, star) : host.substr(star + 1);
    }
    while (host.starts_with('(') || host.starts_with(',')) host.remove_prefix(1);
    while (host.ends_with(')') || host.ends_with(',')) host.remove_suffix(1);
    // PBS's exec_vnode has resources among its names.
    if (host.empty() || host.find('=') != host.npos || !seen.insert(host).second) continue;
    list.append(list.empty() ? "" : ",").append(host);
  }
  return list;
}

std::int64_t count_slots(std::string_view hosts) {
  std::int64_t slots = 0;
  while (!hosts.empty()) {
    std::string_view list = take_until(hosts, "+");
    take_until(list, "/");
    while (!list.empty()) {
      std::string_view item = take_until(list, ",");
      const bool is_count = item.find('*') != item.npos;
      const std::int64_t first = count_or_unknown(take_until(item, "*-"));
      const std::int64_t last = item.empty() ? first : count_or_unknown(item);
      slots += std::max<std::int64_t>(is_count ? last : last - first + 1, 0);
    }
  }
  return slots > 0 ? slots : jobs::kUnknown;
}

std::int64_t count_in_chunks(std::string_view request, std::string_view resource) {
  constexpr std::int64_t kMostInChunk = 1'000'000;
  std::int64_t sum = jobs::kUnknown;
  for (request = take_until(request, "#"); !request.empty();) {
    std::string_view chunk = take_until(request, "+");
    const std::int64_t times =
        std::max<std::int64_t>(parse_digits(chunk.substr(0, chunk.find(':'))), 1);
    while (!chunk.empty()) {
      std::string_view item = take_until(chunk, ":");
      const std::int64_t each = take_until(item, "=") == resource ? parse_digits(item) : -1;
      if (each < 0 || std::max(each, times) > kMostInChunk) continue;
      sum = std::max<std::int64_t>(sum, 0) + times * each;
    }
  }
  return sum;
}

std::int64_t count_gpus(std::string_view resources) {
  if (means_unknown(resources) || resources.ends_with('+')) return jobs::kUnknown;
  std::int64_t untyped = 0;
  std::int64_t typed = 0;
  while (!resources.empty()) {
    std::string_view item = trim(take_until(resources, ","));
    if (item.starts_with("gres/") || item.starts_with("gres:")) item.remove_prefix(5);
    const std::string_view name = item.substr(0, item.find_first_of(":="));
    // Some versions of Slurm print the number that "gpu" hashes to.
    const bool is_gpu = name == "gpu" || name == "7696487";
    // Slurm's database numbers a site's own resources from 1001 on, and they may be GPUs.
    if (!is_gpu && parse_digits(name) > 1000) return jobs::kUnknown;
    if (!is_gpu) continue;
    item = item.substr(0, item.find('('));
    const std::size_t last = item.find_last_of(":=");
    const bool has_count = last != item.npos && last + 1 < item.size() &&
                           (item[last] == '=' || absl::ascii_isdigit(item[last + 1]));
    const std::int64_t count = has_count ? count_or_unknown(item.substr(last + 1)) : 1;
    if (count == jobs::kUnknown) return count;
    const bool has_type = has_count ? last > name.size() : last != item.npos;
    (has_type ? typed : untyped) += count;
  }
  return std::max(untyped, typed);
}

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
  const std::optional<double> number = parse_decimal(text.substr(0, digits));
  return number ? std::optional(*number * unit_bytes) : std::nullopt;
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
