#include "stages/report/incident_survey.hpp"

#include <algorithm>
#include <boost/serialization/map.hpp>
#include <optional>
#include <span>
#include <tuple>

#include "kernels/base/hash.hpp"
#include "kernels/records/location_hierarchy.hpp"
#include "mpi/dataflow.hpp"
#include "mpi/serialize.hpp"
#include "stages/report/wording.hpp"

namespace rasmine::stages::report {
namespace {

constexpr std::size_t kWorstPlaces = 20;
// What a place costs while it is counted and sent, with room for a block beside it.
constexpr std::uint64_t kBytesPerPlace = 4096;

// Counts, for one rank's incidents, the causes and the places whose hash falls in one part.
class Surveyor {
 public:
  Surveyor(const io::Timeline& timeline, const LocationHierarchy& hierarchy, const TimeBins& bins,
           std::uint64_t part, std::uint64_t parts)
      : timeline_(timeline),
        hierarchy_(hierarchy),
        bins_(bins),
        part_(part),
        parts_(parts),
        levels_(hierarchy.levels().size()) {}

  // False if there are more than `most_places`.
  bool read(std::span<const Incident> incidents, std::size_t most_places) {
    for (std::size_t index = 0; index < timeline_.blocks().size(); ++index) {
      const Period starts = timeline_.blocks()[index].starts;
      while (!incidents.empty() && incidents[0].last < starts.first)
        incidents = incidents.subspan(1);
      if (incidents.empty()) break;
      if (incidents[0].first > starts.last) continue;
      if (!read_block(index, incidents, most_places)) return false;
    }
    return true;
  }

  const std::map<std::uint32_t, OpeningType>& causes() const { return causes_; }

  // By the rank that adds them up.
  std::vector<std::vector<Place>> take_places(std::size_t level, int ranks) {
    std::vector<std::vector<Place>> by_rank(ranks);
    for (auto& [name, tally] : levels_[level]) {
      by_rank[mix_bits(stable_hash(name)) % ranks].push_back({name, 0, std::move(tally.cells)});
    }
    return by_rank;
  }

 private:
  struct Tally {
    std::vector<std::uint64_t> cells;
    const Incident* latest = nullptr;
  };

  bool read_block(std::size_t index, std::span<const Incident> incidents, std::size_t most_places) {
    const Block block = timeline_.read_block(index, io::BlockText::kLocations);
    std::optional<Block> with_messages;
    std::vector<std::optional<std::vector<Tally*>>> tallies_of_location(block.locations.size());
    auto incident = incidents.begin();
    for (const Piece& piece : block.pieces) {
      if (!timeline_.types()[piece.type].fatal || piece.is_duplicate) continue;
      while (incident != incidents.end() && incident->last < piece.first) ++incident;
      if (incident == incidents.end() || places_ > most_places) break;
      if (piece.first < incident->first) continue;
      if (std::exchange(latest_begun_, &*incident) != &*incident &&
          causes_[piece.type].incidents++ == 0) {
        if (!with_messages) with_messages = timeline_.read_block(index, io::BlockText::kAll);
        causes_[piece.type].first_message = excerpt(with_messages->messages[piece.message]);
      }
      auto& tallies = tallies_of_location[piece.location];
      if (!tallies) tallies = find_tallies(block.locations[piece.location]);
      for (Tally* tally : *tallies) {
        if (std::exchange(tally->latest, &*incident) != &*incident)
          ++tally->cells[bins_.index_of(incident->first)];
      }
    }
    return places_ <= most_places;
  }

  std::vector<Tally*> find_tallies(std::string_view location) {
    std::vector<Tally*> tallies;
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      const std::string name = excerpt(hierarchy_.place(level, location));
      if (name.empty() || stable_hash(name) % parts_ != part_) continue;
      Tally& tally = levels_[level][name];
      places_ += tally.cells.empty();
      tally.cells.resize(bins_.size());
      tallies.push_back(&tally);
    }
    return tallies;
  }

  const io::Timeline& timeline_;
  const LocationHierarchy& hierarchy_;
  const TimeBins& bins_;
  std::uint64_t part_;
  std::uint64_t parts_;
  std::vector<std::map<std::string, Tally>> levels_;
  std::size_t places_ = 0;
  std::map<std::uint32_t, OpeningType> causes_;
  const Incident* latest_begun_ = nullptr;
};

void keep_worst(std::vector<Place>& places) {
  std::ranges::sort(places, [](const Place& a, const Place& b) {
    return std::tie(b.incidents, a.name) < std::tie(a.incidents, b.name);
  });
  places.resize(std::min(places.size(), kWorstPlaces));
}

void add_places(mpi::Communicator& comm, const std::vector<std::vector<Place>>& by_rank,
                PlaceLevel& level) {
  std::vector<std::string> outgoing;
  for (const std::vector<Place>& places : by_rank) outgoing.push_back(mpi::to_bytes(places));
  std::map<std::string, Place> sums;
  for (std::string& bytes : comm.exchange(std::move(outgoing))) {
    for (const Place& place : mpi::from_bytes<std::vector<Place>>(std::move(bytes))) {
      Place& sum = sums[place.name];
      sum.name = place.name;
      sum.cells.resize(place.cells.size());
      for (std::size_t bin = 0; bin < place.cells.size(); ++bin) {
        sum.cells[bin] += place.cells[bin];
        sum.incidents += place.cells[bin];
      }
    }
  }
  level.places += comm.sum(sums.size());
  std::vector<Place> own;
  for (auto& [name, place] : sums) own.push_back(std::move(place));
  keep_worst(own);
  for (const std::vector<Place>& places : mpi::gather_objects(comm, own)) {
    level.worst.insert(level.worst.end(), places.begin(), places.end());
  }
  keep_worst(level.worst);
}

// Ranks hold the incidents in time order, so the first to have a cause has its first message.
std::map<std::uint32_t, OpeningType> gather_causes(
    mpi::Communicator& comm, const std::map<std::uint32_t, OpeningType>& own) {
  std::map<std::uint32_t, OpeningType> all;
  for (const auto& causes : mpi::gather_objects(comm, own)) {
    for (const auto& [type, cause] : causes) {
      all.try_emplace(type, OpeningType{0, cause.first_message}).first->second.incidents +=
          cause.incidents;
    }
  }
  return all;
}

// Reads the incidents once for each part of the places. Nothing if a part is too large.
std::optional<IncidentSurvey> survey_in_parts(Context& context, const io::Timeline& timeline,
                                              const TimeBins& bins, std::uint64_t parts) {
  mpi::Communicator& comm = context.comm;
  const LocationHierarchy& hierarchy = timeline.hierarchy();
  const mpi::Share share = dist::share_of(comm, timeline.incidents().size());
  const auto incidents = std::span(timeline.incidents()).subspan(share.begin, share.size());
  IncidentSurvey survey;
  for (const LocationLevel& level : hierarchy.levels())
    survey.levels.push_back({level.name, 0, {}});
  for (std::uint64_t part = 0; part < parts; ++part) {
    Surveyor surveyor(timeline, hierarchy, bins, part, parts);
    if (comm.any(!surveyor.read(incidents, context.memory_bytes / kBytesPerPlace)))
      return std::nullopt;
    if (part == 0) survey.causes = gather_causes(comm, surveyor.causes());
    for (std::size_t level = 0; level < survey.levels.size(); ++level) {
      add_places(comm, surveyor.take_places(level, comm.size()), survey.levels[level]);
    }
  }
  return survey;
}

}  // namespace

IncidentSurvey survey_incidents(Context& context, const io::Timeline& timeline,
                                const TimeBins& bins) {
  for (std::uint64_t parts = 1;; parts *= 4) {
    if (auto survey = survey_in_parts(context, timeline, bins, parts)) return *std::move(survey);
  }
}

}  // namespace rasmine::stages::report
