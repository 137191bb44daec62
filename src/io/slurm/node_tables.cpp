#include "io/slurm/node_tables.hpp"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "io/files/access.hpp"
#include "io/jobs/job_values.hpp"
#include "io/slurm/client.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::io {
namespace {

namespace fs = std::filesystem;

constexpr const char* kEventColumns = "Cluster,NodeName,TimeStart,TimeEnd,State,Reason,User";
constexpr std::size_t kColumnsBeforeDetails = 4;

// Nothing unless the line begins as a row does.
std::optional<SlurmRow> parse_slurm_row(const std::string& line, JobTimeParser& times) {
  const std::vector<std::string> cells = absl::StrSplit(line, '|');
  if (cells.size() < kColumnsBeforeDetails + 2) return std::nullopt;
  const std::optional<Micros> start = times.parse(cells[2]);
  const std::optional<Micros> end = times.parse(cells[3]);
  if (!start || *start == kNever || !end) return std::nullopt;
  return SlurmRow{
      cells[0], cells[1], *start, *end, {cells.begin() + kColumnsBeforeDetails, cells.end()}};
}

// Only an event's reason is free text, which may hold bars and line breaks.
void read_answer(const CommandWords& words, std::size_t details, std::vector<SlurmRow>& rows) {
  const auto refuse = [&](const std::string& line) {
    throw SlurmFailure(fmt::format("'{}' printed '{}', which is not what was asked for",
                                   absl::StrJoin(words, " "), abbreviated(line, 200)));
  };
  JobTimeParser times({.timezone = "local"});
  const std::vector<std::string> lines =
      absl::StrSplit(ask_slurm(words), absl::ByAnyChar("\r\n"), absl::SkipEmpty());
  if (lines.empty() || !lines[0].starts_with("Cluster|")) refuse(lines.empty() ? "" : lines[0]);
  for (std::size_t i = 1; i < lines.size();) {
    std::string line = lines[i++];
    while (i < lines.size() && !lines[i].starts_with(line.substr(0, line.find('|') + 1)))
      line += ' ' + lines[i++];
    std::optional<SlurmRow> row = parse_slurm_row(line, times);
    if (!row || row->details.size() < details) refuse(line);
    std::vector<std::string>& cells = row->details;
    for (; cells.size() > details; cells.erase(cells.begin() + 2)) cells[1] += '|' + cells[2];
    rows.push_back(*std::move(row));
  }
}

std::vector<SlurmRow> ask_for_rows(Micros from, const CommandWords& question, std::size_t details) {
  std::vector<SlurmRow> rows;
  ask_in_parts(from, kNever, from, [&](const auto& start, const auto& end) {
    CommandWords words{"sacctmgr", "--parsable2", "show"};
    words.insert(words.end(), question.begin(), question.end());
    words.insert(words.end(), {"start=" + start, "end=" + end});
    read_answer(words, details, rows);
  });
  std::ranges::stable_sort(rows, {}, &SlurmRow::start);
  return rows;
}

std::string line_of(const SlurmRow& row, const TimeZone& zone) {
  const auto stamp = [&](Micros time) -> std::string {
    if (time == kNever) return "Unknown";
    return absl::FormatTime(zone.is_utc() ? "%FT%TZ" : "%FT%T%Ez", absl::FromUnixMicros(time),
                            zone.rules());
  };
  std::string line =
      fmt::format("{}|{}|{}|{}", row.cluster, row.subject, stamp(row.start), stamp(row.end));
  for (const std::string& cell : row.details) {
    const bool is_plain = cell.find_first_of("|\"") == cell.npos;
    line += is_plain ? '|' + cell : "|\"" + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + '"';
  }
  return line;
}

}  // namespace

std::vector<SlurmRow> ask_for_events(Micros from) {
  return ask_for_rows(from, {"event", fmt::format("format={}", kEventColumns)}, 3);
}

std::vector<SlurmRow> ask_for_reservations(Micros from, const std::string& cluster) {
  CommandWords question{"reservation", "format=Cluster,Name,TimeStart,TimeEnd,Flags,NodeNames"};
  // Unlike events, they are otherwise those of all clusters.
  if (!cluster.empty()) question.push_back("cluster=" + cluster);
  return ask_for_rows(from, question, 2);
}

std::string ask_for_inventory() {
  std::string text = ask_slurm({"scontrol", "--all", "--oneliner", "show", "node"});
  text += '\n' + ask_slurm({"scontrol", "--all", "--oneliner", "show", "partition"});
  return text + '\n' + ask_slurm({"scontrol", "show", "topology"});
}

SlurmTable::SlurmTable(fs::path path, std::string_view header) : path_(std::move(path)) {
  require_replaceable(path_, std::string(kSlurmTableMark), "table of rasmine's; move it away");
  if (fs::exists(path_)) text_ = read_file(path_);
  if (text_.empty()) text_ = fmt::format("{}\n{}\n", kSlurmTableMark, header);
}

SlurmTable SlurmTable::of_events(const fs::path& store) {
  return {store / kSlurmFolder / "events.txt", absl::StrReplaceAll(kEventColumns, {{",", "|"}})};
}

SlurmTable SlurmTable::of_reservations(const fs::path& store) {
  return {store / kSlurmFolder / "reservations.txt",
          "Cluster|Name|TimeStart|TimeEnd|Flags|NodeName"};
}

SlurmRow SlurmTable::observed_row(const std::string& cluster, Period period) {
  return {cluster, "", period.first, period.last, {"OBSERVED", "Asked by rasmine", ""}};
}

std::vector<SlurmRow> SlurmTable::observed() const {
  std::vector<SlurmRow> rows;
  JobTimeParser times({});
  for (const auto line : absl::StrSplit(text_, '\n')) {
    if (line.find("|OBSERVED|") == line.npos) continue;
    std::optional<SlurmRow> row = parse_slurm_row(std::string(line), times);
    if (row && row->subject.empty() && row->end != kNever) rows.push_back(*std::move(row));
  }
  return rows;
}

void SlurmTable::add(const std::vector<SlurmRow>& rows, const TimeZone& zone) {
  // A row is the same in whatever zone it was written.
  JobTimeParser times({});
  absl::flat_hash_set<std::string> known;
  const auto is_new = [&](const std::string& line) {
    const std::optional<SlurmRow> row = parse_slurm_row(line, times);
    return row && known
                      .insert(fmt::format("{}|{}|{}|{}", row->subject, row->start, row->end,
                                          absl::StrJoin(row->details, "|")))
                      .second;
  };
  for (const auto line : absl::StrSplit(text_, '\n')) is_new(std::string(line));
  const std::size_t old_size = text_.size();
  for (const SlurmRow& row : rows) {
    const std::string line = line_of(row, zone);
    if (is_new(line)) text_ += line + '\n';
  }
  if (text_.size() == old_size) return;
  create_folder(path_.parent_path());
  write_file(path_, text_);
}

}  // namespace rasmine::io
