#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "io/nodes/inventory_formats.hpp"

namespace rasmine::io {
namespace {

constexpr int kMostSwitchTiers = 16;

struct NetworkSwitch {
  const ConfLine* line = nullptr;
  std::vector<const NetworkSwitch*> parents;
  std::vector<NetworkSwitch*> children;
  // 1 for a leaf, and one more than its highest child for any other.
  int tier = 0;
};

using NetworkSwitches = std::map<std::string, NetworkSwitch, std::less<>>;
// In order of their names.
using SwitchNames = std::vector<std::string_view>;

int settle_tier(NetworkSwitch& at, int depth) {
  if (at.tier == 0 && depth <= kMostSwitchTiers) {
    int below = 0;
    for (NetworkSwitch* child : at.children)
      below = std::max(below, settle_tier(*child, depth + 1));
    at.tier = below + 1;
  }
  if (at.tier == 0 || at.tier > kMostSwitchTiers) {
    at.line->where.fail(fmt::format("the switch {} lies below itself, or in more than {} tiers",
                                    at.line->name, kMostSwitchTiers));
  }
  return at.tier;
}

NetworkSwitches link_switches(const std::vector<ConfLine>& lines, InventoryBuilder& builder) {
  NetworkSwitches switches;
  for (const ConfLine& line : lines) {
    if (line.kind != "switchname") continue;
    if (std::exchange(switches[line.name].line, &line) != nullptr) {
      line.where.fail(fmt::format("the switch {} is defined twice", line.name));
    }
  }
  for (auto& entry : switches) {
    NetworkSwitch& parent = entry.second;
    const FileLine& where = parent.line->where;
    builder.expand(parent.line->value("switches"), where, [&](std::string_view name) {
      const auto child = switches.find(name);
      if (child == switches.end()) where.fail(fmt::format("no line defines the switch {}", name));
      parent.children.push_back(&child->second);
      child->second.parents.push_back(&parent);
    });
  }
  for (auto& entry : switches) settle_tier(entry.second, 1);
  return switches;
}

// A node can hang on several leaves, and in a fat tree each leaf hangs on several spines. Their
// place is then the group of them: "s1+s2", or "s1..s8".
class SwitchPlaces {
 public:
  SwitchPlaces(const NetworkSwitches& switches, InventoryBuilder& builder)
      : switches_(switches), builder_(builder) {}

  // One for each tier.
  const std::vector<std::string>& above(const SwitchNames& leaves) {
    const auto [entry, is_new] = places_above_.try_emplace(leaves);
    if (!is_new) return entry->second;
    std::vector<SwitchNames> tiers;
    std::set<const NetworkSwitch*> seen;
    std::vector<const NetworkSwitch*> waiting;
    for (const std::string_view leaf : leaves) waiting.push_back(&switches_.find(leaf)->second);
    while (!waiting.empty()) {
      const NetworkSwitch* at = waiting.back();
      waiting.pop_back();
      if (!seen.insert(at).second) continue;
      builder_.spend(at->parents.size(), at->line->where);
      tiers.resize(std::max<std::size_t>(tiers.size(), at->tier));
      tiers[at->tier - 1].push_back(at->line->name);
      waiting.insert(waiting.end(), at->parents.begin(), at->parents.end());
    }
    for (SwitchNames& group : tiers) {
      std::ranges::sort(group);
      entry->second.push_back(name_of_group(group));
    }
    return entry->second;
  }

 private:
  std::string name_of_group(const SwitchNames& group) {
    constexpr std::size_t kMostSpeltOut = 3;
    if (group.size() <= kMostSpeltOut) {
      return absl::StrJoin(std::vector<std::string>(group.begin(), group.end()), "+");
    }
    const std::string name = fmt::format("{}..{}", group.front(), group.back());
    auto& namesakes = groups_of_name_[name];
    const std::size_t number = namesakes.try_emplace(group, namesakes.size() + 1).first->second;
    return number == 1 ? name : fmt::format("{}-{}", name, number);
  }

  const NetworkSwitches& switches_;
  InventoryBuilder& builder_;
  std::map<SwitchNames, std::vector<std::string>> places_above_;
  std::map<std::string, std::map<SwitchNames, std::size_t>> groups_of_name_;
};

void add_blocks(const std::vector<ConfLine>& lines, InventoryBuilder& builder) {
  const std::size_t level = builder.add_level("block", {});
  for (const ConfLine& line : lines) {
    if (line.kind != "blockname") continue;
    builder.expand(line.value("nodes"), line.where, [&](std::string_view name) {
      builder.put(builder.add_node(name, line.where), level, line.name, line.where);
    });
  }
}

void add_switches(const std::vector<ConfLine>& lines, InventoryBuilder& builder) {
  const NetworkSwitches switches = link_switches(lines, builder);
  std::vector<SwitchNames> leaves_of_node;
  for (const auto& entry : switches) {
    const ConfLine& line = *entry.second.line;
    // `scontrol show topology` repeats the nodes on the switches above.
    if (entry.second.tier > 1) continue;
    builder.expand(line.value("nodes"), line.where, [&](std::string_view name) {
      const InventoryBuilder::Node node = builder.add_node(name, line.where);
      leaves_of_node.resize(builder.size());
      leaves_of_node[node].push_back(line.name);
    });
  }
  SwitchPlaces places(switches, builder);
  std::vector<std::size_t> levels;
  for (InventoryBuilder::Node node = 0; node < leaves_of_node.size(); ++node) {
    if (leaves_of_node[node].empty()) continue;
    const FileLine& where = switches.find(leaves_of_node[node].front())->second.line->where;
    const std::vector<std::string>& above = places.above(leaves_of_node[node]);
    for (std::size_t tier = 0; tier < above.size(); ++tier) {
      if (tier == levels.size()) {
        const std::string name = tier == 0 ? "switch" : fmt::format("switch{}", tier + 1);
        levels.push_back(builder.add_level(name, where));
      }
      builder.put(node, levels[tier], above[tier], where);
    }
  }
}

}  // namespace

void add_slurm_topology(const std::vector<ConfLine>& lines, InventoryBuilder& builder) {
  add_blocks(lines, builder);
  add_switches(lines, builder);
}

}  // namespace rasmine::io
