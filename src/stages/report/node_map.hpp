#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "stages/explain/nearest_records.hpp"
#include "stages/nodes/victims.hpp"
#include "stages/report/time_bins.hpp"

namespace rasmine::stages {

// One span of time that the map can show.
struct MapView {
  Period span;
  TimeBins bins;
};

struct MapCell {
  // Outages that begin in a cell, and then the failures and the other downtimes that overlap it.
  enum Layer : std::uint8_t { kOwn, kMass, kDown, kPlanned, kLayers };

  std::uint64_t bin = 0;
  std::array<std::int64_t, kLayers> counts{};
  RASMINE_FIELDS(bin, counts)
};

// One row in one view.
struct RowMarks {
  // Those that are not empty.
  std::vector<MapCell> cells;
  // The node that has the most outages of its own, and how many.
  std::string worst_node;
  std::uint64_t worst_outages = 0;
  RASMINE_FIELDS(cells, worst_node, worst_outages)
};

struct PlacedNode {
  std::string name;
  std::string place;
};

// Nodes that follow each other in the order of their places and names.
struct MapRow {
  PlacedNode first, last;
  std::uint64_t nodes = 0;
  std::vector<RowMarks> views{};
};

// Over the whole log.
struct NodeDetails {
  std::string place;
  std::uint64_t row = 0;
  std::uint64_t own_outages = 0;
  std::uint64_t in_mass_failures = 0;
  std::uint64_t down_seconds = 0;
  std::uint64_t victims = 0;
  // Only a node of the repair list has them.
  std::optional<std::vector<NearbyRecord>> latest_records{};
};

struct DetailedOutage {
  nodes::Outage outage;
  std::uint64_t victims = 0;
  std::uint64_t node_seconds_lost = 0;
  std::vector<NearbyRecord> records{};
};

// All nodes of the inventory and the log, failed or not, in a few hundred rows against time.
struct NodeMap {
  // The level that groups the nodes, if one does.
  std::string level;
  std::uint64_t nodes = 0;
  // With no inventory, a log's many locations may be anything, so only those with some downtime
  // are drawn.
  bool omits_healthy = false;
  // A large machine's rows are cut by a sample of its nodes, so their ends and sizes are rough.
  bool is_rough = false;
  // The report's period first.
  std::vector<MapView> views;
  std::vector<MapRow> rows;
  // The few thousand outages that the page can open, in order of start and node, and their nodes.
  std::vector<DetailedOutage> outages;
  std::map<std::string, NodeDetails> details;
};

// The level that groups the nodes: the one named `by`, or else racks, the inventory's finest or the
// profile's coarsest. Throws InputError if `by` names none.
std::optional<std::size_t> choose_map_level(const io::Timeline& timeline, const std::string& by);

// Collective. The root gives the repair list. Every rank gets the outages and the names in
// `details`, and the root all the rest but the records, which survey_log adds.
NodeMap map_nodes(Context& context, const io::Timeline& timeline, const OutageTables& tables,
                  const io::VictimTable* victims, std::optional<std::size_t> level,
                  std::vector<MapView> views, const std::vector<std::string>& listed);

}  // namespace rasmine::stages
