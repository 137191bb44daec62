#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <re2/re2.h>
#include <yaml.h>

#include <algorithm>
#include <set>
#include <span>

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
      const NodeNumber node = builder.add_node(name, line.where);
      leaves_of_node.resize(builder.size());
      leaves_of_node[node].push_back(line.name);
    });
  }
  SwitchPlaces places(switches, builder);
  std::vector<std::size_t> levels;
  for (NodeNumber node = 0; node < leaves_of_node.size(); ++node) {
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

// Where a key is missing or has another form, these give null or nothing.
class YamlDocument {
 public:
  explicit YamlDocument(const InventoryText& file) : name_(file.name) {
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    const absl::Cleanup delete_parser = [&] { yaml_parser_delete(&parser); };
    yaml_parser_set_input_string(&parser, reinterpret_cast<const yaml_char_t*>(file.text.data()),
                                 file.text.size());
    if (yaml_parser_load(&parser, &document_) != 0) return;
    FileLine{name_, parser.problem_mark.line + 1}.fail(
        fmt::format("this is not YAML: {}", parser.problem ? parser.problem : "it is too large"));
  }
  YamlDocument(const YamlDocument&) = delete;
  ~YamlDocument() { yaml_document_delete(&document_); }

  // The root comes first.
  std::span<const yaml_node_t> all() const { return {document_.nodes.start, document_.nodes.top}; }
  FileLine where(const yaml_node_t* node) const { return {name_, node->start_mark.line + 1}; }

  const yaml_node_t* member(const yaml_node_t* node, std::string_view key) const {
    if (node == nullptr || node->type != YAML_MAPPING_NODE) return nullptr;
    for (const yaml_node_pair_t& pair :
         std::span(node->data.mapping.pairs.start, node->data.mapping.pairs.top)) {
      if (scalar(numbered(pair.key)) == key) return numbered(pair.value);
    }
    return nullptr;
  }

  std::vector<const yaml_node_t*> items(const yaml_node_t* node) const {
    std::vector<const yaml_node_t*> found;
    if (node == nullptr || node->type != YAML_SEQUENCE_NODE) return found;
    for (const int item : std::span(node->data.sequence.items.start, node->data.sequence.items.top))
      found.push_back(numbered(item));
    return found;
  }

  // The items of a list are joined with commas.
  std::string text(const yaml_node_t* node, std::string_view key) const {
    const yaml_node_t* value = member(node, key);
    std::string joined(scalar(value));
    for (const yaml_node_t* item : items(value)) joined.append(scalar(item)).push_back(',');
    return joined == "null" || joined == "~" ? "" : joined;
  }

 private:
  const yaml_node_t* numbered(int number) const { return &all()[number - 1]; }
  static std::string_view scalar(const yaml_node_t* node) {
    if (node == nullptr || node->type != YAML_SCALAR_NODE) return {};
    return {reinterpret_cast<const char*>(node->data.scalar.value), node->data.scalar.length};
  }

  std::string name_;
  yaml_document_t document_{};
};

// As topology.conf would have it.
std::vector<ConfLine> lines_of_topology(const YamlDocument& yaml, const yaml_node_t* topology) {
  std::vector<ConfLine> lines;
  const auto add = [&](const char* type, const char* list, const std::string& unit) {
    for (const yaml_node_t* item : yaml.items(yaml.member(yaml.member(topology, type), list))) {
      lines.push_back(
          {yaml.where(item),
           unit + "name",
           yaml.text(item, unit),
           {{"nodes", yaml.text(item, "nodes")}, {"switches", yaml.text(item, "children")}}});
      if (lines.back().name.empty()) yaml.where(item).fail(fmt::format("a {} has no name", unit));
    }
  };
  add("tree", "switches", "switch");
  add("block", "blocks", "block");
  return lines;
}

}  // namespace

void add_slurm_topology(const std::vector<ConfLine>& lines, InventoryBuilder& builder) {
  add_blocks(lines, builder);
  add_switches(lines, builder);
}

bool is_topology_yaml(std::string_view text) {
  static const RE2 kKey(R"((?m)^[- ] +(?:!!str )?"?topology"? *:\s)");
  return RE2::PartialMatch({text.data(), text.size()}, kKey);
}

void add_topology_yaml(const InventoryText& file, InventoryBuilder& builder) {
  const YamlDocument yaml(file);
  if (yaml.all().empty()) return;
  std::vector<const yaml_node_t*> topologies = yaml.items(yaml.all().data());
  std::ranges::stable_sort(topologies, {}, [&](const yaml_node_t* topology) {
    return absl::AsciiStrToLower(yaml.text(topology, "cluster_default")) != "true";
  });
  for (const yaml_node_t* topology : topologies) {
    const std::vector<ConfLine> lines = lines_of_topology(yaml, topology);
    builder.spend(lines.size() + builder.size(), yaml.where(topology));
    add_slurm_topology(lines, builder);
    builder.keep_first_places();
  }
  // Other kinds of topology, such as rings, name nodes too.
  for (const yaml_node_t& node : yaml.all()) {
    const FileLine where = yaml.where(&node);
    builder.expand(yaml.text(&node, "nodes"), where,
                   [&](std::string_view name) { builder.add_node(name, where); });
  }
}

}  // namespace rasmine::io
