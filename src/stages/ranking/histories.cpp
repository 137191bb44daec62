#include "stages/ranking/histories.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/base/hash.hpp"
#include "kernels/ranking/machine.hpp"
#include "mpi/dataflow.hpp"
#include "mpi/partition.hpp"

namespace rasmine::stages {
namespace {

using Address = MarkStore::Address;
using ranking::History;

constexpr std::uint64_t kRowsInRound = 1 << 16;
constexpr std::size_t kGuesses = 1 << 16;

ranking::Covariates covariates_of(const io::Timeline& timeline, const OutageFacts& facts) {
  ranking::Covariates covariates;
  covariates.causes = facts.first_categories;
  for (const LocationLevel& level : timeline.hierarchy().levels()) {
    if (level.name != "node") covariates.levels.push_back(level.name);
  }
  for (const EventType& type : timeline.types()) {
    covariates.kinds.push_back(type.name);
    if (type.fatal) covariates.causes.push_back(type.category);
  }
  std::vector<std::string>& causes = covariates.causes;
  std::ranges::sort(causes);
  causes.erase(std::unique(causes.begin(), causes.end()), causes.end());
  return covariates;
}

// Gives visit(row) this rank's share of a table's first rows, and exchanges the marks as it goes.
void scan_in_rounds(mpi::Communicator& comm, MarkStore& marks, const auto& table,
                    std::uint64_t rows, const auto& visit) {
  const std::uint64_t rounds = rows / (kRowsInRound * comm.size()) + 1;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    const mpi::Share share =
        mpi::even_share(rows, comm.rank() * rounds + round, comm.size() * rounds);
    table.scan(share.begin, share.end, visit);
    marks.exchange();
  }
}

// Turns blocks into marks of errors, and joins most of the pieces of one node, type and day.
class ErrorSender {
 public:
  ErrorSender(const io::Timeline& timeline, MarkStore& marks, Micros now)
      : timeline_(timeline), marks_(marks), now_(now), today_(floor_divide(now, kDay) * kDay) {}

  void send(Block block) {
    if (block.locations != locations_) {
      locations_ = std::move(block.locations);
      recall_addresses();
    }
    const Period believable = timeline_.period();
    for (std::size_t index = 0; index < block.pieces.size(); ++index) {
      const Piece& piece = block.pieces[index];
      if (index + kLookAhead < block.pieces.size()) {
        __builtin_prefetch(&addresses_[block.pieces[index + kLookAhead].location]);
      }
      if (piece.first >= now_ || piece.first > believable.last) break;
      if (piece.first < believable.first) continue;
      if (timeline_.types()[piece.type].fatal) continue;
      Address& address = addresses_[piece.location];
      if (address.owner < 0) {
        address = look_up(piece.location);
        if (address.owner < 0) continue;
      }
      add(address, mark_of(piece));
    }
  }

 private:
  // A piece never passes midnight, but it may pass `now`, and where a run is cut into pieces
  // depends on how the log was read. So on the last day a run counts as its first record alone.
  Mark mark_of(const Piece& piece) const {
    Mark mark{piece.first, piece.last(), piece.records, static_cast<std::uint16_t>(piece.type),
              Mark::What::kErrors};
    if (piece.first >= today_) {
      mark.other_time = piece.starts_run() ? piece.first : kLongAgo;
      mark.amount = piece.starts_run() ? 1 : 0;
    }
    return mark;
  }

  absl::string_view location(std::size_t index) const {
    return {locations_[index].data(), locations_[index].size()};
  }

  // A new location gets its address with its first mark, so that no node is without one.
  void recall_addresses() {
    addresses_.assign(locations_.size(), {});
    for (std::size_t index = 0; index < locations_.size(); ++index) {
      if (index + kLookAhead < locations_.size()) known_.prefetch(location(index + kLookAhead));
      const auto found = known_.find(location(index));
      if (found != known_.end()) addresses_[index] = found->second;
    }
  }

  Address look_up(std::size_t index) {
    const auto [known, is_new] = known_.try_emplace(location(index));
    if (is_new) {
      const std::string_view node = timeline_.hierarchy().node_of(locations_[index]);
      if (timeline_.hierarchy().is_node(node)) known->second = marks_.address(node);
    }
    return known->second;
  }

  void add(Address address, const Mark& mark) {
    std::vector<Mark>& outbox = marks_.outbox(address);
    const std::uint64_t key = (std::uint64_t{address.alias} << 32 | mark.detail) +
                              (std::uint64_t{1} << 16) * address.owner;
    const std::int64_t day = floor_divide(mark.time, kDay);
    const std::uint64_t hash = mix_bits(key + mix_bits(day));
    const auto tag = static_cast<std::uint16_t>(hash >> 48);
    const bool is_likely = std::exchange(tags_[hash % kGuesses], tag) == tag;
    std::uint32_t& row = latest_rows_[hash % kGuesses];
    if (is_likely && row < outbox.size()) {
      Mark& earlier = outbox[row];
      if (earlier.node == address.alias && earlier.detail == mark.detail &&
          floor_divide(earlier.time, kDay) == day) {
        earlier.other_time = std::max(earlier.other_time, mark.other_time);
        earlier.amount += mark.amount;
        return;
      }
    }
    row = static_cast<std::uint32_t>(outbox.size());
    marks_.send(address, mark);
  }

  const io::Timeline& timeline_;
  MarkStore& marks_;
  Micros now_;
  Micros today_;
  absl::flat_hash_map<std::string, Address> known_;
  // Of the last block, which the next may share.
  StringTable locations_;
  std::vector<Address> addresses_;
  // By hash of node, type and day, a guess at their row in an outbox. More bits of the hash spare
  // a wrong guess its trip to memory.
  std::vector<std::uint32_t> latest_rows_ = std::vector<std::uint32_t>(kGuesses);
  std::vector<std::uint16_t> tags_ = std::vector<std::uint16_t>(kGuesses);
};

}  // namespace

Histories::Histories(Context& context, const io::Timeline& timeline, const OutageTables& outages,
                     const io::VictimTable* victims, Micros now)
    : comm_(context.comm),
      timeline_(timeline),
      now_(now),
      covariates_(covariates_of(timeline, outages.facts)),
      marks_(context),
      onsets_(outages.facts.nodes) {
  send_inventory();
  send_errors();
  send_outages(outages);
  if (victims != nullptr) send_victims(*victims);
  marks_.close();
  find_places();
}

void Histories::send_inventory() {
  const std::vector<std::string>& listed = timeline_.inventory().nodes;
  const mpi::Share share = dist::share_of(comm_, listed.size());
  for (std::uint64_t row = share.begin; row < share.end; ++row) {
    marks_.send(marks_.address(timeline_.hierarchy().node_of(listed[row])), {});
  }
  marks_.exchange();
}

void Histories::send_errors() {
  if (std::ranges::all_of(timeline_.types(), &EventType::fatal)) return;
  const std::size_t blocks = std::ranges::count_if(
      timeline_.blocks(), [&](const io::BlockInfo& block) { return block.starts.first < now_; });
  ErrorSender sender(timeline_, marks_, now_);
  // In turns, so that a node's marks arrive in order of time.
  for (std::size_t first = 0; first < blocks; first += comm_.size()) {
    const std::size_t index = first + comm_.rank();
    if (index < blocks) sender.send(timeline_.read_block(index, io::BlockText::kLocations));
    marks_.exchange();
  }
}

void Histories::send_outages(const OutageTables& tables) {
  const io::OutageTable& outages = tables.outages;
  ranking::MassOnsets onsets_here(tables.facts.nodes);
  absl::flat_hash_map<std::string, Address> addresses;
  scan_in_rounds(
      comm_, marks_, outages, outages.rows_before(now_), [&](const nodes::Outage& outage) {
        if (outage.mass_failure != 0) {
          onsets_here.add({outage.mass_failure, stable_hash(outage.node), outage.start});
        }
        if (!timeline_.hierarchy().is_node(outage.node)) return;
        const ranking::KnownDowntime downtime = ranking::as_known_at(outage, now_);
        const auto cause = std::ranges::lower_bound(covariates_.causes, outage.first_category);
        Address& address = addresses[outage.node];
        if (address.owner < 0) address = marks_.address(outage.node);
        marks_.send(address,
                    {downtime.start, downtime.end, outage.mass_failure,
                     static_cast<std::uint16_t>(cause - covariates_.causes.begin()),
                     outage.is_failure() ? Mark::What::kFailure : Mark::What::kOtherDowntime,
                     downtime.service});
      });
  for (const auto& members : comm_.all_gather(onsets_here.members())) {
    for (const ranking::MassOnsets::Member& member : members) onsets_.add(member);
  }
}

void Histories::send_victims(const io::VictimTable& victims) {
  absl::flat_hash_map<std::string, Address> addresses;
  scan_in_rounds(comm_, marks_, victims, victims.size(), [&](const nodes::Victim& victim) {
    const Micros known = std::max({victim.end, victim.struck, victim.outage_start});
    if (known >= now_ || !timeline_.hierarchy().is_node(victim.node)) return;
    Address& address = addresses[victim.node];
    if (address.owner < 0) address = marks_.address(victim.node);
    marks_.send(address, {known, victim.outage_start,
                          static_cast<std::uint64_t>(std::llround(victim.node_hours * 3600)), 0,
                          Mark::What::kLostJob});
  });
}

void Histories::find_places() {
  const LocationHierarchy& hierarchy = timeline_.hierarchy();
  const std::size_t levels = covariates_.levels.size();
  places_.resize(nodes_here() * levels);
  for (std::size_t level = 0; level < levels; ++level) {
    // Only an inventory tells a place's size without a look at the future.
    absl::flat_hash_map<std::uint64_t, float> sizes;
    for (const nodes::InventoryLevel& listed : timeline_.inventory().levels) {
      if (listed.name != covariates_.levels[level]) continue;
      for (const std::string& place : listed.places) ++sizes[ranking::place_key(level, place)];
    }
    const std::size_t index = hierarchy.level(covariates_.levels[level]);
    for (std::size_t node = 0; node < nodes_here(); ++node) {
      ranking::NodePlace& place = places_[node * levels + level];
      place.name = hierarchy.place(index, marks_.nodes()[node]);
      place.key = ranking::place_key(level, place.name);
      const auto size = sizes.find(place.key);
      if (size != sizes.end()) place.share = 1 / std::max(size->second - 1, 1.0F);
    }
  }
}

void Histories::for_each(Errors errors, absl::FunctionRef<void(const History&)> visit) {
  const std::size_t levels = covariates_.levels.size();
  History history;
  marks_.for_each_node([&](std::uint32_t node, std::span<const Mark> marks) {
    history.node = marks_.nodes()[node];
    history.places = std::span(places_).subspan(node * levels, levels);
    history.first_seen = kNever;
    history.errors.clear();
    history.downtimes.clear();
    history.lost_jobs.clear();
    for (const Mark& mark : marks) {
      if (mark.what == Mark::What::kErrors) {
        history.first_seen = std::min(history.first_seen, mark.time);
        if (errors == Errors::kFirstTimeOnly) continue;
        history.errors.push_back({mark.time, mark.other_time, mark.amount, mark.detail});
      } else if (mark.what == Mark::What::kListed) {
        history.first_seen = kLongAgo;
      } else if (mark.what == Mark::What::kLostJob) {
        history.lost_jobs.push_back(
            {mark.time, mark.other_time, static_cast<std::int64_t>(mark.amount)});
      } else {
        const bool is_failure = mark.what == Mark::What::kFailure;
        history.downtimes.push_back({mark.time, mark.other_time,
                                     is_failure ? onsets_.own_until(mark.amount) : kLongAgo,
                                     mark.detail, mark.service});
      }
    }
    history.settle();
    visit(history);
  });
}

}  // namespace rasmine::stages
