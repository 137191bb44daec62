#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <set>
#include <span>

#include "io/nodes/inventory_formats.hpp"

namespace rasmine::io {
namespace {

// The nodes that each name stands for.
using NodeSets = std::map<std::string, std::vector<InventoryBuilder::Node>, std::less<>>;

// Slurm pairs the names of two lists by their order. A single name is that of all the nodes.
void add_node_aliases(const ConfLine& line, std::span<const InventoryBuilder::Node> named,
                      InventoryBuilder& builder) {
  for (const char* key : {"nodehostname", "nodeaddr"}) {
    if (line.value(key).empty()) continue;
    std::vector<std::string> names;
    builder.expand(line.value(key), line.where,
                   [&](std::string_view name) { names.emplace_back(name); });
    if (names.size() != 1 && names.size() < named.size())
      line.where.fail("NodeHostname= or NodeAddr= has fewer names than NodeName=");
    for (std::size_t i = 0; i < named.size(); ++i)
      builder.add_alias(named[i], names[names.size() == 1 ? 0 : i]);
  }
}

// A node's place at the level "features" is all of them together. Returns the nodes of each.
NodeSets add_named_nodes(const std::vector<ConfLine>& lines, InventoryBuilder& builder) {
  NodeSets with_feature;
  const std::size_t level = builder.add_level("features", {});
  for (const ConfLine& line : lines) {
    if (line.kind != "nodename") continue;
    if (line.name.empty()) line.where.fail("NodeName= names no node");
    // Such nodes do not exist yet, and would flatter the availability.
    if (absl::AsciiStrToLower(std::string(line.value("state"))).starts_with("future")) continue;
    std::set<std::string> features =
        absl::StrSplit(std::string(line.value("features")), ',', absl::SkipEmpty());
    const std::string place = absl::StrJoin(features, "+");
    std::vector<InventoryBuilder::Node> named;
    builder.expand(line.name, line.where, [&](std::string_view name) {
      const InventoryBuilder::Node node = named.emplace_back(builder.add_node(name, line.where));
      builder.put(node, level, place, line.where);
      builder.spend(features.size(), line.where);
      for (const std::string& feature : features) with_feature[feature].push_back(node);
    });
    add_node_aliases(line, named, builder);
  }
  return with_feature;
}

std::vector<InventoryBuilder::Node> listed_nodes(const ConfLine& line, const NodeSets& sets,
                                                 InventoryBuilder& builder) {
  std::vector<InventoryBuilder::Node> members;
  builder.expand(line.value("nodes"), line.where, [&](std::string_view name) {
    if (const auto set = sets.find(name); set != sets.end()) {
      builder.spend(set->second.size(), line.where);
      members.insert(members.end(), set->second.begin(), set->second.end());
    } else if (const auto node = builder.find_node(name)) {
      members.push_back(*node);
    }
  });
  return members;
}

// Partitions are a level only if they do not overlap. One of all nodes tells nothing, and is
// ignored.
void add_partitions(const std::vector<ConfLine>& lines, const NodeSets& with_feature,
                    InventoryBuilder& builder) {
  NodeSets sets;
  for (const ConfLine& line : lines) {
    if (line.kind != "nodeset") continue;
    auto members = listed_nodes(line, {}, builder);
    if (const auto more = with_feature.find(line.value("features")); more != with_feature.end()) {
      builder.spend(more->second.size(), line.where);
      members.insert(members.end(), more->second.begin(), more->second.end());
    }
    sets[line.name] = std::move(members);
  }
  std::map<std::string, std::set<InventoryBuilder::Node>> partitions;
  for (const ConfLine& line : lines) {
    if (line.kind == "partitionname") {
      const auto listed = listed_nodes(line, sets, builder);
      partitions[line.name].insert(listed.begin(), listed.end());
    } else if (const auto node = builder.find_node(line.name); node && line.kind == "nodename") {
      // `scontrol show node` names each node's partitions.
      builder.expand(line.value("partitions"), line.where,
                     [&](std::string_view name) { partitions[std::string(name)].insert(*node); });
    }
  }
  std::vector<std::string_view> partition_of(builder.size());
  for (const auto& [name, members] : partitions) {
    if (members.size() == builder.size()) continue;
    for (const InventoryBuilder::Node node : members) {
      if (!std::exchange(partition_of[node], name).empty()) return;
    }
  }
  const std::size_t level = builder.add_level("partition", {});
  for (InventoryBuilder::Node node = 0; node < partition_of.size(); ++node)
    builder.put(node, level, partition_of[node], lines.front().where);
}

}  // namespace

void add_slurm_nodes(const std::vector<ConfLine>& lines, InventoryBuilder& builder) {
  add_partitions(lines, add_named_nodes(lines, builder), builder);
  add_slurm_topology(lines, builder);
}

}  // namespace rasmine::io
