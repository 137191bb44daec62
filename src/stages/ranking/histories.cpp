#include "stages/ranking/histories.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/base/hash.hpp"
#include "kernels/nodes/host_cache.hpp"
#include "mpi/hash_sort.hpp"

namespace rasmine::stages {
namespace {

ranking::Covariates covariates_of(const io::Timeline& timeline, const OutageFacts& facts) {
  ranking::Covariates covariates;
  covariates.causes = facts.first_categories;
  for (const LocationLevel& level : timeline.hierarchy().levels()) {
    if (level.name != "node") covariates.levels.push_back(level.name);
  }
  for (const EventType& type : timeline.types()) {
    covariates.kinds.push_back(type.name);
    if (type.fatal) covariates.causes.push_back(type.category);
  }
  std::vector<std::string>& causes = covariates.causes;
  std::ranges::sort(causes);
  causes.erase(std::unique(causes.begin(), causes.end()), causes.end());
  return covariates;
}

}  // namespace

Histories::Histories(Context& context, const io::Timeline& timeline, const OutageTables& outages,
                     const io::VictimTable* victims, Micros now)
    : timeline_(timeline),
      onsets_(outages.facts.onsets),
      covariates_(covariates_of(timeline, outages.facts)),
      by_node_(context, [](auto& rows) { dist::sort_by_hash<&HistoryRow::node_hash>(rows); }) {
  const mpi::Communicator& comm = context.comm;
  const LocationHierarchy& hierarchy = timeline.hierarchy();
  const std::vector<std::string>& listed = timeline.inventory().nodes;
  const mpi::Share share = dist::share_of(comm, listed.size());
  for (const std::string& host : std::span(listed).subspan(share.begin, share.size()))
    by_node_.add({.node_hash = add_name(hierarchy.node_of(host)), .kind = HistoryRow::kListed});

  if (!std::ranges::all_of(timeline.types(), &EventType::fatal)) scan_errors(context, now);

  dist::scan(
      comm, outages.outages, outages.outages.rows_before(now), [&](const nodes::Outage& outage) {
        if (!hierarchy.is_node(outage.node)) return;
        const ranking::KnownDowntime known = ranking::as_known_at(outage, now);
        const auto cause = std::ranges::lower_bound(covariates_.causes, outage.first_category);
        by_node_.add({add_name(outage.node),
                      {known.start, known.end},
                      outage.mass_failure,
                      static_cast<std::uint16_t>(cause - covariates_.causes.begin()),
                      outage.is_failure() ? HistoryRow::kFailure : HistoryRow::kOtherDowntime,
                      known.service});
      });
  if (victims != nullptr) {
    dist::scan(comm, *victims, [&](const nodes::Victim& victim) {
      const Micros known = std::max({victim.end, victim.struck, victim.outage_start});
      if (known >= now || !hierarchy.is_node(victim.node)) return;
      by_node_.add({add_name(victim.node),
                    {known, victim.outage_start},
                    nodes::VictimTally::of(victim).node_seconds,
                    0,
                    HistoryRow::kLostJob});
    });
  }
  by_node_.finish();

  for (const nodes::InventoryLevel& of_inventory : timeline.inventory().levels) {
    const std::size_t level =
        std::ranges::find(covariates_.levels, of_inventory.name) - covariates_.levels.begin();
    for (const std::string& place : of_inventory.places)
      ++place_sizes_[ranking::place_key(level, place)];
  }
}

// Returns the node's hash.
std::uint64_t Histories::add_name(std::string_view node) {
  const std::uint64_t hash = stable_hash(node);
  for (std::size_t begin = 0; begin < node.size(); begin += sizeof(HistoryRow::times)) {
    HistoryRow row{.node_hash = hash, .amount = begin, .kind = HistoryRow::kName};
    row.detail = node.copy(reinterpret_cast<char*>(row.times.data()), sizeof row.times, begin);
    by_node_.add(row);
  }
  return hash;
}

// Joins the pieces of one node, type and day. The ranks' shares follow each other, so a node's rows
// come together in order of time.
void Histories::scan_errors(Context& context, Micros now) {
  const LocationHierarchy& hierarchy = timeline_.hierarchy();
  constexpr std::uint64_t kUnknown = 0, kNoNode = 1;
  nodes::HostCache<std::uint64_t> hash_of_location([&](std::string_view location) {
    const std::string_view node = hierarchy.node_of(location);
    return hierarchy.is_node(node) ? add_name(node) : kNoNode;
  });
  std::vector<HistoryRow> rows;
  absl::flat_hash_map<std::uint64_t, std::uint32_t> row_of_key;
  const auto flush = [&] {
    for (const HistoryRow& row : rows) by_node_.add(row);
    row_of_key.clear();
    row_of_key.reserve(rows.size());
    rows.clear();
  };
  const std::uint64_t most_rows = context.batch_rows(2 * sizeof(HistoryRow));
  const Period period{timeline_.period().first, std::min(timeline_.period().last, now - 1)};
  const Micros today = floor_divide(now, kDay) * kDay;
  Micros next_day = kLongAgo;
  const mpi::Share share = dist::share_of(
      context.comm, std::ranges::count_if(timeline_.blocks(),
                                          [&](auto& block) { return block.starts.first < now; }));
  for (std::uint64_t index = share.begin; index < share.end; ++index) {
    const Block block = timeline_.read_block(index, io::BlockText::kLocations);
    std::vector<std::uint64_t> hashes(block.locations.size(), kUnknown);
    for (const Piece& piece : block.pieces) {
      if (!period.contains(piece.first) || timeline_.types()[piece.type].fatal) continue;
      std::uint64_t& node = hashes[piece.location];
      if (node == kUnknown) node = hash_of_location[block.locations[piece.location]];
      if (node == kNoNode) continue;
      if (piece.first >= next_day || rows.size() >= most_rows) {
        flush();
        next_day = (floor_divide(piece.first, kDay) + 1) * kDay;
      }
      const auto [entry, is_new] = row_of_key.try_emplace(node + piece.type, rows.size());
      if (is_new)
        rows.push_back({node, {piece.first, kLongAgo}, 0, piece.type, HistoryRow::kErrors});
      // A piece never passes midnight, but it may pass `now`, and where a run is cut into pieces
      // depends on how the log was read. So on the last day a run counts as its first record alone.
      const bool is_whole = piece.first < today;
      if (!is_whole && !piece.starts_run()) continue;
      HistoryRow& row = rows[entry->second];
      row.times[1] = std::max(row.times[1], is_whole ? piece.last() : piece.first);
      row.amount += is_whole ? piece.records : 1;
    }
  }
  flush();
}

void Histories::add_places(std::string_view node) {
  const LocationHierarchy& hierarchy = timeline_.hierarchy();
  for (std::size_t level = 0; level < covariates_.levels.size(); ++level) {
    ranking::NodePlace& place = places_.emplace_back();
    place.name = hierarchy.place(hierarchy.level(covariates_.levels[level]), node);
    place.key = ranking::place_key(level, place.name);
    const auto size = place_sizes_.find(place.key);
    if (size != place_sizes_.end()) place.share = 1 / std::max(size->second - 1, 1.0F);
  }
}

void Histories::for_each(Detail detail, absl::FunctionRef<void(const ranking::History&)> visit) {
  ranking::History history;
  std::string name;
  const auto add = [&](const HistoryRow& row) {
    const auto [time, other_time] = row.times;
    const auto kind = static_cast<std::uint32_t>(row.detail);
    const auto amount = static_cast<std::uint64_t>(row.amount);
    if (row.kind == HistoryRow::kErrors) {
      history.first_seen = std::min(history.first_seen, time);
      if (detail == Detail::kAll) history.errors.push_back({time, other_time, amount, kind});
    } else if (row.kind == HistoryRow::kName) {
      name.resize(std::max<std::size_t>(name.size(), amount + kind));
      std::memcpy(&name[amount], row.times.data(), kind);
    } else if (row.kind == HistoryRow::kListed) {
      history.first_seen = kLongAgo;
    } else if (row.kind == HistoryRow::kLostJob) {
      history.lost_jobs.push_back({time, other_time, static_cast<std::int64_t>(amount)});
    } else {
      Micros own_until = kLongAgo;
      if (row.kind == HistoryRow::kFailure)
        own_until = amount == 0 ? kNever : onsets_.at(amount - 1);
      history.downtimes.push_back({time, other_time, own_until, kind, row.service});
    }
  };
  const std::size_t levels = covariates_.levels.size();
  std::size_t first_place = 0;
  for (std::size_t round = 0; round < by_node_.rounds(); ++round) {
    dist::for_each_group<HistoryRow>(by_node_.part(round), &HistoryRow::node_hash, [&](auto rows) {
      name.clear();
      history.first_seen = kNever;
      history.errors.clear();
      history.downtimes.clear();
      history.lost_jobs.clear();
      std::ranges::for_each(rows, add);
      if (first_place == places_.size()) add_places(name);
      history.node = name;
      history.places = std::span(places_).subspan(first_place, levels);
      first_place += levels;
      history.settle();
      visit(history);
    });
  }
}

}  // namespace rasmine::stages
