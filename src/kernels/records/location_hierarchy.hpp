#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/records/pattern.hpp"

namespace rasmine {
namespace nodes {
class NodeNames;
}

struct LocationLevel {
  std::string name;
  // Its first group, or else its whole match, is the place that a location lies in. Empty for a
  // level that only the inventory has.
  std::string pattern;
  // For the node level: other locations, such as switches, are none of the machine's nodes.
  bool only = false;

  bool operator==(const LocationLevel&) const = default;
};

// The places that a location lies in, from the smallest to the largest: node, midplane, rack.
class LocationHierarchy {
 public:
  // One level, "node", at which each location is its own place.
  LocationHierarchy() : levels_{{"node", ".+"}} {}
  explicit LocationHierarchy(std::vector<LocationLevel> levels) : levels_(std::move(levels)) {}

  const std::vector<LocationLevel>& levels() const { return levels_; }

  // Throws InputError, listing the levels, if there is none of that name.
  std::size_t level(std::string_view name) const;

  // Empty if `location` lies in no place of that level, as a link card lies in no node. This runs a
  // regular expression, so call it once for each distinct location.
  std::string_view place(std::size_t level, std::string_view location) const;
  // Its place at the node level, or else the location itself.
  std::string_view node_of(std::string_view location) const;
  // Whether what node_of gave counts among the machine's nodes.
  bool is_node(std::string_view name) const;

  // From now on a host goes by its short name, and the inventory's levels join the others.
  void set_names(std::shared_ptr<const nodes::NodeNames> names);
  // Null for a store or model of format 1, which takes every name as it is.
  const nodes::NodeNames* names() const { return names_.get(); }

  // Adds the levels of another profile, for a store of several formats. Where both have a level,
  // the result does not depend on which came first.
  void merge(const LocationHierarchy& other);

  bool operator==(const LocationHierarchy& other) const;

 private:
  std::string_view match(std::size_t level, std::string_view location) const;

  std::vector<LocationLevel> levels_;
  std::shared_ptr<const nodes::NodeNames> names_;
  mutable std::vector<Pattern> compiled_;
};

}  // namespace rasmine
