#include "stages/report/map_rows.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "kernels/base/hash.hpp"
#include "kernels/nodes/node_names.hpp"
#include "mpi/dataflow.hpp"

namespace rasmine::stages::report {
namespace {

constexpr std::size_t kMostMapRows = 400;
constexpr std::uint64_t kMostNodesSorted = 1 << 15;

// Sorts cn2 before cn10, since each number follows its length.
std::string natural_key(std::string_view name) {
  constexpr std::size_t kLongestNumber = 30;
  std::string key;
  for (std::size_t at = 0; at < name.size();) {
    std::size_t digits = 0;
    while (at + digits < name.size() && absl::ascii_isdigit(name[at + digits])) ++digits;
    if (digits > 0) key += {'0', static_cast<char>(std::min(digits, kLongestNumber))};
    const std::size_t length = std::max<std::size_t>(digits, 1);
    key += name.substr(at, length);
    at += length;
  }
  return key;
}

}  // namespace

std::optional<std::size_t> choose_level(const io::Timeline& timeline, const std::string& by) {
  const LocationHierarchy& hierarchy = timeline.hierarchy();
  const std::vector<LocationLevel>& levels = hierarchy.levels();
  const std::vector<nodes::InventoryLevel>& listed = timeline.inventory().levels;
  std::string name = by;
  if (name.empty()) {
    const bool has_racks =
        listed.empty() ? std::ranges::count(levels, "rack", &LocationLevel::name) > 0
                       : std::ranges::count(listed, "rack", &nodes::InventoryLevel::name) > 0;
    name = has_racks         ? "rack"
           : !listed.empty() ? listed[0].name
           : levels.empty()  ? "node"
                             : levels.back().name;
  }
  return name == "node" ? std::nullopt : std::optional(hierarchy.level(name));
}

MapRows::MapRows(Context& context, const io::Timeline& timeline, const OutageTables& tables,
                 std::optional<std::size_t> level)
    : hierarchy_(timeline.hierarchy()), level_(level) {
  mpi::Communicator& comm = context.comm;
  const std::vector<std::string>& listed = timeline.inventory().nodes;
  const nodes::NodeNames* names = hierarchy_.names();
  const io::Table<SeenNode>& seen = tables.seen_nodes;
  omits_healthy_ = listed.empty() && !level && seen.size() > kMostMapRows;
  const std::uint64_t most = omits_healthy_ ? std::min(seen.size(), tables.outages.size())
                                            : std::max<std::uint64_t>(listed.size(), seen.size());
  stride_ = most / kMostNodesSorted + 1;
  std::set<std::string> own;
  const auto offer = [&](std::string_view node) {
    if (mix_bits(stable_hash(node)) % stride_ == 0) own.emplace(node);
  };
  const mpi::Share share = dist::share_of(comm, listed.size());
  for (std::size_t i = share.begin; i < share.end; ++i) offer(hierarchy_.node_of(listed[i]));
  nodes_ = share.end - share.begin;
  bool omits_any = omits_healthy_;
  dist::scan(comm, seen, [&](const SeenNode& row) {
    if (names != nullptr && names->is_listed(row.node)) return;
    if (!hierarchy_.is_node(row.node)) {
      omits_any = true;
      return;
    }
    ++nodes_;
    if (!omits_healthy_) offer(row.node);
  });
  if (comm.any(omits_any)) {
    dist::scan(comm, tables.outages, [&](const nodes::Outage& outage) { offer(outage.node); });
  }
  nodes_ = comm.sum(nodes_);
  std::set<std::string> sample;
  dist::for_each_on_root(context, std::vector(own.begin(), own.end()),
                         [&](std::string& node) { sample.insert(std::move(node)); });
  if (comm.is_root()) cut(sample);
  mpi::broadcast_object(comm, rows_);
}

std::string_view MapRows::place_of(std::string_view node) const {
  return level_ ? hierarchy_.place(*level_, node) : std::string_view();
}

std::size_t MapRows::row_of(std::string_view node) const {
  const auto after = std::ranges::upper_bound(rows_, key_of(node), {}, &MapRow::key);
  return after == rows_.begin() ? 0 : after - rows_.begin() - 1;
}

// Nodes that are in no place come last.
std::string MapRows::key_of(std::string_view node) const {
  const std::string_view place = place_of(node);
  return (place.empty() ? "b" : "a" + natural_key(place)) + '\0' + natural_key(node);
}

void MapRows::cut(const std::set<std::string>& sample) {
  std::vector<std::pair<std::string, std::string_view>> sorted;
  sorted.reserve(sample.size());
  for (const std::string& node : sample) sorted.emplace_back(key_of(node), node);
  std::ranges::sort(sorted);
  const auto starts_place = [&](std::size_t at) {
    const auto place = [&](std::size_t of) { return std::string_view(sorted[of].first.c_str()); };
    return at == 0 || place(at) != place(at - 1);
  };
  std::size_t places = 0;
  for (std::size_t at = 0; at < sorted.size(); ++at) places += starts_place(at) ? 1 : 0;
  // Few places each start a row. Of many, a row takes several, and whole ones if they are small.
  const bool are_few = places <= kMostMapRows / 2;
  const std::size_t rows =
      are_few && sorted.size() > kMostMapRows ? kMostMapRows - places : kMostMapRows;
  const std::size_t size = (sorted.size() + rows - 1) / rows;
  std::size_t filled = 0;
  for (std::size_t at = 0; at < sorted.size(); ++at, ++filled) {
    const bool is_due = are_few ? starts_place(at) || filled >= size
                                : (starts_place(at) && filled >= size) || filled >= 2 * size ||
                                      size == 1 || at == 0;
    if (is_due) {
      rows_.push_back({sorted[at].first, std::string(sorted[at].second), "", 0});
      filled = 0;
    }
    rows_.back().last_node = sorted[at].second;
    rows_.back().nodes += stride_;
  }
  if (rows_.empty()) rows_.emplace_back();
}

}  // namespace rasmine::stages::report
