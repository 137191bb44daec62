#include "stages/predict/sliced_log.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "kernels/base/text.hpp"
#include "mpi/dataflow.hpp"
#include "stages/predict/labels.hpp"

namespace rasmine::stages {
namespace {

using predict::DayCounts;
using predict::Failure;
using predict::FailureBuilder;

// Of --memory. The samples and counts, which have caps of their own, get the rest.
constexpr std::uint64_t kCacheDivisor = 4;
// With its place in the indexes, and a small event-set.
constexpr std::uint64_t kBytesPerFailure = 80;
// Each rank of a group follows the whole machine's pieces, which limits what a larger one gains.
constexpr std::size_t kMostInGroup = 16;
constexpr std::size_t kSlicesPerGroup = 2;
// A week's decayed count keeps less than 10^-16 of an older failure.
constexpr Micros kFailuresRecalled = 260 * kDay;
// The latest failures are hints to the next location, however old they are.
constexpr std::ptrdiff_t kFewestRecalled = 64;

predict::FailureList join_ranks(mpi::Communicator& comm, FailureBuilder& builder) {
  predict::FailureList mine = builder.take();
  if (comm.size() == 1) return mine;
  auto failures = comm.all_gather(std::exchange(mine.failures, {}));
  auto details = comm.all_gather(mine.details);
  std::vector<predict::FailureList> shares;
  for (int rank = 0; rank < comm.size(); ++rank)
    shares.push_back({std::move(failures[rank]), std::move(details[rank])});
  return builder.join(std::move(shares));
}

std::vector<DayCounts> join_days(const std::vector<DayCounts>& by_rank) {
  std::vector<DayCounts> days;
  for (const DayCounts& part : by_rank) {
    if (days.empty() || days.back().day != part.day) days.push_back({part.day});
    days.back().runs += part.runs;
    days.back().events += part.events;
  }
  return days;
}

// Each place is summed by one rank, so none receives every rank's count of every place.
std::vector<PlaceRuns> join_places(
    mpi::Communicator& comm, const absl::flat_hash_map<predict::PlaceId, std::uint64_t>& mine) {
  std::vector<PlaceRuns> rows;
  rows.reserve(mine.size());
  for (const auto& [place, runs] : mine) rows.push_back({place, runs});
  rows = dist::reduce_by_key(comm, std::move(rows), &PlaceRuns::place,
                             [](PlaceRuns& sum, PlaceRuns more) { sum.runs += more.runs; });
  std::ranges::sort(rows, {}, &PlaceRuns::place);
  return dist::concatenate(comm, std::move(rows));
}

}  // namespace

LogShare share_log(std::span<const Slice> slices, std::span<const PlaceRuns> places,
                   std::size_t most_in_group, int rank, int ranks) {
  std::vector<double> runs;
  for (const PlaceRuns& place : places) runs.push_back(static_cast<double>(place.runs + 1));
  // More ranks than this would wait for the one with the busiest place.
  const double worthwhile =
      runs.empty() ? 1 : std::reduce(runs.begin(), runs.end()) / std::ranges::max(runs);
  const std::size_t group_size =
      std::clamp<std::size_t>(static_cast<std::size_t>(worthwhile), 1, most_in_group);
  const std::size_t groups = (ranks + group_size - 1) / group_size;
  const auto group_with = [&](std::uint64_t member) {
    std::size_t group = member / group_size;
    while (mpi::even_share(ranks, group, groups).end <= member) ++group;
    return mpi::even_share(ranks, group, groups);
  };

  LogShare share{{}, group_with(rank), {}, {}};
  double total = 0;
  for (const Slice& slice : slices) total += slice.work;
  double before = 0;
  for (const Slice& slice : slices) {
    // The rank at the slice's middle, if the work were laid out over all of them.
    const auto middle = static_cast<std::uint64_t>((before + slice.work / 2) / total * ranks);
    before += slice.work;
    if (middle >= share.group.end) {
      share.next_group = group_with(middle);
      break;
    }
    if (middle >= share.group.begin)
      share.slices = {share.slices.empty() ? &slice : share.slices.data(), &slice + 1};
  }
  if (share.group.size() == 1) return share;

  const std::vector<int> watchers = mpi::deal_by_cost(runs, static_cast<int>(share.group.size()));
  for (std::size_t place = 0; place < places.size(); ++place) {
    if (std::cmp_equal(share.group.begin + watchers[place], rank))
      share.places.insert(places[place].place);
  }
  return share;
}

SlicedLog::SlicedLog(Context& context, const io::Timeline& timeline,
                     const predict::Settings& settings)
    : context_(context),
      timeline_(timeline),
      facts_{settings,
             predict::Vocabulary(timeline.types()),
             timeline.hierarchy(),
             timeline.simulated(),
             timeline.period(),
             timeline.excluded(),
             predict::observed_periods({timeline.period()}, timeline.holes(), timeline.excluded())},
      reader_(timeline, {facts_.hierarchy, settings.scope}, 0) {
  const std::vector<DayCounts> days = take_census();
  const std::uint64_t failures = facts_.failures.all().size();
  if (failures * kBytesPerFailure > context.memory_bytes) {
    context.notice(
        fmt::format("each rank holds all {} failures, in about {}, which is more than --memory",
                    format_count(failures), format_bytes(failures * kBytesPerFailure)));
  }
  if (failures >= predict::kFolds) {
    facts_.blocks = predict::cut_folds(facts_.failures, timeline.period());
  }
  slices_ = predict::cut_slices(facts_.blocks, days, settings.scoped());
}

std::vector<DayCounts> SlicedLog::take_census() {
  mpi::Communicator& comm = context_.comm;
  const bool is_labelled_later = is_known_later(settings().target);
  FailureBuilder on_machine(is_labelled_later ? predict::Target::kIncident : settings().target,
                            timeline_.thresholds().incident_gap);
  FailureBuilder at_places = on_machine;
  const bool scoped = settings().scoped();
  absl::flat_hash_map<predict::PlaceId, std::uint64_t> runs_at;
  std::vector<DayCounts> days;
  // The failures, of which there are at most as many as fatal runs, take from the cache's share.
  std::uint64_t cache_bytes = context_.memory_bytes / kCacheDivisor;
  for (std::uint32_t type = 0; type < facts_.vocabulary.size(); ++type) {
    if (!scoped || !facts_.vocabulary.traits(type).fatal) continue;
    cache_bytes -= std::min(cache_bytes, timeline_.type_counts()[type].runs * sizeof(Failure));
  }
  reader_.set_budget(cache_bytes);
  reader_.walk_share(comm.rank(), comm.size(), [&](const Piece& piece, LocatedBlock& block) {
    if (days.empty() || piece.first >= (days.back().day + 1) * kDay)
      days.push_back({floor_divide(piece.first, kDay)});
    days.back().runs += piece.starts_run() ? 1 : 0;
    days.back().events += !scoped && piece.starts_event() ? 1 : 0;
    const bool fatal = facts_.vocabulary.traits(piece.type).fatal;
    if (fatal) on_machine.add_fatal_piece(piece, predict::kMachine, block.location(piece));
    const predict::PlaceId place = scoped ? block.places(piece).place : predict::kMachine;
    if (place == predict::kMachine) return;
    ++runs_at[place];
    if (fatal) at_places.add_fatal_piece(piece, place, block.location(piece));
  });

  predict::FailureList found = join_ranks(comm, on_machine);
  if (scoped) {
    machine_failures_ = std::exchange(found, join_ranks(comm, at_places));
    places_ = join_places(comm, runs_at);
    facts_.places = std::max<std::size_t>(places_.size(), 1);
  }
  excluded_failures_ = found.take_within(facts_.maintenance);
  facts_.failures = predict::Failures(std::move(found));
  if (is_labelled_later) take_labels();
  return join_days(dist::concatenate(comm, std::move(days)));
}

void SlicedLog::take_labels() {
  predict::FailureList labels;
  if (settings().target == predict::Target::kOutage) {
    FailureBuilder builder(predict::Target::kOutage, 0);
    add_own_outages(context_, timeline_, facts_, builder);
    labels = join_ranks(context_.comm, builder);
  } else {
    labels = with_victims(context_, timeline_, facts_, facts_.failures);
  }
  incidents_ = facts_.failures.list();
  facts_.failures = predict::Failures(std::move(labels));
}

void SlicedLog::tell_mass_failures_apart() {
  if (!settings().scoped() || settings().target == predict::Target::kOutage) return;
  facts_.in_mass_failure = find_mass_failures(context_, timeline_, facts_);
}

LogShare SlicedLog::share_for_learning() const {
  const mpi::Communicator& comm = context_.comm;
  const std::size_t groups = std::max<std::size_t>(slices_.size() / kSlicesPerGroup, 1);
  return share_log(slices_, places_, std::min((comm.size() + groups - 1) / groups, kMostInGroup),
                   comm.rank(), comm.size());
}

LogShare SlicedLog::share_for_replay(std::size_t first_block) const {
  const std::span<const Slice> tested(std::ranges::find(slices_, first_block, &Slice::block),
                                      slices_.end());
  return share_log(tested, places_, kMostInGroup, context_.comm.rank(), context_.comm.size());
}

predict::HistoryTracker SlicedLog::tracker(bool with_activity) const {
  return predict::HistoryTracker({settings(), timeline_.thresholds().incident_gap,
                                  facts_.maintenance, facts_.hierarchy, with_activity});
}

Micros SlicedLog::warm_up(const LogShare& share, Micros first,
                          predict::HistoryTracker& tracker) const {
  if (!tracker.wants)
    tracker.wants = [first](predict::PlaceId /*place*/, Micros time) { return time >= first; };
  const bool with_activity = tracker.options().with_activity;
  const Micros start = first - facts_.margins().back - (with_activity ? predict::kWarmUp : 0);
  // Without activity, only an incident that may still go on matters.
  const Micros oldest = start - tracker.options().incident_gap -
                        (with_activity ? kFailuresRecalled : predict::kWarmUp);
  const predict::FailureList& seen =
      is_known_later(settings().target) ? incidents_ : facts_.failures.list();
  for (const auto* list : {&seen, &machine_failures_, &excluded_failures_}) {
    const std::vector<Failure>& failures = list->failures;
    auto failure = std::ranges::lower_bound(failures, oldest, {}, &Failure::time);
    // At a scope those would be the failures of a few places, chosen by chance.
    if (with_activity && (!settings().scoped() || list == &machine_failures_)) {
      failure -= std::min(failure - failures.begin(), kFewestRecalled);
    }
    for (; failure != failures.end() && failure->time < start; ++failure) {
      if (failure->place == predict::kMachine || share.watches(failure->place))
        tracker.recall(*failure, list->detail_at(failure->detail).first_location);
    }
  }
  return start;
}

}  // namespace rasmine::stages
