#include "stages/ingest/summarise.hpp"

#include <fmt/core.h>

#include <boost/serialization/utility.hpp>

#include "io/store/segment_file.hpp"
#include "kernels/base/text.hpp"
#include "kernels/runs/periods.hpp"
#include "kernels/runs/type_catalog.hpp"
#include "kernels/runs/type_key.hpp"
#include "mpi/dataflow.hpp"
#include "mpi/serialize.hpp"

namespace rasmine::stages {
namespace {

using TypeList = std::vector<std::pair<std::string, TypeCounts>>;

template <class Visit>
void for_each_type(io::SegmentReader& segments, std::span<const BlockEntry> blocks,
                   const Visit& visit) {
  for (const BlockEntry& block : blocks) {
    const StringTable keys = segments.read_types(block);
    const std::vector<TypeCounts> counts = segments.read_type_counts(block);
    for (std::size_t i = 0; i < keys.size(); ++i) visit(keys[i], counts[i]);
  }
}

// The root has the result. `has_pooled` tells whether this rank had to pool any types.
TypeList tally_types(mpi::Communicator& comm, io::SegmentReader& segments,
                     std::span<const BlockEntry> blocks, const TypeSketch* sketch,
                     bool& has_pooled) {
  TypeTally tally(kMostTypes, sketch);
  for_each_type(segments, blocks, [&](auto key, const auto& counts) { tally.add(key, counts); });
  TypeList types = dist::reduce(comm, tally.finish(), [&](TypeList& all, const TypeList& more) {
    for (const auto& [key, counts] : more) tally.add(key, counts);
    all = tally.finish();
  });
  has_pooled = tally.has_pooled();
  return types;
}

TypeList list_types(Context& context, io::SegmentReader& segments,
                    std::span<const BlockEntry> blocks) {
  mpi::Communicator& comm = context.comm;
  bool has_pooled = false;
  TypeList types = tally_types(comm, segments, blocks, nullptr, has_pooled);
  if (!comm.any(has_pooled)) return types;

  context.notice(
      fmt::format("the logs hold more than {} types, so the rarest count as one; a profile's masks "
                  "can join them",
                  format_count(kMostTypes)));
  TypeSketch sketch;
  for_each_type(segments, blocks,
                [&](auto key, const TypeCounts& counts) { sketch.add(key, counts.runs); });
  comm.sum_each(sketch.cells());
  return tally_types(comm, segments, blocks, &sketch, has_pooled);
}

std::vector<Incident> join_on_root(mpi::Communicator& comm, std::vector<Incident> mine,
                                   Micros gap) {
  return join_bursts(dist::flattened(comm.gather(join_bursts(std::move(mine), gap))), gap);
}

}  // namespace

void summarise(Context& context, const io::StorePaths& paths, io::Manifest& manifest) {
  mpi::Communicator& comm = context.comm;
  const mpi::Share share = dist::share_of(comm, manifest.blocks.size());
  const auto blocks = std::span(manifest.blocks).subspan(share.begin, share.size());
  io::SegmentReader segments(paths);

  manifest.types.clear();
  manifest.type_counts.clear();
  for (const auto& [key, counts] : list_types(context, segments, blocks)) {
    manifest.types.push_back(type_from_key(key));
    manifest.type_counts.push_back(counts);
  }

  std::vector<Incident> incidents;
  std::vector<Incident> activity;
  for (const BlockEntry& block : blocks) {
    std::ranges::copy(segments.read_incidents(block), std::back_inserter(incidents));
    std::ranges::copy(segments.read_activity(block), std::back_inserter(activity));
  }
  manifest.incidents = join_on_root(comm, std::move(incidents), manifest.thresholds.incident_gap);
  manifest.activity = join_on_root(comm, std::move(activity), kLongestSilence);
}

}  // namespace rasmine::stages
