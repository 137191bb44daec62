#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/nodes/inventory_builder.hpp"

// The parts of read_inventory.
namespace rasmine::io {

struct InventoryText {
  std::string name;
  // UTF-8, and each line ends in LF.
  std::string text;
};

InventoryText read_inventory_text(const std::string& path);

// Also a list of names with no header.
void add_table_of_nodes(const InventoryText& file, InventoryBuilder& builder);

bool is_topology_yaml(std::string_view text);
// Where topologies overlap, a node has its places in the cluster's default, or else in the first.
void add_topology_yaml(const InventoryText& file, InventoryBuilder& builder);

// A line of a Slurm configuration, such as "NodeName=cn[1-4] Features=gpu". Keys are in lower case.
struct ConfLine {
  FileLine where;
  // The first key and its value.
  std::string kind;
  std::string name;
  std::map<std::string, std::string, std::less<>> values;

  std::string_view value(std::string_view key) const {
    const auto found = values.find(key);
    return found == values.end() ? std::string_view() : found->second;
  }
};

bool is_slurm_conf(std::string_view text);
// With the lines of included files in their place, and the values of DEFAULT lines filled in.
std::vector<ConfLine> read_slurm_conf(const InventoryText& file);

void add_slurm_nodes(const std::vector<ConfLine>& lines, InventoryBuilder& builder);
// Blocks and switches.
void add_slurm_topology(const std::vector<ConfLine>& lines, InventoryBuilder& builder);

}  // namespace rasmine::io
