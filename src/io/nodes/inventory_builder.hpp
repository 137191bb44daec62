#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/nodes/inventory.hpp"

namespace rasmine::io {

inline constexpr std::size_t kMostInventoryNodes = 1'000'000;
inline constexpr std::size_t kMostInventoryLevels = 64;
inline constexpr std::size_t kLongestPlaceBytes = 1000;

struct FileLine {
  std::string file;
  std::uint64_t line = 0;

  // Throws InputError.
  [[noreturn]] void fail(std::string_view cause) const;
};

// Gathers nodes and their places in any order, and keeps the limits.
class InventoryBuilder {
 public:
  using Node = std::uint32_t;

  // Visits each name of a host list.
  void expand(std::string_view list, const FileLine& where,
              absl::FunctionRef<void(std::string_view)> visit);
  // Counts steps of work, since a short file can name long lists again and again.
  void spend(std::uint64_t steps, const FileLine& where);

  Node add_node(std::string_view name, const FileLine& where);
  std::optional<Node> find_node(std::string_view name) const;
  void add_alias(Node node, std::string_view name);
  std::size_t size() const { return names_.size(); }

  // Finds the level if it is there already.
  std::size_t add_level(std::string name, const FileLine& where);
  // An empty place changes nothing, and a second one at a level is an error.
  void put(Node node, std::size_t level, std::string_view place, const FileLine& where);
  // From now on a second place is passed over.
  void keep_first_places() { keeps_first_places_ = true; }

  // Leaves out the levels that have no places.
  nodes::Inventory finish() const;

 private:
  struct Level {
    std::string name;
    std::vector<std::string> places{""};
    absl::flat_hash_map<std::string, std::uint32_t> number_of_place;
    std::vector<std::uint32_t> place_of_node;
  };

  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, Node> node_of_name_;
  std::set<std::pair<std::string, std::string>> aliases_;
  std::vector<Level> levels_;
  std::uint64_t steps_ = 0;
  bool keeps_first_places_ = false;
};

}  // namespace rasmine::io
