#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <set>

#include "io/nodes/inventory_formats.hpp"
#include "kernels/base/text.hpp"
#include "kernels/records/delimited_record.hpp"

namespace rasmine::io {
namespace {

using NodeRow = std::vector<std::string>;

constexpr std::uint64_t kMostLinesAboveHeader = 100;
// The likeliest first, since another of them may be a level.
constexpr std::string_view kNodeColumns[] = {"node",     "nodename", "nodelist", "nodes",
                                             "hostname", "host",     "hostlist", "hosts"};

struct NodeTableHeader {
  char delimiter = ',';
  NodeRow names;
  std::size_t node_column = 0;
};

// Nothing if a quote is left open.
std::optional<NodeRow> split_node_row(std::string_view record, char delimiter) {
  std::vector<Cell> cells;
  if (!split_cells(record, {&delimiter, 1}, cells)) return std::nullopt;
  NodeRow row;
  std::string buffer;
  for (const Cell& cell : cells) row.emplace_back(cell.unquoted(buffer));
  while (!row.empty() && row.back().empty()) row.pop_back();
  return row;
}

std::optional<NodeTableHeader> as_node_header(std::string_view line) {
  for (const std::string_view wanted : kNodeColumns) {
    for (const char delimiter : {',', ';', '\t', '|'}) {
      NodeRow names = split_node_row(line, delimiter).value_or(NodeRow{});
      const auto found = std::ranges::find(names, wanted, column_key);
      if (found == names.end()) continue;
      const auto column = static_cast<std::size_t>(found - names.begin());
      return NodeTableHeader{delimiter, std::move(names), column};
    }
  }
  return std::nullopt;
}

// Moves `rest` and `where` past the header. A title such as "Nodes" looks like the header of a
// single column, so a wider header just below it wins.
std::optional<NodeTableHeader> take_node_header(std::string_view& rest, FileLine& where) {
  constexpr std::uint64_t kMostLinesBelowTitle = 5;
  std::optional<NodeTableHeader> header;
  std::string_view unread = rest;
  for (std::uint64_t line = 1, last = kMostLinesAboveHeader; line <= last && !unread.empty();
       ++line) {
    const std::string_view text = unread.substr(0, unread.find('\n') + 1);
    unread.remove_prefix(text.size());
    const auto found = as_node_header(text);
    if (!found || (header && found->names.size() == 1)) continue;
    header = found;
    rest = unread;
    where.line = line;
    last = header->names.size() == 1 ? line + kMostLinesBelowTitle : line;
  }
  return header;
}

// Ctrl-Z ends the files of some DOS tools, and a fence what was copied from a wiki.
bool is_remark(std::string_view line) {
  return trim(line).starts_with('#') || trim(line) == "\x1a" || trim(line).starts_with("```");
}

// A name or a host list in each line, as pdsh reads them, or all of them in one line. Several in
// each line would be a table that has lost its header.
void add_plain_list(const InventoryText& file, InventoryBuilder& builder) {
  static const RE2 kOneList(R"re("?((?:[\w.-]|\[[^\]]*\]?)+)"?[,;]*)re");
  static const RE2 kManyLists(R"([\w.,\[\]\s-]*\d[\w.,\[\]\s-]*)");
  static const RE2 kTitle(R"((?i)(?:name|server|machine|computer)s?)");
  std::vector<std::pair<std::uint64_t, std::string>> lines;
  std::uint64_t number = 0;
  for (std::string_view rest = file.text; !rest.empty();) {
    const std::string_view line = take_until(rest, "\n");
    const std::string_view text = trim(line.substr(0, line.find('#')));
    ++number;
    if (!text.empty() && !is_remark(text)) lines.emplace_back(number, text);
  }
  for (const auto& [line, text] : lines) {
    const FileLine where{file.name, line};
    std::string list;
    if (!RE2::FullMatch(text, kOneList, &list)) {
      if ((lines.size() > 1 && !text.ends_with(']')) || !RE2::FullMatch(text, kManyLists)) {
        where.fail(
            "there is no column 'node'. An inventory is a table with a header such as "
            "node,rack,model, a name in each line, or Slurm's slurm.conf, topology.conf or "
            "topology.yaml");
      }
      list = absl::StrReplaceAll(text, {{" ", ","}, {"\t", ","}});
    }
    if (line == lines.front().first && RE2::FullMatch(list, kTitle)) continue;
    builder.expand(list, where, [&](std::string_view name) { builder.add_node(name, where); });
  }
}

// People leave the commas of "cn[01-03,07]" unquoted.
void rejoin_host_list(NodeRow& row, std::size_t column) {
  const auto is_open = [](const std::string& cell) {
    const std::size_t bracket = cell.find_last_of("[]");
    return bracket != cell.npos && cell[bracket] == '[';
  };
  if (column >= row.size() || !is_open(row[column])) return;
  std::string list = row[column];
  for (std::size_t next = column + 1; next < row.size(); ++next) {
    list += ',' + row[next];
    if (row[next].find(']') == std::string::npos || is_open(row[next])) continue;
    row[column] = list;
    row.erase(row.begin() + static_cast<std::ptrdiff_t>(column + 1),
              row.begin() + static_cast<std::ptrdiff_t>(next + 1));
    return;
  }
}

// For each column its level. One without a name, such as a data frame's index, has none.
std::vector<std::optional<std::size_t>> add_table_levels(const NodeTableHeader& header,
                                                         const FileLine& where,
                                                         InventoryBuilder& builder) {
  std::vector<std::optional<std::size_t>> levels(header.names.size());
  std::set<std::string> keys;
  for (std::size_t column = 0; column < levels.size(); ++column) {
    const std::string key = column_key(header.names[column]);
    if (key.empty()) continue;
    if (!keys.insert(key).second) {
      where.fail(
          fmt::format("the level '{}' is named twice", abbreviated(header.names[column], 80)));
    }
    if (column == header.node_column) continue;
    levels[column] = builder.add_level(absl::AsciiStrToLower(header.names[column]), where);
  }
  return levels;
}

}  // namespace

void add_table_of_nodes(const InventoryText& file, InventoryBuilder& builder) {
  std::string_view rest = file.text;
  if (trim(rest).empty()) return;
  FileLine where{file.name, 0};
  const std::optional<NodeTableHeader> found = take_node_header(rest, where);
  if (!found) return add_plain_list(file, builder);
  const NodeTableHeader& header = *found;
  const auto levels = add_table_levels(header, where, builder);

  for (std::uint64_t next_line = where.line + 1; !rest.empty();) {
    const std::string_view record =
        rest.substr(0, delimited_record_length(rest, header.delimiter, true));
    rest.remove_prefix(record.size());
    where.line = next_line;
    next_line += std::ranges::count(record, '\n');
    if (is_remark(record)) continue;
    std::optional<NodeRow> split = split_node_row(record, header.delimiter);
    if (!split) where.fail("a quote is not closed");
    NodeRow& row = *split;
    if (row.empty() || row == header.names) continue;
    if (header.delimiter == ',') rejoin_host_list(row, header.node_column);
    if (row.size() > levels.size()) {
      where.fail(fmt::format("the row has {} cells, and the header {}; quote a list with commas",
                             row.size(), levels.size()));
    }
    row.resize(levels.size());
    std::string& list = row[header.node_column];
    if (list.empty()) where.fail("the row names no node");
    if (list.find_first_of("[,") != list.npos) std::erase(list, ' ');
    builder.expand(list, where, [&](std::string_view name) {
      const NodeNumber node = builder.add_node(name, where);
      for (std::size_t column = 0; column < row.size(); ++column) {
        if (levels[column]) builder.put(node, *levels[column], row[column], where);
      }
    });
  }
}

}  // namespace rasmine::io
