#include "io/store/manifest_file.hpp"
#include "io/store/range_files.hpp"
#include "io/store/segment_file.hpp"
#include "kernels/runs/type_key.hpp"
#include "stages/exports.hpp"

namespace rasmine::stages {
namespace {

// With its first record.
struct IncidentRow {
  Timestamp time, last_time;
  std::uint64_t records = 0;
  std::string_view location, type, category, message;
  RASMINE_FIELDS(time, last_time, records, location, type, category, message)
};

bool is_duplicate(const io::Manifest& manifest, Micros time, std::string_view location,
                  const EventType& type) {
  if (manifest.duplicates.empty()) return false;
  const std::uint32_t index = std::ranges::find(manifest.types, type) - manifest.types.begin();
  return std::ranges::binary_search(
      manifest.duplicates, io::DuplicateRecord{time, io::record_tag(stable_hash(location), index)});
}

}  // namespace

void export_types(const Export& request) {
  io::RowPrinter& out = request.out;
  const io::Manifest manifest = io::read_store_manifest(request.store);
  const auto print = out.table<std::pair<EventType, TypeCounts>>([&](const auto& row) {
    const auto& [type, counts] = row;
    out("type", type.name);
    out("category", type.category);
    out("fatal", type.fatal);
    out.other_fields(counts);
  });
  for (std::size_t i = 0; i < manifest.types.size(); ++i)
    print({manifest.types[i], manifest.type_counts[i]});
}

void export_incidents(const Export& request) {
  const io::Manifest manifest = io::read_store_manifest(request.store);
  const std::vector<Incident> incidents = manifest.counted_incidents();
  io::SegmentReader segments({request.store});
  const auto print = request.out.table<IncidentRow>();
  auto incident = incidents.begin();
  for (const BlockEntry& entry : manifest.blocks) {
    if (incident == incidents.end() || incident->first > entry.starts.last) continue;
    const Block block = segments.read_block(entry, io::BlockText::kAll);
    for (const Piece& piece : block.pieces) {
      if (incident == incidents.end()) break;
      if (piece.first != incident->first || !is_fatal_key(block.types[piece.type])) continue;
      const EventType type = type_from_key(block.types[piece.type]);
      if (is_duplicate(manifest, piece.first, block.locations[piece.location], type)) continue;
      print({.time = {incident->first},
             .last_time = {incident->last},
             .records = incident->records,
             .location = block.locations[piece.location],
             .type = type.name,
             .category = type.category,
             .message = block.messages[piece.message]});
      ++incident;
    }
  }
}

void export_rejected(const Export& request) {
  io::RowPrinter& out = request.out;
  const auto columns = [&](const io::KeptLine& line) {
    out("file", line.source.path);
    out("line", line.line_number);
    out("reason", line.reason);
    out("text", line.text);
  };
  const auto print = out.table(columns, io::KeptLine{io::Source(), 0, {}, {}});
  io::for_each_rejected(
      {request.store}, io::read_store_manifest(request.store),
      [](const io::ReadRange&) { return true; },
      [&](const io::KeptLine& line) {
        print(line);
        return true;
      });
}

}  // namespace rasmine::stages
