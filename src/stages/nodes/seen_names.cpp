#include "stages/nodes/seen_names.hpp"

#include <absl/container/flat_hash_set.h>

#include "io/store/segment_file.hpp"
#include "kernels/base/hash.hpp"
#include "kernels/nodes/node_names.hpp"
#include "mpi/dataflow.hpp"

namespace rasmine::stages {
namespace {

using NameSet = absl::flat_hash_set<std::string>;

std::span<const BlockEntry> share_of_blocks(const mpi::Communicator& comm,
                                            const io::Manifest& manifest) {
  const mpi::Share share = dist::share_of(comm, manifest.blocks.size());
  return std::span(manifest.blocks).subspan(share.begin, share.size());
}

// A host that boots with a wrong clock may have a wrong name too, such as localhost.
NameSet believable_locations(const mpi::Communicator& comm, const io::Timeline& timeline) {
  NameSet locations;
  const Period period = timeline.period();
  const mpi::Share share = dist::share_of(comm, timeline.blocks().size());
  for (std::uint64_t index = share.begin; index < share.end; ++index) {
    const Block block = timeline.read_block(index, io::BlockText::kLocations);
    std::vector<bool> is_seen(block.locations.size());
    for (const Piece& piece : block.pieces) {
      if (piece.first < period.first || piece.first > period.last || is_seen[piece.location])
        continue;
      is_seen[piece.location] = true;
      locations.emplace(block.locations[piece.location]);
    }
  }
  return locations;
}

// Hosts of one short name go to one rank.
std::vector<std::string> to_owners(mpi::Communicator& comm, const NameSet& names) {
  std::vector<std::string> owned =
      dist::shuffle(comm, std::vector(names.begin(), names.end()), [](const std::string& name) {
        return stable_hash(nodes::host_key(nodes::short_name(name).value_or(name)));
      });
  // Most names come from many ranks, so they are made distinct before they are sorted.
  const NameSet distinct(owned.begin(), owned.end());
  owned.assign(distinct.begin(), distinct.end());
  std::ranges::sort(owned);
  return owned;
}

}  // namespace

void find_host_names(Context& context, const io::StorePaths& paths, io::Manifest& manifest) {
  mpi::Communicator& comm = context.comm;
  const auto from_all_ranks = [&](const std::vector<std::string>& mine) {
    std::vector<std::string> all = dist::concatenate(comm, mine);
    std::ranges::sort(all);
    return all;
  };
  io::SegmentReader segments(paths);
  std::vector<std::string> owned =
      to_owners(comm, io::read_hosts(segments, share_of_blocks(comm, manifest)));
  manifest.hosts.clear();
  if (comm.sum(owned.size()) <= nodes::kMostListedHosts) manifest.hosts = from_all_ranks(owned);
  manifest.hosts.insert(manifest.hosts.begin(), "");

  NameSet listed;
  for (const std::string& node : manifest.inventory.nodes) {
    if (comm.is_root() && nodes::short_name(node)) listed.insert(node);
  }
  std::ranges::move(to_owners(comm, listed), std::back_inserter(owned));
  manifest.shared_names = from_all_ranks(nodes::find_shared_names(owned));
}

std::vector<std::string> find_seen_nodes(Context& context, const io::Timeline& timeline,
                                         std::span<const std::string> named) {
  NameSet locations;
  const auto note = [&](const StringTable& table) {
    for (std::size_t i = 0; i < table.size(); ++i) locations.emplace(table[i]);
  };
  if (timeline.manifest().believable().outliers == 0) {
    io::SegmentReader segments(timeline.paths());
    io::for_each_location_table(segments, share_of_blocks(context.comm, timeline.manifest()), note);
  } else {
    locations = believable_locations(context.comm, timeline);
  }
  const LocationHierarchy& hierarchy = timeline.hierarchy();
  NameSet seen(named.begin(), named.end());
  for (const std::string& location : to_owners(context.comm, std::exchange(locations, {}))) {
    if (!location.empty()) seen.emplace(hierarchy.node_of(location));
  }
  return to_owners(context.comm, seen);
}

std::vector<std::string> find_listed_nodes(Context& context, const io::Timeline& timeline) {
  const std::vector<std::string>& hosts = timeline.inventory().nodes;
  const mpi::Share share = dist::share_of(context.comm, hosts.size());
  NameSet listed;
  for (const std::string& host : std::span(hosts).subspan(share.begin, share.size()))
    listed.emplace(timeline.hierarchy().node_of(host));
  return to_owners(context.comm, listed);
}

}  // namespace rasmine::stages
