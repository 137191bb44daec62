#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/text/time_zone.hpp"

namespace rasmine::io {

// In a store.
inline constexpr std::string_view kSlurmFolder = "from-slurm";
// The first line of both tables.
inline constexpr std::string_view kSlurmTableMark = "# Asked of Slurm by rasmine";

// A row of `sacctmgr show event`, whose subject is a node, or of `show reservation`.
struct SlurmRow {
  std::string cluster;
  std::string subject;
  Micros start = 0;
  // kNever while it lasts.
  Micros end = kNever;
  // The state, reason and user; or the flags and nodes.
  std::vector<std::string> details;
};

// Those that lasted beyond `from`. These throw SlurmFailure.
std::vector<SlurmRow> ask_for_events(Micros from);
std::vector<SlurmRow> ask_for_reservations(Micros from, const std::string& cluster);

// What --nodes reads: the nodes, partitions and switches.
std::string ask_for_inventory();

// A log in a store's folder, with the events or the reservations that Slurm has told of. It only
// grows, so an ingest reads just its new rows, and it outlives slurmdbd's purges.
class SlurmTable {
 public:
  static SlurmTable of_events(const std::filesystem::path& store);
  static SlurmTable of_reservations(const std::filesystem::path& store);

  const std::filesystem::path& path() const { return path_; }
  // The rows that say which periods were asked about.
  std::vector<SlurmRow> observed() const;
  static SlurmRow observed_row(const std::string& cluster, Period period);

  // Adds the rows that it lacks. The file is made with its first row.
  void add(const std::vector<SlurmRow>& rows, const TimeZone& zone);

 private:
  SlurmTable(std::filesystem::path path, std::string_view header);

  std::filesystem::path path_;
  std::string text_;
};

}  // namespace rasmine::io
