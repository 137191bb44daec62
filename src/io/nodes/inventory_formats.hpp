#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/nodes/inventory.hpp"

// The parts of read_inventory.
namespace rasmine::io {

inline constexpr std::size_t kMostInventoryNodes = 1'000'000;
inline constexpr std::size_t kMostInventoryLevels = 64;
inline constexpr std::size_t kLongestPlaceBytes = 1000;

using NodeNumber = std::uint32_t;

struct FileLine {
  std::string file;
  std::uint64_t line = 0;

  // Throws InputError.
  [[noreturn]] void fail(std::string_view cause) const;
};

// Gathers nodes and their places in any order, and keeps the limits.
class InventoryBuilder {
 public:
  // Visits each name of a host list.
  void expand(std::string_view list, const FileLine& where,
              absl::FunctionRef<void(std::string_view)> visit);
  // Counts steps of work, since a short file can name long lists again and again.
  void spend(std::uint64_t steps, const FileLine& where);

  NodeNumber add_node(std::string_view name, const FileLine& where);
  std::optional<NodeNumber> find_node(std::string_view name) const;
  void add_alias(NodeNumber node, std::string_view name);
  std::size_t size() const { return names_.size(); }

  // Finds the level if it is there already.
  std::size_t add_level(std::string name, const FileLine& where);
  // An empty place changes nothing, and a second one at a level is an error.
  void put(NodeNumber node, std::size_t level, std::string_view place, const FileLine& where);
  // From now on a second place is passed over.
  void keep_first_places() { keeps_first_places_ = true; }

  // Leaves out the levels that have no places.
  nodes::Inventory finish() const;

 private:
  struct LevelPlaces {
    std::string name;
    std::vector<std::string> places{""};
    absl::flat_hash_map<std::string, std::uint32_t> number_of_place;
    std::vector<std::uint32_t> place_of_node;
  };

  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, NodeNumber> node_of_name_;
  std::set<std::pair<std::string, std::string>> aliases_;
  std::vector<LevelPlaces> levels_;
  std::uint64_t steps_ = 0;
  bool keeps_first_places_ = false;
};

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
void add_slurm_conf(const InventoryText& file, InventoryBuilder& builder);
// Blocks and switches.
void add_slurm_topology(const std::vector<ConfLine>& lines, InventoryBuilder& builder);

}  // namespace rasmine::io
