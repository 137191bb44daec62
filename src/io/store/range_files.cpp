#include "io/store/range_files.hpp"

#include <optional>

namespace rasmine::io {
namespace {

constexpr const char* kRejectedKind = "rejected";
constexpr const char* kStatesKind = "states";

}  // namespace

void write_rejected(mpi::Communicator& comm, const StorePaths& paths, std::uint64_t number,
                    RejectedLines lines) {
  ColumnWriter writer(comm, paths.rejected(number), {kRejectedKind, kStoreVersion, number});
  std::move(lines).queue(writer, "");
  writer.commit();
}

void for_each_rejected(const StorePaths& paths, const Manifest& manifest,
                       const std::function<bool(const ReadRange&)>& wanted,
                       const std::function<bool(const KeptLine&)>& visit) {
  constexpr std::uint64_t kLinesAtOnce = 1024;
  std::uint64_t next_line = 1;
  for (const ReadRange& range : manifest.ranges) {
    const std::uint64_t line = range.begin == 0 ? 1 : next_line;
    next_line = line + range.physical_lines;
    if (range.counts.rejected == 0 || !wanted(range)) continue;
    const ColumnReader file(paths.rejected(range.rejected_file), kRejectedKind, kStoreVersion);
    RejectedLines batch;
    for (std::uint64_t done = 0; done < range.counts.rejected; done += kLinesAtOnce) {
      batch.read(file, "", range.rejected_row + done,
                 std::min(kLinesAtOnce, range.counts.rejected - done));
      for (const RejectedRow& row : batch.rows()) {
        if (!visit({manifest.sources[range.source], line + row.line_index, row.reason, row.text}))
          return;
      }
    }
  }
}

void write_states(mpi::Communicator& comm, const StorePaths& paths, std::uint64_t number,
                  std::vector<StateRecord> records) {
  ColumnWriter writer(comm, paths.states(number), {kStatesKind, kStoreVersion, number});
  TableWriter<StateRecord>(comm, writer, kStatesKind).write_part(std::move(records), true);
  writer.commit();
}

void for_each_state(const StorePaths& paths, const Manifest& manifest, mpi::Share share,
                    const std::function<void(StateRecord&)>& visit) {
  std::optional<Table<StateRecord>> table;
  std::uint64_t open_file = 0;
  std::uint64_t before = 0;
  for (const ReadRange& range : manifest.ranges) {
    const std::uint64_t begin = std::max(share.begin, before);
    const std::uint64_t end = std::min(share.end, before + range.states.count);
    const std::uint64_t shift = range.states.begin - before;
    before += range.states.count;
    if (begin >= end) continue;
    if (std::exchange(open_file, range.state_file) != range.state_file) {
      table.emplace(
          std::make_shared<ColumnReader>(paths.states(open_file), kStatesKind, kStoreVersion),
          kStatesKind);
    }
    table->scan(begin + shift, end + shift, visit);
  }
}

}  // namespace rasmine::io
