#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <filesystem>
#include <set>
#include <span>

#include "io/nodes/inventory_formats.hpp"
#include "kernels/base/text.hpp"
#include "kernels/records/blanks.hpp"

namespace rasmine::io {
namespace {

constexpr std::size_t kMostIncludes = 1000;

// Cuts off the first line, and gives it without its comment and the blanks at its end.
std::string take_conf_text(std::string_view& rest) {
  const std::string_view line = take_until(rest, "\n");
  // In `scontrol -o show node`, the name of the kernel holds a "#".
  const bool has_comments = line.find(" CPUAlloc=") > line.find('#');
  std::string text;
  for (std::size_t at = 0; at < line.size() && (line[at] != '#' || !has_comments); ++at) {
    if (line.substr(at).starts_with("\\#")) ++at;
    text += line[at];
  }
  while (!text.empty() && is_trimmed(text.back())) text.pop_back();
  return text;
}

ConfLine split_conf_line(const std::string& text, const FileLine& where) {
  static const RE2 kPair(R"re((\w+)\s*[-+*/]?=(?:\s*"([^"]*)"|(\S+)|\s+([^\s=]+)(?:\s|$)|))re");
  ConfLine line{.where = where};
  re2::StringPiece rest(text);
  // scontrol does not quote what people wrote, which may look like more settings.
  bool is_in_remark = false;
  for (std::string key, quoted, bare, spaced;
       RE2::FindAndConsume(&rest, kPair, &key, &quoted, &bare, &spaced);) {
    absl::AsciiStrToLower(&key);
    if (key == "feature" || key == "availablefeatures") key = "features";
    const std::string value = quoted + bare + spaced;
    if (line.kind.empty()) {
      line.kind = key;
      line.name = value;
    } else if (!is_in_remark || !line.values.contains(key)) {
      line.values[key] = value;
    }
    is_in_remark = is_in_remark || key == "reason" || key == "comment" || key == "extra";
  }
  return line;
}

class ConfReader {
 public:
  void read(const InventoryText& file) {
    static const RE2 kInclude(R"re((?i)\s*include\s+"?([^"=]+)"?)re");
    std::uint64_t number = 0;
    for (std::string_view rest = file.text; !rest.empty();) {
      const FileLine where{file.name, ++number};
      std::string text = take_conf_text(rest);
      for (; text.ends_with('\\') && !rest.empty(); ++number) {
        text.pop_back();
        text += take_conf_text(rest);
      }
      if (std::string path; RE2::FullMatch(text, kInclude, &path)) {
        include(path, where);
      } else {
        add(split_conf_line(text, where), text.starts_with(' ') || text.starts_with('\t'));
      }
    }
  }

  // With the lines of included files in their place, and the values of DEFAULT lines filled in.
  const std::vector<ConfLine>& lines() const { return lines_; }

 private:
  void add(ConfLine line, bool is_indented) {
    static const RE2 kOwnLine(
        "(?:node|partition|switch|block|cluster|frontend)name|nodeset|downnodes");
    static const RE2 kUsedKey("features|nodes|state|switches|nodehostname|nodeaddr|partitions");
    if (line.kind.empty()) return;
    if (line.kind == "clustername") cluster_ = absl::AsciiStrToLower(line.name);
    // scontrol goes on with a node or a partition in indented lines.
    const bool goes_on = is_indented && !lines_.empty() && !RE2::FullMatch(line.kind, kOwnLine);
    if (goes_on) line.values[line.kind] = line.name;
    // Only these matter, and a DEFAULT with many others would be copied to every line.
    std::erase_if(line.values, [](const auto& entry) {
      return !RE2::FullMatch(entry.first, kUsedKey) || entry.second == "(null)";
    });
    if (goes_on) return lines_.back().values.merge(line.values);
    auto& defaults = defaults_[line.kind];
    line.values.insert(defaults.begin(), defaults.end());
    if (absl::AsciiStrToLower(line.name) == "default") {
      defaults = line.values;
    } else {
      lines_.push_back(std::move(line));
    }
  }

  // A copy of a configuration has its included files beside it, wherever they once were.
  void include(const std::string& written, const FileLine& where) {
    namespace fs = std::filesystem;
    if (++includes_ > kMostIncludes) {
      where.fail(
          fmt::format("more files are included than the limit of {}", format_count(kMostIncludes)));
    }
    const fs::path named = absl::StrReplaceAll(written, {{"%c", cluster_}});
    const fs::path folder = fs::path(where.file).parent_path();
    std::error_code ignored;
    fs::path path = folder / named;
    if (!fs::is_regular_file(path, ignored)) path = folder / named.filename();
    if (!fs::is_regular_file(path, ignored)) {
      where.fail(fmt::format("cannot find the included file {}", named.string()));
    }
    including_.push_back(where.file);
    for (const std::string& outer : including_) {
      if (fs::equivalent(outer, path, ignored)) where.fail(path.string() + " includes itself");
    }
    read(read_inventory_text(path));
    including_.pop_back();
  }

  std::vector<ConfLine> lines_;
  std::map<std::string, decltype(ConfLine::values)> defaults_;
  std::string cluster_;
  std::vector<std::string> including_;
  std::size_t includes_ = 0;
};

// The nodes that each name stands for.
using NodeSets = std::map<std::string, std::vector<NodeNumber>, std::less<>>;

// Slurm pairs the names of two lists by their order. A single name is that of all the nodes.
void add_node_aliases(const ConfLine& line, std::span<const NodeNumber> named,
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
    std::vector<NodeNumber> named;
    builder.expand(line.name, line.where, [&](std::string_view name) {
      const NodeNumber node = named.emplace_back(builder.add_node(name, line.where));
      builder.put(node, level, place, line.where);
      builder.spend(features.size(), line.where);
      for (const std::string& feature : features) with_feature[feature].push_back(node);
    });
    add_node_aliases(line, named, builder);
  }
  return with_feature;
}

std::vector<NodeNumber> listed_nodes(const ConfLine& line, const NodeSets& sets,
                                     InventoryBuilder& builder) {
  std::vector<NodeNumber> members;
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
  std::map<std::string, std::set<NodeNumber>> partitions;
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
    for (const NodeNumber node : members) {
      if (!std::exchange(partition_of[node], name).empty()) return;
    }
  }
  const std::size_t level = builder.add_level("partition", {});
  for (NodeNumber node = 0; node < partition_of.size(); ++node)
    builder.put(node, level, partition_of[node], lines.front().where);
}

}  // namespace

bool is_slurm_conf(std::string_view text) {
  // A spreadsheet's "sep=;" is too short to match.
  static const RE2 kSetting(R"((?i)^\s*(?:[a-z]\w{3,}\s*=|include\s+[^\s,;]+$))");
  while (!text.empty()) {
    const std::string line = take_conf_text(text);
    if (!line.empty()) return RE2::PartialMatch(line, kSetting);
  }
  return false;
}

void add_slurm_conf(const InventoryText& file, InventoryBuilder& builder) {
  ConfReader reader;
  reader.read(file);
  const std::vector<ConfLine>& lines = reader.lines();
  add_partitions(lines, add_named_nodes(lines, builder), builder);
  add_slurm_topology(lines, builder);
}

}  // namespace rasmine::io
