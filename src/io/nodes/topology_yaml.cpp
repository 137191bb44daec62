#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <re2/re2.h>
#include <yaml.h>

#include <algorithm>
#include <span>

#include "io/nodes/inventory_formats.hpp"

namespace rasmine::io {
namespace {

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
