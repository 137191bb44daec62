#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <span>
#include <string>

#include "io/store/segment_file.hpp"

namespace rasmine::io {

// Visits the blocks' tables of locations. Neighbours that share one give it once.
void for_each_location_table(SegmentReader& segments, std::span<const BlockEntry> blocks,
                             absl::FunctionRef<void(const StringTable&)> visit);

// The blocks' locations that could be hosts' names. Once they are more than kMostListedHosts, only
// those with a domain are added.
absl::flat_hash_set<std::string> read_hosts(SegmentReader& segments,
                                            std::span<const BlockEntry> blocks);

}  // namespace rasmine::io
