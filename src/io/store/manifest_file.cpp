#include "io/store/manifest_file.hpp"

#include <fmt/core.h>

#include "io/files/mapped_file.hpp"
#include "io/store/packed_columns.hpp"
#include "io/store/segment_folder.hpp"
#include "io/store/table_columns.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/hash.hpp"
#include "kernels/runs/block_builder.hpp"

namespace rasmine::io {
namespace {

constexpr const char* kKind = "manifest";

#define FIELD(path)         \
  [=](auto& row) -> auto& { \
    return row.path;        \
  }

// The manifest's single values, as a table of one row.
struct ManifestSettings {
  Thresholds thresholds;
  std::string read_options_json;
  std::uint64_t origin = 0;
  std::uint64_t next_file = 0;
  std::uint64_t base_fingerprint = 0;
  std::string stamps_json;
};

void visit_settings(const auto& column, auto& rows, std::uint32_t version) {
  column("settings/temporal_gap", rows, FIELD(thresholds.temporal_gap));
  column("settings/spatial_gap", rows, FIELD(thresholds.spatial_gap));
  column("settings/incident_gap", rows, FIELD(thresholds.incident_gap));
  column("settings/spatial_key", rows, FIELD(thresholds.spatial_key));
  column("settings/read_options", rows, &ManifestSettings::read_options_json);
  column("settings/origin", rows, &ManifestSettings::origin);
  column("settings/next_file", rows, &ManifestSettings::next_file);
  column("settings/base_fingerprint", rows, &ManifestSettings::base_fingerprint);
  if (version > 2) column("settings/stamps", rows, &ManifestSettings::stamps_json);
}

void visit_sources(const auto& column, auto& rows, std::uint32_t version) {
  column("sources/path", rows, &Source::path);
  column("sources/profile", rows, FIELD(format.profile));
  column("sources/profile_fingerprint", rows, FIELD(format.profile_fingerprint));
  column("sources/sequential", rows, FIELD(format.sequential));
  column("sources/simulated", rows, FIELD(format.simulated));
  column("sources/details", rows, FIELD(format.details));
  column("sources/length", rows, FIELD(print.length));
  column("sources/page_hashes", rows, FIELD(print.pages));
  column("sources/tail_hash", rows, FIELD(print.tail));
  if (version > 1) column("sources/front_hash", rows, FIELD(print.front));
  column("sources/signature", rows, &Source::signature);
  column("sources/in_progress", rows, &Source::in_progress);
}

void visit_ranges(const auto& column, auto& rows, std::uint32_t version) {
  column("stretches/source", rows, &ReadRange::source);
  column("stretches/begin", rows, &ReadRange::begin);
  column("stretches/end", rows, &ReadRange::end);
  column("stretches/physical_lines", rows, &ReadRange::physical_lines);
  column("stretches/records", rows, FIELD(counts.records));
  column("stretches/rejected", rows, FIELD(counts.rejected));
  column("stretches/skipped", rows, FIELD(counts.skipped));
  column("stretches/rejected_file", rows, &ReadRange::rejected_file);
  column("stretches/rejected_row", rows, &ReadRange::rejected_row);
  column("stretches/unterminated", rows, &ReadRange::unterminated);
  column("stretches/record_time", rows, FIELD(record.time));
  column("stretches/record_hash", rows, FIELD(record.text_hash));
  if (version == 1) return;
  column("stretches/state_file", rows, &ReadRange::state_file);
  column("stretches/state_row", rows, FIELD(states.begin));
  column("stretches/states", rows, FIELD(states.count));
  column("stretches/verdicts", rows, &ReadRange::scheduler_failures);
}

void visit_nodes(const auto& column, auto& manifest) {
  column("notices/time", manifest.duplicates, &DuplicateRecord::time);
  column("notices/tag", manifest.duplicates, &DuplicateRecord::tag);
  column("shared_names/name", manifest.shared_names, std::identity());
  column("inventory/node", manifest.inventory.nodes, std::identity());
  column("inventory/level", manifest.inventory.levels, &nodes::InventoryLevel::name);
  for (std::size_t i = 0; i < manifest.inventory.levels.size(); ++i) {
    column(fmt::format("inventory/places/{}", i), manifest.inventory.levels[i].places,
           std::identity());
  }
}

void visit_host_names(const auto& column, auto& manifest) {
  column("hosts/name", manifest.hosts, std::identity());
  column("aliases/name", manifest.inventory.aliases, &nodes::NodeAlias::name);
  column("aliases/node", manifest.inventory.aliases, &nodes::NodeAlias::node);
}

void visit_blocks(const auto& column, const std::string& table, auto& rows, std::uint32_t version) {
  const auto range = [&](const std::string& name, const auto& field) {
    column(
        table + name + "_begin", rows, [=](auto& row) -> auto& { return field(row).begin; });
    column(
        table + name + "_count", rows, [=](auto& row) -> auto& { return field(row).count; });
  };
  column(table + "segment", rows, &BlockEntry::segment);
  range("piece", FIELD(pieces));
  for (std::size_t i = 0; i < kTextFields.size(); ++i) range(kTextFields[i].name, FIELD(texts[i]));
  if (version > 1) {
    range("type_change", FIELD(ids[0]));
    range("job_change", FIELD(ids[2]));
    range("message_change", FIELD(ids[3]));
  }
  range("jump", FIELD(jumps));
  range("repeat", FIELD(repeats));
  range("incident", FIELD(incidents));
  range("activity", FIELD(activity));
  column(table + "events", rows, &BlockEntry::events);
  column(table + "memory_bytes", rows, &BlockEntry::memory_bytes);
  column(table + "first_start", rows, FIELD(starts.first));
  column(table + "last_start", rows, FIELD(starts.last));
  for (std::size_t i = 0; i < BlockEntry::kSamples; ++i) {
    column(fmt::format("{}samples/{}", table, i), rows, FIELD(samples[i]));
  }
}

void visit_tables(const auto& column, auto& manifest, std::uint32_t version,
                  bool has_unfinished_work) {
  visit_sources(column, manifest.sources, version);
  visit_ranges(column, manifest.ranges, version);
  visit_blocks(column, "blocks/", manifest.blocks, version);
  column("types/name", manifest.types, &EventType::name);
  column("types/category", manifest.types, &EventType::category);
  column("types/fatal", manifest.types, &EventType::fatal);
  visit_type_counts(column, manifest.type_counts);
  visit_bursts(column, "incidents/", manifest.incidents);
  visit_bursts(column, "activity/", manifest.activity);
  column("excluded/first", manifest.excluded, &Period::first);
  column("excluded/last", manifest.excluded, &Period::last);
  if (version > 1) visit_nodes(column, manifest);
  if (version > 2) visit_host_names(column, manifest);
  if (!has_unfinished_work) return;
  visit_blocks(column, "spilled_blocks/", manifest.spilled_blocks, version);
  column("withdrawals/time", manifest.withdrawals, FIELD(record.time));
  column("withdrawals/hash", manifest.withdrawals, FIELD(record.text_hash));
  column("withdrawals/before_file", manifest.withdrawals, &Withdrawal::before_file);
}

#undef FIELD

void save_manifest(const auto& column, const Manifest& manifest, bool has_unfinished_work) {
  const std::vector<ManifestSettings> settings{{manifest.thresholds, manifest.read_options_json,
                                                manifest.origin, manifest.next_file,
                                                manifest.base_fingerprint, manifest.stamps_json}};
  visit_settings(column, settings, kStoreVersion);
  // All ranks wait for the empty manifest of a new store, so that one has no tables.
  if (has_unfinished_work || !manifest.sources.empty() || !manifest.blocks.empty() ||
      !manifest.excluded.empty()) {
    visit_tables(column, manifest, kStoreVersion, has_unfinished_work);
  }
}

Manifest load_manifest(const auto& column, std::uint32_t version, bool has_tables,
                       bool has_unfinished_work) {
  std::vector<ManifestSettings> settings(1);
  visit_settings(column, settings, version);
  Manifest manifest;
  manifest.thresholds = settings[0].thresholds;
  manifest.read_options_json = settings[0].read_options_json;
  manifest.stamps_json = settings[0].stamps_json;
  manifest.origin = settings[0].origin;
  manifest.next_file = settings[0].next_file;
  manifest.base_fingerprint = settings[0].base_fingerprint;
  if (has_tables) visit_tables(column, manifest, version, has_unfinished_work);
  for (auto* blocks : {&manifest.blocks, &manifest.spilled_blocks}) {
    for (BlockEntry& block : *blocks) {
      if (version == 1) block.ids.fill(block.pieces);
      block.ids[1] = block.pieces;
    }
  }
  return manifest;
}

// Each stage of a run asks for the manifest, and opening its many columns takes far longer than
// seeing that the file's bytes are still the same.
struct KnownManifest {
  std::uint64_t file_hash = 0;
  Manifest manifest;
};
std::optional<KnownManifest> last_known;

std::uint64_t hash_of_file(const std::filesystem::path& path) {
  return stable_hash(MappedFile(path).bytes());
}

Manifest read_manifest_once(const std::filesystem::path& path) {
  const std::uint64_t hash = hash_of_file(path);
  if (!last_known || last_known->file_hash != hash) last_known = {hash, read_manifest(path)};
  return last_known->manifest;
}

}  // namespace

void write_manifest(const std::filesystem::path& path, const Manifest& manifest) {
  mpi::Communicator alone;
  ColumnWriter writer(alone, path, {kKind, kStoreVersion, manifest.fingerprint()});
  save_manifest(ColumnSaver{writer}, manifest,
                !manifest.spilled_blocks.empty() || !manifest.withdrawals.empty());
  writer.commit();
  const bool is_checkpoint = manifest.base_fingerprint != 0;
  if (!is_checkpoint) last_known = {hash_of_file(path), manifest};
}

Manifest read_manifest(const std::filesystem::path& path) {
  const ColumnReader reader(path, kKind, kStoreVersion);
  Manifest manifest = load_manifest(ColumnLoader{reader}, reader.stamp().version,
                                    reader.has("sources"), reader.has("withdrawals"));
  const auto has_source = [&](const ReadRange& range) {
    return range.source < manifest.sources.size();
  };
  if (manifest.types.size() != manifest.type_counts.size() ||
      !std::ranges::all_of(manifest.ranges, has_source) ||
      manifest.fingerprint() != reader.stamp().fingerprint) {
    reader.fail("its tables do not fit together");
  }
  return manifest;
}

std::optional<Manifest> try_read_manifest(const std::filesystem::path& path) {
  try {
    return read_manifest(path);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Manifest read_store_manifest(const std::filesystem::path& store) {
  const StorePaths paths{store};
  std::error_code error;
  if (!std::filesystem::exists(paths.manifest(), error) && !error) {
    if (has_log_store(store)) refuse_incomplete_store({paths.manifest()});
    throw InputError(
        fmt::format("{} is not a store of logs; make one with 'rasmine ingest'", store.string()));
  }
  for (Manifest manifest = read_manifest_once(paths.manifest());;) {
    const std::vector<std::filesystem::path> missing = missing_segments(paths, manifest);
    if (missing.empty()) return manifest;
    // An ingest may have replaced them, and the manifest, a moment ago.
    const Manifest earlier = std::exchange(manifest, read_manifest(paths.manifest()));
    if (manifest.next_file == earlier.next_file) refuse_incomplete_store(missing);
  }
}

Manifest read_store_manifest(mpi::Communicator& comm, const std::filesystem::path& store) {
  return broadcast_manifest(comm, comm.is_root() ? read_store_manifest(store) : Manifest());
}

Manifest broadcast_manifest(mpi::Communicator& comm, Manifest manifest) {
  if (comm.size() == 1) return manifest;
  std::string bytes;
  if (comm.is_root()) save_manifest(ColumnPacker{bytes}, manifest, true);
  comm.broadcast(bytes);
  std::string_view rest = bytes;
  return load_manifest(ColumnUnpacker{rest}, kStoreVersion, true, true);
}

}  // namespace rasmine::io
