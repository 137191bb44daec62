#include "stages/report/nearby_records.hpp"

#include <absl/container/flat_hash_map.h>

#include <set>

#include "mpi/dataflow.hpp"
#include "stages/explain/evidence.hpp"

namespace rasmine::stages::report {
namespace {

// Room for a question's candidates of some dozens of types, and for a location's entry.
constexpr std::uint64_t kBytesPerQuestion = 256 << 10;
constexpr std::uint64_t kBytesPerKnownLocation = 1024;

// explaining::Vicinity for many nodes at once.
class Vicinities {
 public:
  using Indexes = std::vector<std::uint32_t>;

  Vicinities(std::span<const NodeAtMoment> asked, const LocationHierarchy& hierarchy,
             std::size_t most_known)
      : hierarchy_(hierarchy), most_known_(most_known) {
    for (std::uint32_t index = 0; index < asked.size(); ++index) {
      const std::string& node = asked[index].node;
      within_[node].push_back(index);
      for (std::size_t level = 0; level < hierarchy.levels().size(); ++level) {
        const std::string place(hierarchy.place(level, node));
        if (place == node) levels_.insert(level);
        if (place != node && !place.empty()) around_[place].push_back(index);
      }
    }
  }

  // Lists of the questions whose node holds the location or lies in it. A question may be in two.
  const std::vector<const Indexes*>& of(std::string_view location) {
    if (known_.size() >= most_known_) known_.clear();
    const auto [entry, is_new] =
        known_.try_emplace(absl::string_view(location.data(), location.size()));
    std::vector<const Indexes*>& lists = entry->second;
    if (!is_new) return lists;
    const auto add = [&](const auto& by_place, std::string_view place) {
      const auto found = by_place.find(absl::string_view(place.data(), place.size()));
      if (found == by_place.end() || std::ranges::count(lists, &found->second) > 0) return;
      lists.push_back(&found->second);
    };
    add(around_, location);
    add(within_, hierarchy_.node_of(location));
    for (const std::size_t level : levels_) add(within_, hierarchy_.place(level, location));
    return lists;
  }

 private:
  const LocationHierarchy& hierarchy_;
  std::size_t most_known_;
  // Those at which an asked node is a place.
  std::set<std::size_t> levels_;
  absl::flat_hash_map<std::string, Indexes> within_;
  absl::flat_hash_map<std::string, Indexes> around_;
  absl::flat_hash_map<std::string, std::vector<const Indexes*>> known_;
};

// Reads each of the blocks that any of the questions needs, once.
std::vector<explaining::NearestRecords> answer_together(const Context& context,
                                                        const io::Timeline& timeline,
                                                        std::span<const NodeAtMoment> asked,
                                                        Micros before, Micros after,
                                                        mpi::Share blocks) {
  Vicinities vicinities(asked, timeline.hierarchy(), context.memory_bytes / kBytesPerKnownLocation);
  std::vector<explaining::NearestRecords> nearest;
  nearest.reserve(asked.size());
  for (const NodeAtMoment& question : asked) nearest.emplace_back(timeline, question.moment);
  std::size_t first_open = 0;
  const auto is_wanted = [&](Period times) {
    while (first_open < asked.size() && asked[first_open].moment + after < times.first)
      ++first_open;
    return first_open < asked.size() && asked[first_open].moment - before <= times.last;
  };
  for (std::size_t index = blocks.begin; index < blocks.end; ++index) {
    if (!is_wanted(timeline.blocks()[index].starts)) continue;
    const Block block = timeline.read_block(index, io::BlockText::kAll);
    for (const Piece& piece : block.pieces) {
      if (!is_wanted({piece.first, piece.first})) continue;
      if (!explaining::is_evidence(timeline, piece)) continue;
      for (const Vicinities::Indexes* list : vicinities.of(block.locations[piece.location])) {
        for (auto at = std::ranges::lower_bound(*list, first_open);
             at != list->end() && asked[*at].moment - before <= piece.first; ++at) {
          nearest[*at].offer(block, piece);
        }
      }
    }
  }
  return nearest;
}

std::vector<ShownRecord> shown_records(const explaining::NearestRecords& nearest) {
  std::vector<ShownRecord> shown;
  for (const NearbyRecord& record : nearest.choose()) {
    shown.push_back({record.time.micros, excerpt(record.location), record.type, record.fatal,
                     excerpt(record.message)});
  }
  return shown;
}

struct CandidateRecord {
  std::uint32_t question = 0;
  std::uint32_t type = 0;
  Micros time = 0;
  std::string location;
  std::string message;
  RASMINE_FIELDS(question, type, time, location, message)
};

}  // namespace

std::vector<std::vector<ShownRecord>> find_nearby_records(Context& context, const LogPage& page,
                                                          std::span<const NodeAtMoment> asked) {
  using explaining::kAround;
  const mpi::Share share = dist::share_of(context.comm, asked.size());
  const mpi::Share all_blocks{0, page.timeline.blocks().size()};
  const std::uint64_t at_once = context.memory_bytes / kBytesPerQuestion + 1;
  std::vector<std::vector<ShownRecord>> own;
  for (std::uint64_t first = share.begin; first < share.end; first += at_once) {
    const auto some = asked.subspan(first, std::min(at_once, share.end - first));
    for (const auto& nearest :
         answer_together(context, page.timeline, some, kAround, kAround, all_blocks)) {
      own.push_back(shown_records(nearest));
    }
  }
  std::vector<std::vector<ShownRecord>> all;
  dist::for_each_on_root(context, std::move(own),
                         [&](auto& records) { all.push_back(std::move(records)); });
  return all;
}

// All nodes need the same blocks, so the ranks share those and not the nodes.
std::vector<std::vector<ShownRecord>> find_latest_records(Context& context, const LogPage& page,
                                                          std::span<const std::string> nodes,
                                                          Micros reach) {
  const io::Timeline& timeline = page.timeline;
  const Micros end = timeline.period().last;
  const auto is_recent = [&](const io::BlockInfo& block) {
    return block.starts.last >= end - reach;
  };
  const std::size_t older =
      std::ranges::find_if(timeline.blocks(), is_recent) - timeline.blocks().begin();
  const mpi::Share share = dist::share_of(context.comm, timeline.blocks().size() - older);
  std::vector<NodeAtMoment> asked;
  for (const std::string& node : nodes) asked.push_back({end, node});
  const auto found =
      answer_together(context, timeline, asked, reach, 0, {older + share.begin, older + share.end});
  std::vector<CandidateRecord> own;
  for (std::uint32_t question = 0; question < found.size(); ++question) {
    for (const auto& [type, records] : found[question].kept()) {
      for (const NearbyRecord& record : records) {
        own.push_back({question, type, record.time.micros, record.location, record.message});
      }
    }
  }
  std::vector<explaining::NearestRecords> merged(nodes.size(), {timeline, end});
  dist::for_each_on_root(context, std::move(own), [&](const CandidateRecord& record) {
    merged[record.question].offer(record.type, record.time, record.location, record.message);
  });
  std::vector<std::vector<ShownRecord>> all;
  for (const auto& nearest : merged) all.push_back(shown_records(nearest));
  return all;
}

}  // namespace rasmine::stages::report
