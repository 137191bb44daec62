#include "stages/jobs/job_clocks.hpp"

#include "io/store/manifest_file.hpp"
#include "io/store/site_zone.hpp"
#include "io/text/shown_zone.hpp"
#include "stages/nodes/job_joiner.hpp"
#include "stages/nodes/victims.hpp"

namespace rasmine::stages {
namespace {

using FailedJob = LogClockCheck::FailedJob;

// Each rank has some of the jobs, and all calls are collective.
class ClockTrial {
 public:
  ClockTrial(const Context& context, const io::Timeline& timeline, const OutageTables& outages,
             std::span<const JobClock> clocks, std::vector<FailedJob> jobs)
      : context_(context),
        timeline_(timeline),
        outages_(outages),
        clocks_(clocks),
        jobs_(std::move(jobs)) {}

  struct TrialResult {
    std::uint64_t struck = 0;
    std::optional<nodes::ClockOffset> offset;
  };

  // With the jobs' times in this zone, or else in those of their clocks.
  TrialResult run(const io::TimeZone* zone) const {
    JobJoiner joiner(context_, timeline_, outages_);
    for (const FailedJob& job : jobs_) {
      ZoneChange change(clocks_[job.clock].read_in,
                        zone != nullptr ? *zone : clocks_[job.clock].zone);
      io::JobPlacement placed;
      placed.start = change(job.start);
      placed.end = change(job.end, placed.start);
      placed.state = job.state;
      placed.node_list = job.node_list;
      joiner.add(placed);
    }
    joiner.take();
    JoinCounts& counts = joiner.counts();
    context_.comm.sum_each(counts.struck);
    context_.comm.sum_each(counts.struck_fails);
    return {counts.struck[nodes::kMostSteps],
            nodes::find_clock_offset(counts.struck, counts.struck_fails,
                                     context_.comm.sum(counts.node_fails))};
  }

  // Of the zones that make up for `lead`, the one in which most jobs end with their nodes.
  std::optional<io::TimeZone> best_of(std::span<const io::TimeZone> zones, const io::TimeZone& now,
                                      Micros lead, std::uint64_t struck) const {
    std::optional<io::TimeZone> best;
    for (const io::TimeZone& zone : zones) {
      const auto makes_up = [&](const FailedJob& job) {
        return zone.offset_at(job.end) - now.offset_at(job.end) == lead;
      };
      if (!context_.comm.any(std::ranges::any_of(jobs_, makes_up))) continue;
      const TrialResult result = run(&zone);
      if (result.struck <= struck || result.offset) continue;
      best = zone;
      struck = result.struck;
    }
    return best;
  }

  Micros some_time() const {
    return context_.comm.min(jobs_.empty() ? kNever
                                           : std::ranges::min(jobs_, {}, &FailedJob::end).end);
  }

 private:
  const Context& context_;
  const io::Timeline& timeline_;
  const OutageTables& outages_;
  std::span<const JobClock> clocks_;
  std::vector<FailedJob> jobs_;
};

// If no stamp states its zone and the user has named none, the log may be the one that is off.
bool is_zone_known(const io::Timeline& timeline) {
  const io::StampSurvey stamps = io::stamps_of(timeline.manifest());
  const io::ReadOptions reading = io::read_options_from_json(timeline.read_options_json());
  return !stamps.has_local() || stamps.has_stated || !reading.site_zone.empty() ||
         !reading.timezone.empty();
}

}  // namespace

void LogClockCheck::add(std::size_t clock, const jobs::Job& job) {
  if (job.submit == kNever || job.start == kNever || job.end == kNever || job.node_list.empty() ||
      job.state == "COMPLETED") {
    return;
  }
  dist::HashSample<FailedJob>& sample = job.state == "NODE_FAIL" ? node_fails_ : others_;
  const std::uint64_t hash = signature_hash(job);
  if (sample.wants(hash)) sample.add({hash, clock, job.node_list, job.state, job.start, job.end});
}

std::string LogClockCheck::correct(Context& context, const std::filesystem::path& store,
                                   const io::TimeZone& site, std::span<JobClock> clocks,
                                   std::span<const std::vector<std::size_t>> groups,
                                   bool store_has_jobs) {
  mpi::Communicator& comm = context.comm;
  std::vector<FailedJob> failed = node_fails_.finish(comm);
  std::ranges::move(others_.finish(comm), std::back_inserter(failed));
  if (!comm.any(!failed.empty() && !groups.empty())) return "";
  if (io::share_store_manifest(comm, store)->blocks.empty()) return "";
  const io::Timeline timeline(comm, store);
  std::optional<OutageTables> outages;
  try {
    outages.emplace(store_has_jobs ? find_outage_tables(context, timeline)
                                   : find_outage_tables_for_new_jobs(context, timeline));
  } catch (const TooLittleData&) {
    return "";
  }
  // A job that several files hold counts once.
  std::ranges::sort(failed, {},
                    [](const FailedJob& job) { return std::tie(job.hash, job.end, job.clock); });

  for (const std::vector<std::size_t>& together : groups) {
    std::vector<FailedJob> jobs;
    for (const FailedJob& job : failed) {
      const bool is_repeat = !jobs.empty() && jobs.back().hash == job.hash;
      if (!is_repeat && std::ranges::count(together, clocks[job.clock].group) > 0)
        jobs.push_back(job);
    }
    // The job of the least hash stands for all, on any number of ranks.
    const std::int64_t own = jobs.empty() ? kNever : static_cast<std::int64_t>(jobs[0].hash >> 2);
    const std::int64_t least = comm.min(own);
    if (least == kNever) continue;
    const JobClock& clock =
        clocks[comm.max(own == least ? static_cast<std::int64_t>(jobs[0].clock) : 0)];
    const bool is_movable = std::ranges::all_of(together, [&](std::size_t group) {
      return can_move(clocks, group) && surest_source(clocks, group) == io::ZoneSource::kAssumed;
    });
    const ClockTrial trial(context, timeline, *outages, clocks, std::move(jobs));
    const auto [struck, offset] = trial.run(nullptr);
    has_match_ = has_match_ || struck > 0;
    if (!offset) continue;
    // A job or two can show that a dump is in UTC or in the site zone, but not in any other.
    std::vector<io::TimeZone> zones{io::TimeZone(""), site};
    const Micros ahead = clock.zone.offset_at(trial.some_time()) + offset->lead;
    if (offset->is_clear && std::abs(ahead) <= kWidestOffset) {
      std::ranges::copy(io::usual_zones(), std::back_inserter(zones));
      zones.emplace_back(io::offset_name(ahead));
    }
    const std::optional<io::TimeZone> best =
        is_movable && is_zone_known(timeline)
            ? trial.best_of(zones, clock.zone, offset->lead, struck)
            : std::nullopt;
    if (!best && offset->is_clear) return describe_clock_offset(offset->lead);
    if (!best) continue;
    for (const std::size_t group : together) move_group(clocks, group, *best);
  }
  return "";
}

}  // namespace rasmine::stages
