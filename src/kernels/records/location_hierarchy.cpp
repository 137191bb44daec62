#include "kernels/records/location_hierarchy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "kernels/base/error.hpp"
#include "kernels/nodes/node_names.hpp"

namespace rasmine {
namespace {

constexpr std::string_view kNodeLevel = "node";

}  // namespace

std::size_t LocationHierarchy::level(std::string_view name) const {
  std::string names;
  for (std::size_t i = 0; i < levels_.size(); ++i) {
    if (levels_[i].name == name) return i;
    names += (i == 0 ? "" : ", ") + levels_[i].name;
  }
  throw InputError(
      fmt::format("this log's profile has no location level '{}'; it has {}. An inventory "
                  "(ingest --nodes) or a profile's [[level]] adds one",
                  name, names));
}

std::string_view LocationHierarchy::place(std::size_t level, std::string_view location) const {
  if (!names_) return match(level, location);
  if (levels_.at(level).name == kNodeLevel) return names_->node(match(level, location));
  const std::vector<nodes::InventoryLevel>& listed = names_->inventory().levels;
  const auto found = std::ranges::find(listed, levels_[level].name, &nodes::InventoryLevel::name);
  if (found != listed.end()) {
    const std::string_view place = names_->place(found - listed.begin(), node_of(location));
    if (!place.empty()) return place;
  }
  return match(level, location);
}

std::string_view LocationHierarchy::node_of(std::string_view location) const {
  const auto level = std::ranges::find(levels_, kNodeLevel, &LocationLevel::name);
  std::string_view node = level == levels_.end() ? "" : match(level - levels_.begin(), location);
  if (node.empty()) node = location;
  return names_ ? names_->node(node) : node;
}

bool LocationHierarchy::is_node(std::string_view name) const {
  const auto level = std::ranges::find(levels_, kNodeLevel, &LocationLevel::name);
  if (level == levels_.end() || !level->only) return !name.empty();
  return (names_ && names_->is_listed(name)) || !match(level - levels_.begin(), name).empty();
}

void LocationHierarchy::set_names(std::shared_ptr<const nodes::NodeNames> names) {
  names_ = std::move(names);
  for (const nodes::InventoryLevel& level : names_->inventory().levels) {
    if (std::ranges::count(levels_, level.name, &LocationLevel::name) == 0) {
      levels_.push_back({level.name, ""});
    }
  }
}

bool LocationHierarchy::operator==(const LocationHierarchy& other) const {
  // A model with names takes over from one without, whose past differs only for full names.
  return levels_ == other.levels_ &&
         (!names_ || !other.names_ || names_->shared_names() == other.names_->shared_names());
}

std::string_view LocationHierarchy::match(std::size_t level, std::string_view location) const {
  const std::string& pattern = levels_.at(level).pattern;
  if (pattern.empty()) return {};
  if (pattern == ".+" && location.find('\n') == location.npos) return location;
  while (compiled_.size() < levels_.size())
    compiled_.emplace_back(levels_[compiled_.size()].pattern);
  std::array<std::string_view, Pattern::kMostGroups> groups;
  if (!compiled_.at(level).search(location, 0, groups)) return {};
  const auto group = std::find_if(groups.begin() + 1, groups.end(),
                                  [](std::string_view text) { return text.data() != nullptr; });
  return group == groups.end() ? groups[0] : *group;
}

void LocationHierarchy::merge(const LocationHierarchy& other) {
  compiled_.clear();
  for (const LocationLevel& theirs : other.levels_) {
    const auto ours = std::ranges::find(levels_, theirs.name, &LocationLevel::name);
    if (ours == levels_.end()) {
      levels_.push_back(theirs);
      continue;
    }
    ours->only = ours->only && theirs.only;
    if (ours->pattern != theirs.pattern) {
      // The first alternative wins, and ".+", which takes anything, sorts last this way.
      const auto [last, first] = std::minmax(ours->pattern, theirs.pattern);
      ours->pattern = fmt::format("(?:{})|(?:{})", first, last);
    }
  }
}

}  // namespace rasmine
