#include "stages/report/node_map.hpp"

#include <absl/container/flat_hash_map.h>

#include <nlohmann/json.hpp>

#include "kernels/base/hash.hpp"
#include "mpi/dataflow.hpp"

namespace rasmine::stages::report {
namespace {

constexpr Micros kMostMapColumns = 200;
// What a node costs while it is counted and sent, with room for the rest.
constexpr std::uint64_t kBytesPerMappedNode = 1024;

struct NodeCount {
  std::string node;
  std::uint64_t row = 0;
  // By view.
  std::vector<std::uint64_t> own_outages;
  RASMINE_FIELDS(node, row, own_outages)
};

using NodeCounts = absl::flat_hash_map<std::string, NodeCount>;

// The layers of downtime first hold its changes from bin to bin.
void mark_outage(MapView& view, std::size_t row, const nodes::Outage& outage) {
  const auto cell = [&](std::size_t bin, MapView::Layer layer) -> std::int64_t& {
    return view.cells[(row * view.bins.size() + bin) * MapView::kLayers + layer];
  };
  if (outage.is_failure() && view.span.contains(outage.start)) {
    ++cell(view.bins.index_of(outage.start), outage.is_own() ? MapView::kOwn : MapView::kMass);
  }
  const Micros first = std::max(outage.down_from, view.span.first);
  const Micros last = std::min(outage.down_until - 1, view.span.last);
  if (last < first) return;
  const MapView::Layer layer = outage.is_failure() ? MapView::kDown : MapView::kPlanned;
  ++cell(view.bins.index_of(first), layer);
  if (const std::size_t after = view.bins.index_of(last) + 1; after < view.bins.size()) {
    --cell(after, layer);
  }
}

void accumulate_downtime(MapView& view) {
  for (std::size_t cell = 0; cell < view.cells.size() / MapView::kLayers; ++cell) {
    if (cell % view.bins.size() == 0) continue;
    for (const MapView::Layer layer : {MapView::kDown, MapView::kPlanned}) {
      const std::size_t at = cell * MapView::kLayers + layer;
      view.cells[at] += view.cells[at - MapView::kLayers];
    }
  }
}

void offer_worst(NodeMap& map, const NodeCount& count) {
  for (std::size_t view = 0; view < map.views.size(); ++view) {
    WorstNode& worst = map.views[view].worst[count.row];
    const std::uint64_t outages = count.own_outages[view];
    if (outages > worst.outages || (outages == worst.outages && count.node < worst.node)) {
      worst = {count.node, outages};
    }
  }
}

// Collective. Each node's counts are added up on one rank.
void find_worst(mpi::Communicator& comm, NodeCounts counts, NodeMap& map) {
  std::vector<NodeCount> rows;
  for (auto& [node, count] : std::exchange(counts, {})) rows.push_back(std::move(count));
  const auto node_of = [](const NodeCount& count) { return stable_hash(count.node); };
  const auto add = [](NodeCount& sum, const NodeCount& more) {
    std::ranges::transform(sum.own_outages, more.own_outages, sum.own_outages.begin(), std::plus());
  };
  for (const NodeCount& count : dist::reduce_by_key(comm, std::move(rows), node_of, add)) {
    offer_worst(map, count);
  }
}

void share_worst(Context& context, NodeMap& map) {
  std::vector<NodeCount> own;
  for (std::size_t view = 0; view < map.views.size(); ++view) {
    for (std::size_t row = 0; row < map.rows.all().size(); ++row) {
      const WorstNode& worst = map.views[view].worst[row];
      if (worst.outages == 0) continue;
      own.push_back({worst.node, row, std::vector<std::uint64_t>(map.views.size())});
      own.back().own_outages[view] = worst.outages;
    }
  }
  dist::for_each_on_root(context, std::move(own),
                         [&](const NodeCount& count) { offer_worst(map, count); });
  for (MapView& view : map.views) mpi::broadcast_object(context.comm, view.worst);
}

// For each cell that is not empty: how many cells on it is from the one before, and its layers.
Json sparse_cells(const MapView& view) {
  Json numbers = Json::array();
  for (std::size_t cell = 0, before = 0; cell < view.cells.size() / MapView::kLayers; ++cell) {
    const auto layers = std::span(view.cells).subspan(cell * MapView::kLayers, MapView::kLayers);
    if (std::ranges::count(layers, 0) == MapView::kLayers) continue;
    numbers.push_back(cell - std::exchange(before, cell));
    for (const std::int64_t count : layers) numbers.push_back(count);
  }
  return numbers;
}

}  // namespace

NodeMap map_nodes(Context& context, const LogPage& page, const OutageTables& tables,
                  std::optional<std::size_t> level, std::span<const Period> spans) {
  mpi::Communicator& comm = context.comm;
  NodeMap map{{context, page.timeline, tables, level}, {}};
  const std::size_t rows = map.rows.all().size();
  for (const Period span : spans) {
    const TimeBins bins = page.zone.bins(span, kMostMapColumns);
    map.views.push_back({span, bins,
                         std::vector<std::int64_t>(rows * bins.size() * MapView::kLayers),
                         std::vector<WorstNode>(rows)});
  }
  const std::uint64_t most_nodes = std::min(tables.seen_nodes.size(), tables.outages.size());
  const std::uint64_t passes = most_nodes * kBytesPerMappedNode / context.memory_bytes + 1;
  for (std::uint64_t pass = 0; pass < passes; ++pass) {
    NodeCounts counts;
    dist::scan(comm, tables.outages, [&](const nodes::Outage& outage) {
      if (stable_hash(outage.node) % passes != pass) return;
      const auto [entry, is_new] = counts.try_emplace(outage.node);
      NodeCount& count = entry->second;
      if (is_new) {
        count = {outage.node, map.rows.row_of(outage.node),
                 std::vector<std::uint64_t>(spans.size())};
      }
      for (std::size_t view = 0; view < spans.size(); ++view) {
        mark_outage(map.views[view], count.row, outage);
        count.own_outages[view] += outage.is_own() && spans[view].contains(outage.start) ? 1 : 0;
      }
    });
    find_worst(comm, std::move(counts), map);
  }
  share_worst(context, map);
  for (MapView& view : map.views) {
    comm.sum_each(std::span(view.cells));
    accumulate_downtime(view);
  }
  return map;
}

Json map_figures(LogPage& page, const NodeMap& map) {
  const std::string level = map.rows.level_name();
  Json figures{{"level", page.names.level(level)},
               {"nodes", map.rows.nodes()},
               {"rough", map.rows.is_rough()}};
  figures["omits_healthy"] = map.rows.omits_healthy();
  for (const MapRow& row : map.rows.all()) {
    const auto end_at = [&](const std::string& node) {
      return Json::array({page.names.node(node), page.names.place(level, map.rows.place_of(node))});
    };
    figures["rows"].push_back(
        {{"first", end_at(row.first_node)}, {"last", end_at(row.last_node)}, {"nodes", row.nodes}});
  }
  for (const MapView& view : map.views) {
    Json drawn = axis_of(view.bins);
    drawn["span"] = {in_seconds(view.span.first), in_seconds(view.span.last)};
    drawn["cells"] = sparse_cells(view);
    for (const WorstNode& worst : view.worst) {
      drawn["worst"].push_back(Json::array({page.names.node(worst.node), worst.outages}));
    }
    figures["views"].push_back(std::move(drawn));
  }
  return figures;
}

}  // namespace rasmine::stages::report
