#include "stages/predict/sliced_log.hpp"

#include <algorithm>
#include <map>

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
// Each rank of a crew follows the whole machine's pieces, which limits what a larger one gains.
constexpr std::size_t kMostInCrew = 16;
constexpr std::size_t kSlicesPerCrew = 2;
// A week's fading count keeps less than 10^-16 of an older failure.
constexpr Micros kFailuresRecalled = 260 * kDay;
// The latest failures are clues to the next location, however old they are.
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
      walker_(timeline, {facts_.hierarchy, settings.scope}, 0) {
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
  walker_.set_budget(cache_bytes);
  walker_.walk_share(comm.rank(), comm.size(), [&](const Piece& piece, LocatedBlock& block) {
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
  const std::size_t crews = std::max<std::size_t>(slices_.size() / kSlicesPerCrew, 1);
  return share_log(slices_, places_, std::min((comm.size() + crews - 1) / crews, kMostInCrew),
                   comm.rank(), comm.size());
}

LogShare SlicedLog::share_for_replay(std::size_t first_block) const {
  const std::span<const Slice> tested(std::ranges::find(slices_, first_block, &Slice::block),
                                      slices_.end());
  return share_log(tested, places_, kMostInCrew, context_.comm.rank(), context_.comm.size());
}

predict::Observer SlicedLog::observer(bool with_surroundings) const {
  return predict::Observer({settings(), timeline_.thresholds().incident_gap, facts_.maintenance,
                            facts_.hierarchy, with_surroundings});
}

Micros SlicedLog::warm_up(const LogShare& share, Micros first, predict::Observer& observer) const {
  if (!observer.wants)
    observer.wants = [first](predict::PlaceId /*place*/, Micros time) { return time >= first; };
  const bool with_surroundings = observer.options().with_surroundings;
  const Micros start = first - facts_.margins().back - (with_surroundings ? predict::kWarmUp : 0);
  // Without surroundings, only an incident that may still go on matters.
  const Micros oldest = start - observer.options().incident_gap -
                        (with_surroundings ? kFailuresRecalled : predict::kWarmUp);
  const predict::FailureList& seen =
      is_known_later(settings().target) ? incidents_ : facts_.failures.list();
  for (const auto* list : {&seen, &machine_failures_, &excluded_failures_}) {
    const std::vector<Failure>& failures = list->failures;
    auto failure = std::ranges::lower_bound(failures, oldest, {}, &Failure::time);
    // At a scope those would be the failures of a few places, chosen by chance.
    if (with_surroundings && (!settings().scoped() || list == &machine_failures_)) {
      failure -= std::min(failure - failures.begin(), kFewestRecalled);
    }
    for (; failure != failures.end() && failure->time < start; ++failure) {
      if (failure->place == predict::kMachine || share.watches(failure->place))
        observer.recall(*failure, list->detail_at(failure->detail).first_location);
    }
  }
  return start;
}

}  // namespace rasmine::stages
