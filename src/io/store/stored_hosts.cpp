#include "io/store/stored_hosts.hpp"

#include "kernels/nodes/node_names.hpp"

namespace rasmine::io {

void for_each_location_table(SegmentReader& segments, std::span<const BlockEntry> blocks,
                             absl::FunctionRef<void(const StringTable&)> visit) {
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const bool goes_on = i + 1 < blocks.size() && blocks[i + 1].segment == blocks[i].segment &&
                         blocks[i + 1].texts[1].begin == blocks[i].texts[1].begin;
    if (!goes_on) visit(segments.read_locations(blocks[i]));
  }
}

absl::flat_hash_set<std::string> read_hosts(SegmentReader& segments,
                                            std::span<const BlockEntry> blocks) {
  absl::flat_hash_set<std::string> hosts;
  for_each_location_table(segments, blocks, [&](const StringTable& locations) {
    for (std::size_t i = 0; i < locations.size(); ++i) {
      const std::string_view name = locations[i];
      if (name.empty() || !nodes::is_host_name(name)) continue;
      if (hosts.size() <= nodes::kMostListedHosts || nodes::short_name(name))
        hosts.emplace(absl::string_view(name.data(), name.size()));
    }
  });
  return hosts;
}

}  // namespace rasmine::io
