#include <fmt/core.h>

#include <array>
#include <bit>

#include "io/hdf5/column_reader.hpp"
#include "io/jobs/job_segments.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/hash.hpp"
#include "kernels/base/text.hpp"
#include "stages/jobs/job_store_update.hpp"

namespace rasmine::stages {
namespace {

// Zones differ by whole quarters of an hour, and by this much at most.
constexpr Micros kZoneStep = 15 * kMinute;
constexpr Micros kWidestZoneShift = 26 * kHour;

struct JobFact {
  std::string_view name;
  bool (*is_known)(const jobs::Job&);
};

// What a stored job must not lose, by the names of `export jobs`.
constexpr auto kFacts = std::to_array<JobFact>({
    {"end", [](const jobs::Job& job) { return job.end != kNever; }},
    {"final state", [](const jobs::Job& job) { return !jobs::is_active_state(job.state); }},
    {"node_list", [](const jobs::Job& job) { return !job.node_list.empty(); }},
    {"start", [](const jobs::Job& job) { return job.start != kNever && job.end > job.start; }},
    {"name", [](const jobs::Job& job) { return !job.name.empty(); }},
    {"workdir", [](const jobs::Job& job) { return !job.workdir.empty(); }},
    {"partition", [](const jobs::Job& job) { return !job.partition.empty(); }},
    {"account", [](const jobs::Job& job) { return !job.account.empty(); }},
    {"cluster", [](const jobs::Job& job) { return !job.cluster.empty(); }},
    {"nodes", [](const jobs::Job& job) { return job.nodes > 0; }},
    {"cpus", [](const jobs::Job& job) { return job.cpus > 0; }},
    {"gpus", [](const jobs::Job& job) { return job.gpus > 0; }},
    {"time_limit_minutes", [](const jobs::Job& job) { return job.time_limit_minutes > 0; }},
    {"exit_code", [](const jobs::Job& job) { return job.exit_code != jobs::kUnknown; }},
    {"memory_asked_mib", [](const jobs::Job& job) { return job.memory_asked_mib > 0; }},
    {"memory_used_mib", [](const jobs::Job& job) { return job.memory_used_mib > 0; }},
});

struct AttemptFacts {
  // It is the same in any time zone.
  std::uint64_t hash = 0;
  // A bit for each of kFacts.
  std::uint32_t facts = 0;
  bool is_stored = false;
};

AttemptFacts facts_of(const jobs::Job& job, bool is_stored) {
  std::uint32_t facts = 0;
  for (std::size_t i = 0; i < kFacts.size(); ++i) {
    if (kFacts[i].is_known(job)) facts |= 1U << i;
  }
  return {stable_hash(job.id, job.submit % kZoneStep), facts, is_stored};
}

// For each of kFacts the attempts that would lose it, and last those that would be lost whole.
using Losses = std::vector<std::uint64_t>;

// The new attempts come first. Reruns and clusters may share a hash, and then answer for each
// other.
void add_losses(std::span<const AttemptFacts> of_one_hash, Losses& losses) {
  std::uint32_t given = 0;
  for (const AttemptFacts& attempt : of_one_hash) {
    if (!attempt.is_stored) {
      given |= attempt.facts;
    } else if (of_one_hash.front().is_stored) {
      ++losses.back();
    } else if (const std::uint32_t lost = attempt.facts & ~given) {
      ++losses[std::countr_zero(lost)];
    }
  }
}

// A segment is an earlier jobs.h5, so the newest one stands in for a jobs.h5 that is lost.
std::optional<io::JobStoreInfo> last_known_info(const std::filesystem::path& store) {
  std::vector<std::filesystem::path> files;
  for (const std::uint64_t number : io::present_job_segments(store)) {
    files.push_back(io::job_segment_file(store, number));
  }
  files.push_back(io::job_store_file(store));
  for (; !files.empty(); files.pop_back()) {
    try {
      return io::read_job_info({files.back(), io::kJobStoreKind, io::kJobStoreVersion});
    } catch (const InputError&) {
      continue;
    }
  }
  return std::nullopt;
}

// Of the stored attempts that had ended. Nothing if the store cannot be read whole.
std::optional<Losses> count_losses(Context& context, const std::filesystem::path& store,
                                   JobStoreUpdate& update) {
  mpi::Communicator& comm = context.comm;
  dist::Sorter<AttemptFacts, &AttemptFacts::hash, &AttemptFacts::is_stored> attempts(context);
  bool is_damaged = false;
  try {
    const io::JobStore old(store);
    dist::scan(comm, old, old.info().jobs, [&](jobs::Job&& job) {
      if (job.end != kNever) attempts.add(facts_of(job, true));
    });
  } catch (const InputError&) {
    is_damaged = true;
  }
  if (comm.any(is_damaged)) return std::nullopt;
  update.scan([&](const jobs::Job& job) { attempts.add(facts_of(job, false)); });
  Losses losses(kFacts.size() + 1);
  attempts.for_each_group([&](std::span<const AttemptFacts> group) { add_losses(group, losses); });
  comm.sum_each(losses);
  return losses;
}

}  // namespace

void require_stored_jobs(Context& context, const std::filesystem::path& store,
                         JobStoreUpdate& update, io::JobStoreInfo& info) {
  io::refuse_newer_file(io::job_store_file(store), io::kJobStoreKind, io::kJobStoreVersion);
  const std::optional<io::JobStoreInfo> old = last_known_info(store);
  if (!old) return;
  const std::optional<Losses> losses = count_losses(context, store, update);
  const std::uint64_t left_out =
      losses ? losses->back() : old->jobs - std::min(old->jobs, info.jobs);
  const bool covers_period = info.submitted.first <= old->submitted.first + kWidestZoneShift &&
                             info.submitted.last >= old->submitted.last - kWidestZoneShift;
  if (left_out > 0 || !covers_period) {
    const io::TimeZone zone(old->site_zone);
    throw InputError(fmt::format(
        "--force would shorten the history in {}: these files lack {} of its {}, which were "
        "submitted from {} to {}. Give all of its job files, or add these with --append. To start "
        "again, remove the store",
        store.string(), left_out > 0 ? format_count(left_out) : "some", counted(old->jobs, "job"),
        zone.format(old->submitted.first), zone.format(old->submitted.last)));
  }
  for (std::size_t i = 0; losses && i < kFacts.size(); ++i) {
    if ((*losses)[i] == 0) continue;
    throw InputError(fmt::format(
        "--force would lose the {} of {} in {}: these files are older than those that it has read, "
        "or have fewer columns. Give all of its job files, or add these with --append. To start "
        "again, remove the store",
        kFacts[i].name, counted((*losses)[i], "job"), store.string()));
  }
  info.origin = old->origin;
}

}  // namespace rasmine::stages
