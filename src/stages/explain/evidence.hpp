#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/runs/run_filter.hpp"
#include "stages/explain/explain.hpp"
#include "stages/nodes/victims.hpp"

namespace rasmine::stages::explaining {

inline constexpr std::size_t kMostRowsShown = 8;
// How far from a moment its records are looked for.
inline constexpr Micros kAround = kHour;

// The locations that lie within some nodes or places, or around them. With no list, all do.
class Vicinity {
 public:
  Vicinity(const std::optional<std::string>& host_list, const LocationHierarchy& hierarchy);

  bool holds(std::string_view location);

 private:
  RunFilter within_;
  absl::flat_hash_set<std::string> around_;
};

// Where the later pieces of a non-fatal run begin depends on how the store was written.
inline bool is_evidence(const io::Timeline& timeline, const Piece& piece) {
  return piece.starts_run() || timeline.types()[piece.type].fatal;
}

// Keeps the records of each type that are nearest to a moment. They are offered in time order.
class NearestRecords {
 public:
  NearestRecords(const io::Timeline& timeline, Micros moment)
      : timeline_(timeline), moment_(moment) {}

  void offer(const Block& block, const Piece& piece) {
    offer(piece.type, piece.first, block.locations[piece.location], block.messages[piece.message]);
  }
  void offer(std::uint32_t type, Micros time, std::string_view location, std::string_view message);
  // By type. Offering these stands for offering all that this one has seen.
  const std::map<std::uint32_t, std::vector<NearbyRecord>>& kept() const { return of_type_; }
  // A few, of the fatal types and then the rarest, in time order.
  std::vector<NearbyRecord> choose() const;

 private:
  const io::Timeline& timeline_;
  Micros moment_;
  std::map<std::uint32_t, std::vector<NearbyRecord>> of_type_;
};

struct Evidence {
  const io::Timeline& timeline;
  OutageTables outages;
  std::optional<VictimTables> join;
  io::TimeZone zone = timeline.zone();

  bool has_any_record(Vicinity& vicinity) const;
  // A few of the records in `period` that are in the vicinity or about `job`: of the fatal types
  // and then the rarest, those nearest to `moment`.
  std::vector<NearbyRecord> records(Vicinity& vicinity, Period period, Micros moment,
                                    std::string_view job = "") const;
  // "from 2025-01-06T00:00:00Z to 2025-05-06T00:00:00Z"
  std::string period_in_words() const;
};

// To the second.
std::string moment_in_words(Micros time, const io::TimeZone& zone);
std::string length_in_words(Micros length);
std::optional<Timestamp> if_known(Micros time);
ExplainedOutage as_shown(const nodes::Outage& outage);
// "cn01 failed at ... (memory), and was back after 3 hours."
std::string outage_in_words(const nodes::Outage& outage, const io::TimeZone& zone);

Explanation explain_job(const Evidence& evidence, const std::string& id);
Explanation explain_node(const Evidence& evidence, const std::string& name);
Explanation explain_moment(const Evidence& evidence, Micros time,
                           const std::optional<std::string>& node);

}  // namespace rasmine::stages::explaining
