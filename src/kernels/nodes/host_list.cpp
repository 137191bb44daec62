#include "kernels/nodes/host_list.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace rasmine::nodes {
namespace {

constexpr std::size_t kLongestHostName = 255;
constexpr std::size_t kMostRangeDigits = 18;

// "007-120" or "7".
struct NumberRange {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::size_t width = 0;
};

// Cuts the text before the next comma outside brackets.
std::string_view take_item(std::string_view& rest) {
  std::size_t end = 0;
  for (bool within = false; end < rest.size() && (within || rest[end] != ','); ++end) {
    within = rest[end] == '[' || (within && rest[end] != ']');
  }
  const std::string_view item = rest.substr(0, end);
  rest.remove_prefix(std::min(end + 1, rest.size()));
  return item;
}

bool read_number(std::string_view digits, std::uint64_t& number) {
  const char* const end = digits.data() + digits.size();
  return !digits.empty() && digits.size() <= kMostRangeDigits &&
         std::from_chars(digits.data(), end, number).ptr == end;
}

bool read_range(std::string_view text, NumberRange& range) {
  const std::size_t dash = text.find('-');
  range.width = std::min(dash, text.size());
  return read_number(text.substr(0, dash), range.first) &&
         read_number(dash == text.npos ? text : text.substr(dash + 1), range.last);
}

// Counts stop at one past the limit, so they cannot overflow.
std::uint64_t capped(std::uint64_t count) {
  return std::min(count, kMostHostsInList + 1);
}

const char* count_names(std::string_view item, std::uint64_t& count) {
  count = 1;
  std::size_t length = 0;
  for (std::size_t open; (open = item.find_first_of("[]")) != item.npos;) {
    if (item[open] == ']') return "the host list closes a bracket that it did not open";
    const std::size_t close = item.find(']', open);
    if (close == item.npos) return "the host list leaves a bracket open; it may have been cut off";
    std::string_view ranges = item.substr(open + 1, close - open - 1);
    std::uint64_t numbers = 0;
    if (ranges.empty() || ranges.back() == ',') return "the host list has an empty range";
    while (!ranges.empty()) {
      NumberRange range;
      if (!read_range(take_item(ranges), range)) {
        return "the host list's brackets hold something other than numbers and ranges";
      }
      if (range.last < range.first) return "the host list has a range that runs backwards";
      numbers = capped(numbers + capped(range.last - range.first + 1));
    }
    count = capped(count * numbers);
    length += open + 1;
    item.remove_prefix(close + 1);
  }
  if (length + item.size() > kLongestHostName) return "a host's name is longer than 255 bytes";
  return nullptr;
}

void expand_item(std::string& name, std::string_view rest,
                 absl::FunctionRef<void(std::string_view)> visit) {
  const std::size_t open = rest.find('[');
  name.append(rest.substr(0, open));
  if (open == rest.npos) return visit(name);
  const std::size_t close = rest.find(']', open);
  const std::size_t stem = name.size();
  for (std::string_view ranges = rest.substr(open + 1, close - open - 1); !ranges.empty();) {
    NumberRange range;
    read_range(take_item(ranges), range);
    for (std::uint64_t number = range.first; number <= range.last; ++number) {
      char digits[kMostRangeDigits];
      const std::size_t length = std::to_chars(digits, std::end(digits), number).ptr - digits;
      name.resize(stem);
      name.append(range.width - std::min(range.width, length), '0').append(digits, length);
      close + 1 == rest.size() ? visit(name) : expand_item(name, rest.substr(close + 1), visit);
    }
  }
}

constexpr std::size_t kLongestPlainName = 255;
constexpr std::size_t kMostFoldedDigits = 9;
// Slurm refuses a range of more than 65,536 hosts.
constexpr std::uint32_t kLongestFoldedRange = 65'536;

// The digits that end a name: how many, and their value.
using Ending = std::pair<std::size_t, std::uint32_t>;

std::string padded(std::uint32_t number, std::size_t width) {
  return fmt::format("{:0{}}", number, width);
}

std::string fold_endings(const std::set<Ending>& endings) {
  std::vector<std::string> ranges;
  for (auto next = endings.begin(); next != endings.end();) {
    const auto [width, first] = *next;
    std::uint32_t last = first;
    while (++next != endings.end() && last - first + 1 < kLongestFoldedRange &&
           *next == Ending(padded(last + 1, width).size(), last + 1)) {
      ++last;
    }
    ranges.push_back(padded(first, width) + (last == first ? "" : "-" + padded(last, width)));
  }
  return endings.size() == 1 ? ranges[0] : "[" + absl::StrJoin(ranges, ",") + "]";
}

}  // namespace

bool is_host_list(std::string_view text) {
  const std::size_t mark = text.find_first_of("[,");
  if (mark == text.npos || mark == 0) return false;
  const auto could_be_in_list = [](unsigned char c) {
    return absl::ascii_isalnum(c) || std::string_view("[],.-_+").find(c) != std::string_view::npos;
  };
  const std::size_t open = text.find('[');
  return std::ranges::all_of(text, could_be_in_list) &&
         (open >= text.size() - 1 || !absl::ascii_isalpha(text[open + 1]));
}

const char* find_host_list_fault(std::string_view list) {
  std::uint64_t total = 0;
  while (!list.empty()) {
    const std::string_view item = take_item(list);
    std::uint64_t count = 0;
    if (const char* fault = count_names(item, count)) return fault;
    total += item.empty() ? 0 : count;
    if (total > kMostHostsInList) return "the host list names more than the limit of 262,144 hosts";
  }
  return nullptr;
}

std::uint64_t count_hosts(std::string_view list) {
  std::uint64_t total = 0;
  while (!list.empty()) {
    const std::string_view item = take_item(list);
    std::uint64_t count = 0;
    if (!item.empty() && count_names(item, count) == nullptr) total += count;
  }
  return total;
}

const char* expand_host_list(std::string_view list,
                             absl::FunctionRef<void(std::string_view)> visit) {
  // Most jobs have one node.
  const auto is_syntax = [](char c) { return c == '[' || c == ']' || c == ','; };
  if (!list.empty() && list.size() <= kLongestHostName && std::ranges::none_of(list, is_syntax)) {
    visit(list);
    return nullptr;
  }
  if (const char* fault = find_host_list_fault(list)) return fault;
  for (std::string name; !list.empty(); name.clear()) {
    const std::string_view item = take_item(list);
    if (!item.empty()) expand_item(name, item, visit);
  }
  return nullptr;
}

bool is_plain_host_name(std::string_view name) {
  const auto is_plain = [](unsigned char c) {
    return absl::ascii_isalnum(c) || c == '.' || c == '-' || c == '_';
  };
  return !name.empty() && name.size() <= kLongestPlainName && absl::ascii_isalnum(name[0]) &&
         std::ranges::all_of(name, is_plain) && !absl::EqualsIgnoreCase(std::string(name), "all");
}

std::string fold_host_list(std::span<const std::string> names) {
  // A name that is not folded has no endings, and comes before those that it is the stem of.
  std::map<std::pair<std::string, bool>, std::set<Ending>> stems;
  for (const std::string& name : names) {
    if (!is_plain_host_name(name)) continue;
    const std::size_t stem = name.find_last_not_of("0123456789") + 1;
    Ending ending(name.size() - stem, 0);
    if (stem == 0 || ending.first == 0 || ending.first > kMostFoldedDigits) {
      stems[{name, false}];
      continue;
    }
    std::from_chars(name.data() + stem, name.data() + name.size(), ending.second);
    stems[{name.substr(0, stem), true}].insert(ending);
  }
  std::vector<std::string> items;
  for (const auto& [stem, endings] : stems) {
    items.push_back(stem.first + (endings.empty() ? "" : fold_endings(endings)));
  }
  return absl::StrJoin(items, ",");
}

}  // namespace rasmine::nodes
