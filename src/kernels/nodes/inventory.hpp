#pragma once

#include <string>
#include <vector>

#include "kernels/base/fields.hpp"

namespace rasmine::nodes {

// A level above the nodes, such as rack, switch or model.
struct InventoryLevel {
  std::string name;
  // For each node of the inventory; empty for one that is in none.
  std::vector<std::string> places;

  bool operator==(const InventoryLevel&) const = default;
  RASMINE_FIELDS(name, places)
};

// Another name of a node: Slurm's NodeHostname or NodeAddr.
struct NodeAlias {
  std::string name;
  std::string node;

  bool operator==(const NodeAlias&) const = default;
  RASMINE_FIELDS(name, node)
};

// All nodes of a machine, failed or not.
struct Inventory {
  // Sorted, each once, and spelt as in the file.
  std::vector<std::string> nodes;
  // The level with the most places first.
  std::vector<InventoryLevel> levels;
  // Sorted. Several nodes may have the same one.
  std::vector<NodeAlias> aliases{};

  bool operator==(const Inventory&) const = default;
  RASMINE_FIELDS(nodes, levels, aliases)
};

}  // namespace rasmine::nodes
