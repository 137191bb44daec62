#include "stages/report/node_map.hpp"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>

#include <boost/serialization/array.hpp>
#include <boost/serialization/utility.hpp>
#include <cmath>

#include "kernels/nodes/node_names.hpp"
#include "mpi/sorter.hpp"
#include "stages/report/log_survey.hpp"

namespace rasmine::stages {
namespace {

using nodes::Outage;

constexpr std::size_t kMostMapRows = 400;
constexpr std::uint64_t kMostNodesSorted = 1 << 15;
constexpr std::size_t kMostOfListedNode = 10;
constexpr std::size_t kMostOfWorstNode = 2;
// Each in the period, and outside it.
constexpr std::size_t kMostOwnOutages = 1000;
constexpr std::size_t kMostInMassFailures = 250;

// Sorts cn2 before cn10, since each number follows its length.
void append_natural_key(std::string_view name, std::string& key) {
  constexpr std::size_t kLongestNumber = 30;
  for (std::size_t at = 0; at < name.size();) {
    std::size_t digits = 0;
    while (at + digits < name.size() && absl::ascii_isdigit(name[at + digits])) ++digits;
    if (digits > 0) key += {'0', static_cast<char>(std::min(digits, kLongestNumber))};
    const std::size_t length = std::max<std::size_t>(digits, 1);
    key += name.substr(at, length);
    at += length;
  }
}

// What the map needs of an outage.
struct MappedOutage {
  std::uint64_t row = 0;
  std::string node;
  Micros start = 0, down_from = 0, down_until = 0;
  bool is_failure = false, is_own = false;
  RASMINE_FIELDS(row, node, start, down_from, down_until, is_failure, is_own)
};

// The outages are those of one row.
RowMarks mark_row(const MapView& view, std::span<const MappedOutage> outages) {
  RowMarks marks;
  // The layers of downtime first hold its changes from bin to bin.
  std::vector<MapCell> cells(view.bins.size() + 1);
  const auto cell_at = [&](Micros time) { return &cells[view.bins.index_of(time)]; };
  absl::flat_hash_map<std::string_view, std::uint64_t> own_outages;
  for (const MappedOutage& outage : outages) {
    if (outage.is_failure && view.span.contains(outage.start)) {
      ++cell_at(outage.start)->counts[outage.is_own ? MapCell::kOwn : MapCell::kMass];
      if (outage.is_own) ++own_outages[outage.node];
    }
    const Micros first = std::max(outage.down_from, view.span.first);
    const Micros last = std::min(outage.down_until - 1, view.span.last);
    if (last < first) continue;
    const MapCell::Layer layer = outage.is_failure ? MapCell::kDown : MapCell::kPlanned;
    ++cell_at(first)->counts[layer];
    --(cell_at(last) + 1)->counts[layer];
  }
  for (const auto& [node, own] : own_outages) {
    if (own > marks.worst_outages || (own == marks.worst_outages && node < marks.worst_node)) {
      marks = {{}, std::string(node), own};
    }
  }
  for (std::size_t bin = 0; bin < view.bins.size(); ++bin) {
    const auto& counts = cells[bin].counts;
    if (counts != MapCell().counts) marks.cells.push_back({bin, counts});
    for (const auto layer : {MapCell::kDown, MapCell::kPlanned}) {
      cells[bin + 1].counts[layer] += counts[layer];
    }
  }
  return marks;
}

bool is_later(const Outage& one, const Outage& other) {
  return std::tie(one.start, one.node) > std::tie(other.start, other.node);
}

bool is_longer(const Outage& one, const Outage& other) {
  return one.length != other.length ? one.length > other.length : is_later(one, other);
}

// Nodes that the page points to, each with the number of its latest outages that it shows.
using PointedNodes = std::vector<std::pair<std::string, std::size_t>>;

// Keeps the longest outages, and the latest of some nodes.
class OutageChooser {
 public:
  OutageChooser(Period period, const PointedNodes& pointed) : period_(period) {
    for (const auto& [node, most] : pointed) of_node_.try_emplace(node, most, is_later);
  }

  void offer(const Outage& outage) {
    (outage.is_own() ? own_ : in_mass_)[period_.contains(outage.start) ? 0 : 1].offer(outage);
    const auto found = outage.is_own() ? of_node_.find(outage.node) : of_node_.end();
    if (found != of_node_.end()) found->second.offer(outage);
  }

  // In order of start and node.
  std::vector<Outage> take() {
    std::vector<std::vector<Outage>> lists{own_[0].take(), own_[1].take(), in_mass_[0].take(),
                                           in_mass_[1].take()};
    for (auto& entry : of_node_) lists.push_back(entry.second.take());
    std::vector<Outage> all = dist::flattened(std::move(lists));
    dist::sort_by<&Outage::start, &Outage::node>(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }

 private:
  Period period_;
  std::vector<Shortlist<Outage>> own_{2, {kMostOwnOutages, is_longer}};
  std::vector<Shortlist<Outage>> in_mass_{2, {kMostInMassFailures, is_longer}};
  absl::flat_hash_map<std::string, Shortlist<Outage>> of_node_;
};

struct MapMaker {
  // A node's place in the map's order, and its name.
  using KeyedNodes = std::vector<std::pair<std::string, std::string>>;

  Context& context;
  const io::Timeline& timeline;
  const OutageTables& tables;
  std::optional<std::size_t> level;
  NodeMap& map;
  mpi::Communicator& comm = context.comm;
  const LocationHierarchy& hierarchy = timeline.hierarchy();
  // Of each row's first node.
  std::vector<std::string> row_keys{};

  std::string_view place_of(std::string_view node) const {
    return level ? hierarchy.place(*level, node) : std::string_view();
  }

  // Nodes that are in no place come last.
  std::string key_of(std::string_view node) const {
    const std::string_view place = place_of(node);
    std::string key = place.empty() ? "b" : "a";
    append_natural_key(place, key);
    append_natural_key(node, key += '\0');
    return key;
  }

  std::size_t row_of(std::string_view node) const {
    const auto after = std::ranges::upper_bound(row_keys, key_of(node));
    return after == row_keys.begin() ? 0 : after - row_keys.begin() - 1;
  }

  void find_rows() {
    const std::vector<std::string>& listed = timeline.inventory().nodes;
    const std::uint64_t seen = tables.seen_nodes.size();
    map.omits_healthy = listed.empty() && !level && seen > kMostMapRows;
    const std::uint64_t most = map.omits_healthy ? std::min(seen, tables.outages.size())
                                                 : std::max<std::uint64_t>(listed.size(), seen);
    const std::uint64_t stride = most / kMostNodesSorted + 1;
    map.is_rough = stride > 1;
    absl::flat_hash_set<std::string> own;
    const auto offer = [&](std::string_view node) {
      if (mix_bits(stable_hash(node)) % stride == 0) own.emplace(node);
    };
    const mpi::Share share = dist::share_of(comm, listed.size());
    for (std::size_t i = share.begin; i < share.end; ++i) offer(hierarchy.node_of(listed[i]));
    map.nodes = share.size();
    bool omits_any = map.omits_healthy;
    dist::scan(comm, tables.seen_nodes, [&](const SeenNode& row) {
      if (hierarchy.names() != nullptr && hierarchy.names()->is_listed(row.node)) return;
      const bool is_node = hierarchy.is_node(row.node);
      omits_any = omits_any || !is_node;
      map.nodes += is_node ? 1 : 0;
      if (is_node && !map.omits_healthy) offer(row.node);
    });
    if (comm.any(omits_any)) {
      dist::scan(comm, tables.outages, [&](const Outage& outage) { offer(outage.node); });
    }
    map.nodes = comm.sum(map.nodes);
    KeyedNodes sample;
    for (const std::string& node : own) sample.emplace_back(key_of(node), node);
    std::ranges::sort(sample);
    sample = dist::reduce(comm, std::move(sample), [](KeyedNodes& all, KeyedNodes& more) {
      const auto middle =
          all.insert(all.end(), std::move_iterator(more.begin()), std::move_iterator(more.end()));
      std::inplace_merge(all.begin(), middle, all.end());
    });
    sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
    if (comm.is_root()) cut_rows(sample, stride);
    mpi::broadcast_object(comm, row_keys);
  }

  void cut_rows(const KeyedNodes& sorted, std::uint64_t stride) {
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
    for (std::size_t at = 0, filled = 0; at < sorted.size(); ++at, ++filled) {
      const bool is_due = are_few ? starts_place(at) || filled >= size
                                  : (starts_place(at) && filled >= size) || filled >= 2 * size ||
                                        size == 1 || at == 0;
      if (is_due) {
        row_keys.push_back(sorted[at].first);
        map.rows.emplace_back().first.name = sorted[at].second;
        filled = 0;
      }
      map.rows.back().last.name = sorted[at].second;
      map.rows.back().nodes += stride;
    }
    if (map.rows.empty()) map.rows.emplace_back();
    for (MapRow& row : map.rows) {
      for (PlacedNode* end : {&row.first, &row.last}) end->place = place_of(end->name);
      row.views.resize(map.views.size());
    }
  }

  void mark_rows() {
    dist::Sorter<MappedOutage, &MappedOutage::row> by_row(context);
    constexpr std::uint64_t kBytesPerNode = 128;
    absl::flat_hash_map<std::string, std::size_t> known_rows;
    dist::scan(comm, tables.outages, [&](const Outage& outage) {
      if (known_rows.size() >= context.batch_rows(kBytesPerNode)) known_rows.clear();
      const auto [known, is_new] = known_rows.try_emplace(outage.node);
      if (is_new) known->second = row_of(outage.node);
      by_row.add({known->second, outage.node, outage.start, outage.down_from, outage.down_until,
                  outage.is_failure(), outage.is_own()});
    });
    std::vector<std::pair<std::uint64_t, std::vector<RowMarks>>> marked;
    by_row.for_each_group([&](std::span<const MappedOutage> outages) {
      marked.push_back({outages[0].row, {}});
      for (const MapView& view : map.views) marked.back().second.push_back(mark_row(view, outages));
    });
    dist::for_each_on_root(context, std::move(marked),
                           [&](auto& row) { map.rows[row.first].views = std::move(row.second); });
  }

  void choose_outages(const std::vector<std::string>& listed) {
    PointedNodes pointed;
    for (const std::string& node : listed) pointed.emplace_back(node, kMostOfListedNode);
    for (const MapRow& row : map.rows) {
      for (const RowMarks& marks : row.views) {
        if (marks.worst_outages > 0) pointed.emplace_back(marks.worst_node, kMostOfWorstNode);
      }
    }
    mpi::broadcast_object(comm, pointed);
    OutageChooser chooser(map.views[0].span, pointed);
    dist::scan(comm, tables.outages, [&](const Outage& outage) {
      if (outage.is_failure()) chooser.offer(outage);
    });
    std::vector<Outage> chosen = chooser.take();
    for (Outage& outage : chosen) outage.message = std::string(clipped(outage.message));
    dist::for_each_on_root(context, std::move(chosen),
                           [&](const Outage& outage) { chooser.offer(outage); });
    chosen = chooser.take();
    mpi::broadcast_object(comm, chosen);
    for (Outage& outage : chosen) {
      map.details[outage.node];
      map.outages.push_back({std::move(outage)});
    }
    for (const auto& [node, most] : pointed) {
      if (most == kMostOfListedNode) map.details[node].latest_records.emplace();
    }
  }

  void count_totals(const io::VictimTable* victims) {
    absl::flat_hash_map<std::string_view, NodeDetails*> shown;
    for (auto& [name, node] : map.details) shown.emplace(name, &node);
    dist::scan(comm, tables.outages, [&](const Outage& outage) {
      const auto found = shown.find(outage.node);
      if (found == shown.end() || !outage.is_failure()) return;
      ++(outage.is_own() ? found->second->own_outages : found->second->in_mass_failures);
      found->second->down_seconds += outage.length / kSecond;
    });
    const auto count_victim = [&](const nodes::Victim& victim) {
      const auto node = map.details.find(victim.node);
      if (node == map.details.end()) return;
      ++node->second.victims;
      const auto key = [](const DetailedOutage& of) {
        return std::pair(of.outage.start, std::string_view(of.outage.node));
      };
      const std::pair wanted(victim.outage_start, std::string_view(victim.node));
      const auto outage = std::ranges::lower_bound(map.outages, wanted, {}, key);
      if (outage == map.outages.end() || key(*outage) != wanted) return;
      ++outage->victims;
      outage->node_seconds_lost += std::llround(victim.node_hours * 3600);
    };
    if (victims != nullptr) dist::scan(comm, *victims, count_victim);

    std::vector<std::uint64_t*> totals;
    for (auto& [name, node] : map.details) {
      totals.insert(totals.end(),
                    {&node.own_outages, &node.in_mass_failures, &node.down_seconds, &node.victims});
    }
    for (DetailedOutage& outage : map.outages) {
      totals.insert(totals.end(), {&outage.victims, &outage.node_seconds_lost});
    }
    std::vector<std::uint64_t> sums(totals.size());
    for (std::size_t i = 0; i < totals.size(); ++i) sums[i] = *totals[i];
    comm.sum_each(std::span(sums));
    for (std::size_t i = 0; i < totals.size(); ++i) *totals[i] = sums[i];
  }
};

}  // namespace

std::optional<std::size_t> choose_map_level(const io::Timeline& timeline, const std::string& by) {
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

NodeMap map_nodes(Context& context, const io::Timeline& timeline, const OutageTables& tables,
                  const io::VictimTable* victims, std::optional<std::size_t> level,
                  std::vector<MapView> views, const std::vector<std::string>& listed) {
  NodeMap map;
  map.views = std::move(views);
  if (level) map.level = timeline.hierarchy().levels()[*level].name;
  MapMaker maker{context, timeline, tables, level, map};
  maker.find_rows();
  maker.mark_rows();
  maker.choose_outages(listed);
  maker.count_totals(victims);
  if (!context.comm.is_root()) return map;
  for (auto& [name, node] : map.details) {
    node.place = maker.place_of(name);
    node.row = maker.row_of(name);
  }
  return map;
}

}  // namespace rasmine::stages
