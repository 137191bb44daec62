#include "stages/inspect/export_tables.hpp"

#include "io/store/manifest_file.hpp"
#include "io/store/rejected_file.hpp"
#include "io/store/segment_file.hpp"
#include "kernels/runs/type_key.hpp"

namespace rasmine::stages {
namespace {

namespace fs = std::filesystem;

std::int64_t as_signed(std::uint64_t count) {
  return static_cast<std::int64_t>(count);
}

bool is_duplicate(const io::Manifest& manifest, Micros time, std::string_view location,
                  const EventType& type) {
  if (manifest.duplicates.empty()) return false;
  const std::uint32_t index = std::ranges::find(manifest.types, type) - manifest.types.begin();
  return std::ranges::binary_search(
      manifest.duplicates, io::DuplicateRecord{time, io::record_tag(stable_hash(location), index)});
}

}  // namespace

void export_types(const fs::path& store, io::CsvWriter& csv) {
  const io::Manifest manifest = io::read_store_manifest(store);
  csv.header({"type", "category", "fatal", "records", "runs", "events"});
  for (std::size_t i = 0; i < manifest.types.size(); ++i) {
    const EventType& type = manifest.types[i];
    const auto [records, runs, events] = manifest.type_counts[i];
    csv.text(type.name).text(type.category).integer(type.fatal ? 1 : 0);
    csv.integer(as_signed(records)).integer(as_signed(runs)).integer(as_signed(events)).end_row();
  }
}

void export_incidents(const fs::path& store, io::CsvWriter& csv) {
  const io::Manifest manifest = io::read_store_manifest(store);
  const std::vector<Incident> incidents = manifest.counted_incidents();
  io::SegmentReader segments({store});
  csv.header({"time", "last_time", "records", "location", "type", "category", "message"});
  auto incident = incidents.begin();
  for (const BlockEntry& entry : manifest.blocks) {
    if (incident == incidents.end() || incident->first > entry.starts.last) continue;
    const Block block = segments.read_block(entry, io::BlockText::kAll);
    for (const Piece& piece : block.pieces) {
      if (incident == incidents.end()) break;
      if (piece.first != incident->first || !is_fatal_key(block.types[piece.type])) continue;
      const EventType type = type_from_key(block.types[piece.type]);
      if (is_duplicate(manifest, piece.first, block.locations[piece.location], type)) continue;
      csv.text(format_time(incident->first)).text(format_time(incident->last));
      csv.integer(as_signed(incident->records)).text(block.locations[piece.location]);
      csv.text(type.name).text(type.category).text(block.messages[piece.message]).end_row();
      ++incident;
    }
  }
}

void export_rejected(const fs::path& store, io::CsvWriter& csv) {
  const io::Manifest manifest = io::read_store_manifest(store);
  csv.header({"file", "line", "reason", "text"});
  const auto write_line = [&](const io::KeptLine& line) {
    csv.text(line.source.path).integer(as_signed(line.line_number));
    csv.text(line.reason).text(line.text).end_row();
    return true;
  };
  io::for_each_rejected(
      {store}, manifest, [](const io::ReadRange&) { return true; }, write_line);
}

}  // namespace rasmine::stages
