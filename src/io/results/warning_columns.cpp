#include "io/results/warning_columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <set>

#include "io/hdf5/table.hpp"

namespace rasmine::io {
namespace {

using predict::TestedWarning;

constexpr std::uint64_t kRowsPerRead = 1 << 13;

constexpr std::array kWarningTexts{&TestedWarning::predictor, &TestedWarning::source,
                                   &TestedWarning::place, &TestedWarning::locations,
                                   &TestedWarning::reason};

// A file holds the time until the incident in place of the incident's, and 0 for a false warning.
struct StoredWarning : TestedWarning {
  Micros lead_time = 0;
  RASMINE_FIELDS(time, cover_start, cover_end, predictor, source, place, locations, reason,
                 confidence, fold, lead_time)
};

struct StoredOutcome {
  Micros time = 0, lead_time = 0;
  std::string_view predictor;
  RASMINE_FIELDS(time, lead_time, predictor)
};

std::string group_of(std::size_t batch) {
  return batch == 0 ? "warnings/" : fmt::format("warnings-{}/", batch);
}

std::vector<std::string> groups_in(const ColumnReader& reader) {
  std::vector<std::string> groups{group_of(0)};
  while (reader.has(group_of(groups.size()) + "time")) groups.push_back(group_of(groups.size()));
  return groups;
}

// A packed warning is the struct, of whose texts only the lengths hold, and then those texts.
template <class Visit>
void for_each_packed(std::span<const std::string> packed, Visit visit) {
  for (std::string_view bytes : packed) {
    while (!bytes.empty()) {
      TestedWarning row;
      std::memcpy(&row, bytes.data(), sizeof(row));
      bytes.remove_prefix(sizeof(row));
      for (const auto member : kWarningTexts) {
        row.*member = bytes.substr(0, (row.*member).size());
        bytes.remove_prefix((row.*member).size());
      }
      visit(row);
    }
  }
}

// One rank's part of a batch, of which a few thousand rows are read at a time.
struct SortedPart {
  std::string group;
  std::uint64_t unread = 0;
  std::uint64_t end = 0;
  std::optional<Columns<StoredWarning>> batch{};
  std::size_t next = 0;
  StoredWarning row{};

  // False at the end.
  bool advance(const ColumnReader& reader) {
    if (!batch || next == batch->size()) {
      batch.reset();
      if (unread == end) return false;
      batch.emplace().read(reader, group, unread, std::min(kRowsPerRead, end - unread));
      unread += batch->size();
      next = 0;
    }
    row = (*batch)[next++];
    if (row.lead_time > 0) row.incident = row.time + row.lead_time;
    return true;
  }
};

}  // namespace

void pack_warning(const TestedWarning& warning, std::string& packed) {
  packed.append(reinterpret_cast<const char*>(&warning), sizeof(warning));
  for (const auto member : kWarningTexts) packed.append(warning.*member);
}

void write_warnings(ColumnWriter& writer, std::size_t batch, std::span<const std::string> packed) {
  Columns<StoredWarning> rows;
  for_each_packed(packed, [&](const TestedWarning& row) {
    rows.push_back({row, row.is_true() ? row.incident - row.time : 0});
  });
  writer.queue(group_of(batch) + "part_rows", std::vector<std::uint64_t>{rows.size()});
  std::move(rows).queue(writer, group_of(batch));
  writer.flush();
}

void for_each_warning(const ColumnReader& reader,
                      const std::function<void(const TestedWarning&)>& visit) {
  std::vector<SortedPart> parts;
  // Each part's next time and place, and its index. It is opened only once its first time has come.
  std::set<std::tuple<Micros, predict::PlaceId, std::size_t>> queue;
  for (const std::string& group : groups_in(reader)) {
    // The first release wrote one batch, all in order.
    const std::vector<std::uint64_t> sizes = reader.has(group + "part_rows")
                                                 ? reader.read<std::uint64_t>(group + "part_rows")
                                                 : std::vector{reader.rows(group + "time")};
    for (std::uint64_t begin = 0; const std::uint64_t size : sizes) {
      if (size == 0) continue;
      queue.emplace(reader.read<Micros>(group + "time", begin, 1)[0], 0, parts.size());
      parts.push_back({group, begin, begin += size});
    }
  }
  while (!queue.empty()) {
    auto next = queue.extract(queue.begin());
    auto& [time, place, index] = next.value();
    SortedPart& part = parts[index];
    if (part.batch) visit(part.row);
    if (!part.advance(reader)) continue;
    time = part.row.time;
    place = predict::place_id(part.row.place);
    queue.insert(std::move(next));
  }
}

void for_each_outcome(const ColumnReader& reader, std::string_view predictor,
                      const std::function<void(Micros time, bool is_true)>& visit) {
  Columns<StoredOutcome> batch;
  for (const std::string& group : groups_in(reader)) {
    const std::uint64_t total = reader.rows(group + "time");
    for (std::uint64_t begin = 0; begin < total; begin += batch.size()) {
      batch.read(reader, group, begin, std::min(8 * kRowsPerRead, total - begin));
      for (std::size_t i = 0; i < batch.size(); ++i) {
        const StoredOutcome row = batch[i];
        if (row.predictor == predictor) visit(row.time, row.lead_time > 0);
      }
    }
  }
}

}  // namespace rasmine::io
