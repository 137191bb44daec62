#include "io/nodes/inventory_file.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "io/nodes/inventory_formats.hpp"
#include "io/text/record_source.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "kernels/nodes/host_list.hpp"

namespace rasmine::io {

void FileLine::fail(std::string_view cause) const {
  throw InputError(fmt::format("{}:{}: {}", file, line, cause));
}

void InventoryBuilder::spend(std::uint64_t steps, const FileLine& where) {
  constexpr std::uint64_t kMostSteps = 20'000'000;
  if ((steps_ += steps) <= kMostSteps) return;
  where.fail(fmt::format("the lists name hosts more often than the limit of {} times in all",
                         format_count(kMostSteps)));
}

void InventoryBuilder::expand(std::string_view list, const FileLine& where,
                              absl::FunctionRef<void(std::string_view)> visit) {
  const char* fault = nodes::expand_host_list(list, [&](std::string_view name) {
    spend(1, where);
    visit(name);
  });
  if (fault != nullptr) where.fail(fmt::format("{}: {}", fault, abbreviated(list, 80)));
}

NodeNumber InventoryBuilder::add_node(std::string_view name, const FileLine& where) {
  if (const auto known = find_node(name)) return *known;
  if (names_.size() == kMostInventoryNodes) {
    where.fail(fmt::format("the inventory has more than the limit of {} nodes",
                           format_count(kMostInventoryNodes)));
  }
  const auto node = static_cast<NodeNumber>(names_.size());
  node_of_name_.emplace(names_.emplace_back(name), node);
  return node;
}

std::optional<NodeNumber> InventoryBuilder::find_node(std::string_view name) const {
  const auto found = node_of_name_.find(absl::string_view(name.data(), name.size()));
  return found == node_of_name_.end() ? std::nullopt : std::optional(found->second);
}

void InventoryBuilder::add_alias(NodeNumber node, std::string_view name) {
  if (name != names_[node]) aliases_.emplace(name, names_[node]);
}

std::size_t InventoryBuilder::add_level(std::string name, const FileLine& where) {
  const auto known = std::ranges::find(levels_, name, &LevelPlaces::name);
  if (known != levels_.end()) return known - levels_.begin();
  if (levels_.size() == kMostInventoryLevels) {
    where.fail(
        fmt::format("the inventory has more than the limit of {} levels", kMostInventoryLevels));
  }
  levels_.emplace_back().name = std::move(name);
  return levels_.size() - 1;
}

void InventoryBuilder::put(NodeNumber node, std::size_t level, std::string_view place,
                           const FileLine& where) {
  if (place.empty()) return;
  LevelPlaces& into = levels_[level];
  if (place.size() > kLongestPlaceBytes) {
    where.fail(fmt::format("the {} is longer than the limit of {} bytes", into.name,
                           format_count(kLongestPlaceBytes)));
  }
  into.place_of_node.resize(names_.size());
  std::uint32_t& held = into.place_of_node[node];
  if (held != 0 && keeps_first_places_) return;
  const auto [entry, is_new] =
      into.number_of_place.try_emplace(absl::string_view(place.data(), place.size()),
                                       static_cast<std::uint32_t>(into.places.size()));
  if (is_new) into.places.emplace_back(place);
  if (held != 0 && held != entry->second) {
    where.fail(fmt::format("{} is in two places of the level '{}': {} here, and {} above",
                           names_[node], into.name, place, into.places[held]));
  }
  held = entry->second;
}

nodes::Inventory InventoryBuilder::finish() const {
  std::vector<NodeNumber> order(names_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](NodeNumber a, NodeNumber b) { return names_[a] < names_[b]; });
  nodes::Inventory inventory;
  for (const NodeNumber node : order) inventory.nodes.push_back(names_[node]);
  for (const auto& [name, node] : aliases_) inventory.aliases.push_back({name, node});

  std::vector<const LevelPlaces*> levels;
  for (const LevelPlaces& level : levels_) {
    if (level.places.size() > 1) levels.push_back(&level);
  }
  std::ranges::sort(levels, [](const LevelPlaces* a, const LevelPlaces* b) {
    if (a->places.size() != b->places.size()) return a->places.size() > b->places.size();
    return a->name < b->name;
  });
  for (const LevelPlaces* level : levels) {
    nodes::InventoryLevel& out = inventory.levels.emplace_back();
    out.name = level->name;
    for (const NodeNumber node : order) {
      const bool is_placed = node < level->place_of_node.size();
      out.places.push_back(level->places[is_placed ? level->place_of_node[node] : 0]);
    }
  }
  return inventory;
}

InventoryText read_inventory_text(const std::string& path) {
  constexpr std::size_t kMostBytes = 256'000'000;
  TextInput input(path);
  LineReader lines(input);
  InventoryText file{input.name(), {}};
  while (const auto line = lines.next()) {
    append_as_utf8(*line, file.text);
    file.text += '\n';
    if (file.text.size() > kMostBytes) {
      lines.fail(
          fmt::format("the inventory is longer than the limit of {}", format_bytes(kMostBytes)));
    }
  }
  // A space pasted from a web page must not make another place.
  absl::StrReplaceAll({{"\u00a0", " "}}, &file.text);
  return file;
}

nodes::Inventory read_inventory(const std::string& path) {
  const InventoryText file = read_inventory_text(path);
  InventoryBuilder builder;
  const bool is_conf = is_slurm_conf(file.text);
  if (is_topology_yaml(file.text)) {
    add_topology_yaml(file, builder);
  } else if (is_conf) {
    add_slurm_conf(file, builder);
  } else {
    add_table_of_nodes(file, builder);
  }
  if (builder.size() == 0) {
    throw InputError(
        fmt::format("{} lists no nodes{}", file.name,
                    is_conf ? ": it has no NodeName=, SwitchName= or BlockName=" : ""));
  }
  return builder.finish();
}

}  // namespace rasmine::io
