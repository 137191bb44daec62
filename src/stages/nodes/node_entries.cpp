#include "stages/nodes/node_entries.hpp"

#include <tuple>

#include "io/store/range_files.hpp"
#include "kernels/base/hash.hpp"
#include "kernels/base/text.hpp"
#include "kernels/nodes/host_list.hpp"
#include "kernels/nodes/reservations.hpp"
#include "kernels/nodes/slurm_messages.hpp"
#include "kernels/runs/type_key.hpp"
#include "mpi/dataflow.hpp"
#include "mpi/serialize.hpp"
#include "stages/nodes/seen_names.hpp"

namespace rasmine::stages {
namespace {

struct KnownLocation {
  bool is_known = false;
  std::string_view node;
  std::uint64_t node_hash = 0;
  std::uint64_t location_hash = 0;
  Micros last_fatal = kLongAgo;
  // The time of the last fatal piece that could start an outage.
  Micros last_opening = kLongAgo;
};

void collect_block(const io::Timeline& timeline, const LocationHierarchy& hierarchy,
                   std::size_t index, bool with_messages,
                   const std::function<void(NodeEntry&&)>& take) {
  const Block block =
      timeline.read_block(index, with_messages ? io::BlockText::kAll : io::BlockText::kLocations);
  const bool any_may_open = timeline.manifest().state_records() > 0;
  std::vector<KnownLocation> known(block.locations.size());
  for (const Piece& piece : block.pieces) {
    if (!timeline.types()[piece.type].fatal || !timeline.period().contains(piece.first)) continue;
    KnownLocation& place = known[piece.location];
    if (!place.is_known) {
      const std::string_view location = block.locations[piece.location];
      const std::string_view node = hierarchy.node_of(location);
      place = {true, node, stable_hash(node), stable_hash(location)};
    }
    NodeEntry entry{.node_hash = place.node_hash,
                    .time = piece.first,
                    .tag = io::record_tag(place.location_hash, piece.type),
                    .type = piece.type,
                    .span = piece.span,
                    .records = piece.records,
                    .change = nodes::Change::kFault,
                    .fatal = true,
                    .node = std::string(place.node)};
    if (any_may_open || piece.first > place.last_fatal + nodes::kOutageGap) {
      place.last_opening = piece.first;
    }
    place.last_fatal = piece.first;
    if (with_messages && place.last_opening == piece.first) {
      entry.message = abbreviated(block.messages[piece.message], kLongestOutageMessage);
    }
    // A piece of format 1 tells only its first and last record.
    if (piece.span > 0) {
      NodeEntry last = entry;
      last.time = piece.last();
      last.span = last.records = 0;
      take(std::move(last));
    }
    take(std::move(entry));
  }
}

using nodes::Change;

class StateReader {
 public:
  StateReader(Context& context, const io::Timeline& timeline, ReasonRules& rules, bool in_full,
              const std::function<void(NodeEntry&&)>& take)
      : context_(context), timeline_(timeline), rules_(rules), in_full_(in_full), take_(take) {}

  MachineNews read() {
    std::vector<std::uint64_t> kept(timeline_.types().size());
    const io::Manifest& manifest = timeline_.manifest();
    io::for_each_state(timeline_.paths(), manifest,
                       dist::share_of(context_.comm, manifest.state_records()),
                       [&](const StateRecord& state) {
                         const std::uint32_t type = timeline_.index_of(state.type);
                         ++kept[type];
                         add(state, type, nullptr);
                       });
    context_.comm.sum_each(std::span(kept));
    read_runs_of_older_store(kept);
    add_reservations();
    mpi::Communicator& comm = context_.comm;
    news_.restarts = dist::concatenate(comm, std::move(news_.restarts));
    std::ranges::sort(news_.restarts, {},
                      [](nodes::Restart one) { return std::pair(one.time, !one.is_cold); });
    news_.doubt = {comm.max(news_.doubt.log_until), comm.max(news_.doubt.table_until)};
    return std::move(news_);
  }

 private:
  void read_runs_of_older_store(std::span<const std::uint64_t> kept) {
    std::vector<bool> is_wanted(kept.size());
    std::vector<bool> is_misread(kept.size());
    for (std::size_t index = 0; index < kept.size(); ++index) {
      const EventType& type = timeline_.types()[index];
      if (kept[index] >= timeline_.type_counts()[index].records) continue;
      if (type.category != "scheduler" && type.category != "kernel") continue;
      is_misread[index] = nodes::was_misread(type);
      is_wanted[index] = is_misread[index] || nodes::may_tell_of_state(type);
    }
    if (std::ranges::count(is_wanted, true) == 0) return;
    const mpi::Share share = dist::share_of(context_.comm, timeline_.blocks().size());
    for (std::uint64_t index = share.begin; index < share.end; ++index) {
      const Block block = timeline_.read_block(index, io::BlockText::kAll);
      for (const Piece& piece : block.pieces) {
        if (!is_wanted[piece.type]) continue;
        if (is_misread[piece.type]) {
          const bool is_row = timeline_.types()[piece.type].name.starts_with("node");
          Micros& until = is_row ? news_.doubt.table_until : news_.doubt.log_until;
          until = std::max(until, piece.last());
          continue;
        }
        add({piece.first, kNever, Signal::kState, type_key(timeline_.types()[piece.type]),
             std::string(block.locations[piece.location]), std::string(block.jobs[piece.job]),
             std::string(block.messages[piece.message])},
            piece.type, &piece);
      }
    }
  }

  // `piece` is null for a record that was kept whole.
  void add(const StateRecord& state, std::uint32_t type, const Piece* piece) {
    if (!timeline_.period().contains(state.time)) return;
    const nodes::Statement said =
        nodes::read_statement(state.signal, type_from_key(state.type), state.message);
    if (said.change == Change::kFoundDown) news_.restarts.push_back({state.time});
    if (said.change == Change::kNone && state.signal == Signal::kState) {
      if (nodes::is_cold_start(state.message)) news_.restarts.push_back({state.time, true});
      return note_reservation(state, type, piece);
    }
    if (said.change == Change::kReserved && !said.is_planned && !rules_.is_maintenance(said.reason))
      return;
    NodeEntry entry{.time = state.time,
                    .end = state.end,
                    .tag = io::record_tag(stable_hash(state.location), type),
                    .type = type,
                    .span = piece != nullptr ? piece->span : 0,
                    .change = said.change,
                    .fatal = is_fatal_key(state.type) || said.change == Change::kKill,
                    .is_state = piece == nullptr,
                    .is_row = said.is_row,
                    .is_planned = said.is_planned,
                    .has_jobs = said.has_jobs,
                    .message = in_full_ ? abbreviated(state.message, kLongestOutageMessage) : "",
                    .reason = abbreviated(said.reason, kLongestOutageMessage),
                    .killed_job = said.change == Change::kKill ? state.job : ""};
    // The reader of the log has made a record for each host of any other list.
    const bool names_own = !said.nodes.empty() && said.nodes != state.location &&
                           (said.change == Change::kFoundDown || !nodes::is_host_list(said.nodes));
    if (!names_own) return send(state.location, std::move(entry));
    // This takes the place of the fatal piece that an older store has on the controller's host.
    if (entry.fatal) {
      send(state.location, {.time = entry.time, .tag = entry.tag, .type = type, .is_state = true});
    }
    nodes::expand_host_list(said.nodes, [&](std::string_view host) { send(host, entry); });
  }

  void send(std::string_view location, NodeEntry entry) const {
    entry.node = timeline_.hierarchy().node_of(location);
    entry.node_hash = stable_hash(entry.node);
    if (!entry.node.empty()) take_(std::move(entry));
  }

  void note_reservation(const StateRecord& state, std::uint32_t type, const Piece* piece) {
    const std::optional<nodes::Reservation> line =
        rules_.read_maintenance(state.time, state.message);
    if (!line) return;
    // An older store kept only the first of several lines that came within minutes.
    if (piece != nullptr && piece->span > kSecond) {
      news_.doubt.log_until = std::max({news_.doubt.log_until, line->end, state.time});
    }
    reservations_.emplace_back(*line).type = type;
  }

  void add_reservations() {
    mpi::Communicator& comm = context_.comm;
    if (!comm.any(!reservations_.empty())) return;
    const std::vector<nodes::Reservation> all =
        nodes::reservations_in_effect(dist::concatenate(comm, reservations_));
    const std::vector<std::string> everywhere =
        std::ranges::count(all, "ALL", &nodes::Reservation::nodes) == 0 ? std::vector<std::string>()
                                                                        : own_share_of_nodes();
    const Period log = timeline_.period();
    for (std::size_t index = 0; index < all.size(); ++index) {
      const nodes::Reservation& one = all[index];
      if (one.start > log.last || one.end <= log.first) continue;
      const NodeEntry entry{.time = std::max(one.start, log.first),
                            .end = one.end,
                            .type = one.type,
                            .change = Change::kReserved,
                            .is_state = true,
                            .is_planned = true,
                            .message = "reservation " + one.name,
                            .reason = one.name};
      const auto reserve = [&](std::string_view host) { send(host, entry); };
      if (one.nodes == "ALL") {
        std::ranges::for_each(everywhere, reserve);
      } else if (std::cmp_equal(index % comm.size(), comm.rank())) {
        nodes::expand_host_list(one.nodes, reserve);
      }
    }
  }

  std::vector<std::string> own_share_of_nodes() const {
    const std::vector<std::string>& listed = timeline_.inventory().nodes;
    if (listed.empty()) return find_seen_nodes(context_, timeline_);
    return context_.comm.is_root() ? listed : std::vector<std::string>();
  }

  Context& context_;
  const io::Timeline& timeline_;
  ReasonRules& rules_;
  bool in_full_;
  const std::function<void(NodeEntry&&)>& take_;
  std::vector<nodes::Reservation> reservations_;
  MachineNews news_;
};

}  // namespace

std::vector<const NodeEntry*> each_record_once(std::span<const NodeEntry> entries,
                                               std::vector<std::uint32_t>& records) {
  std::vector<const NodeEntry*> kept;
  absl::flat_hash_map<std::uint64_t, std::uint32_t> records_of_state;
  records.clear();
  for (std::size_t begin = 0, end = 0; begin < entries.size(); begin = end) {
    records_of_state.clear();
    for (; end < entries.size() && entries[end].time == entries[begin].time; ++end) {
      if (entries[end].is_state) records_of_state[entries[end].tag] = 0;
    }
    const std::size_t first_kept = kept.size();
    for (const NodeEntry& entry : entries.subspan(begin, end - begin)) {
      const auto state = records_of_state.find(entry.tag);
      if (entry.is_state || state == records_of_state.end()) {
        kept.push_back(&entry);
      } else {
        state->second += entry.records;
      }
    }
    const std::span<const NodeEntry*> instant = std::span(kept).subspan(first_kept);
    if (!records_of_state.empty()) {
      // A row with an end comes after the same row without one, which it supersedes.
      std::ranges::stable_sort(instant, {}, [](const NodeEntry* entry) {
        return std::pair(entry->change, entry->is_row && entry->end != kNever);
      });
    }
    for (const NodeEntry* entry : instant) {
      records.push_back(entry->is_state ? std::exchange(records_of_state[entry->tag], 0)
                                        : entry->records);
    }
  }
  return kept;
}

MachineNews collect_entries(Context& context, const io::Timeline& timeline, ReasonRules& rules,
                            bool in_full, const std::function<void(NodeEntry&&)>& take) {
  const mpi::Communicator& comm = context.comm;
  const io::Manifest& manifest = timeline.manifest();
  const LocationHierarchy& hierarchy = timeline.hierarchy();
  std::vector<std::size_t> fatal_blocks;
  for (std::size_t i = 0; i < manifest.blocks.size(); ++i) {
    if (manifest.blocks[i].incidents.count > 0) fatal_blocks.push_back(i);
  }
  const mpi::Share share = dist::share_of(comm, fatal_blocks.size());
  for (std::uint64_t i = share.begin; i < share.end; ++i) {
    collect_block(timeline, hierarchy, fatal_blocks[i], in_full, take);
  }
  return collect_state_entries(context, timeline, rules, in_full, take);
}

MachineNews collect_state_entries(Context& context, const io::Timeline& timeline,
                                  ReasonRules& rules, bool in_full,
                                  const std::function<void(NodeEntry&&)>& take) {
  return StateReader(context, timeline, rules, in_full, take).read();
}

}  // namespace rasmine::stages
