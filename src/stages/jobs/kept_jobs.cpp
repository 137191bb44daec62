#include "stages/jobs/kept_jobs.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "io/hdf5/column_reader.hpp"
#include "io/jobs/job_segments.hpp"
#include "io/store/spill_files.hpp"
#include "io/store/store_lock.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/hash.hpp"
#include "kernels/base/text.hpp"
#include "mpi/dataflow.hpp"
#include "stages/jobs/read_job_files.hpp"

namespace rasmine::stages {
namespace {

// Zones differ by whole quarters of an hour, and by this much at most.
constexpr Micros kZoneStep = 15 * kMinute;
constexpr Micros kWidestZoneShift = 26 * kHour;
// Of --memory, for each attempt that is being compared.
constexpr std::uint64_t kBytesPerAttempt = 128;

struct Fact {
  std::string_view name;
  bool (*is_known)(const jobs::Job&);
};

// What a stored job must not lose, by the names of `export jobs`.
constexpr auto kFacts = std::to_array<Fact>({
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

struct Attempt {
  // It is the same in any time zone.
  std::uint64_t hash = 0;
  // A bit for each of kFacts.
  std::uint64_t facts = 0;
};

std::uint64_t facts_of(const jobs::Job& job) {
  std::uint64_t facts = 0;
  for (std::size_t i = 0; i < kFacts.size(); ++i) {
    if (kFacts[i].is_known(job)) facts |= std::uint64_t{1} << i;
  }
  return facts;
}

// For each of kFacts the attempts that would lose it, and last those that would be lost whole.
using Losses = std::vector<std::uint64_t>;

// `given` is sorted. Reruns and clusters may share a hash, and then answer for each other.
void add_loss(const Attempt& stored, const std::vector<Attempt>& given, Losses& losses) {
  const auto match = std::ranges::lower_bound(given, stored.hash, {}, &Attempt::hash);
  if (match == given.end() || match->hash != stored.hash) {
    ++losses.back();
  } else if (const std::uint64_t lost = stored.facts & ~match->facts) {
    ++losses[std::countr_zero(lost)];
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
                                   JobStoreUpdate& update, std::uint64_t attempts) {
  mpi::Communicator& comm = context.comm;
  const std::uint64_t ranks = comm.size();
  const std::uint64_t rounds = attempts * kBytesPerAttempt / (context.memory_bytes * ranks) + 1;
  Losses losses(kFacts.size() + 1);
  for (std::uint64_t round = 0; round < rounds; ++round) {
    std::vector<std::vector<Attempt>> stored(ranks), given(ranks);
    const auto add = [&](std::vector<std::vector<Attempt>>& to, const jobs::Job& job) {
      const std::uint64_t hash = stable_hash(job.id, job.submit % kZoneStep);
      if (hash / ranks % rounds == round) to[hash % ranks].push_back({hash, facts_of(job)});
    };
    bool is_damaged = false;
    try {
      const io::JobStore old(store);
      const mpi::Share share = dist::share_of(comm, old.info().jobs);
      old.scan(share.begin, share.end, [&](jobs::Job&& job) {
        if (job.end != kNever) add(stored, job);
      });
    } catch (const InputError&) {
      is_damaged = true;
    }
    if (comm.any(is_damaged)) return std::nullopt;
    update.scan([&](const jobs::Job& job) { add(given, job); });
    std::vector<Attempt> known;
    for (const auto& part : comm.exchange(std::move(given))) {
      known.insert(known.end(), part.begin(), part.end());
    }
    std::ranges::sort(known, {}, &Attempt::hash);
    for (std::size_t i = known.size(); i > 1; --i) {
      if (known[i - 2].hash == known[i - 1].hash) known[i - 2].facts |= known[i - 1].facts;
    }
    for (const auto& part : comm.exchange(std::move(stored))) {
      for (const Attempt& attempt : part) add_loss(attempt, known, losses);
    }
  }
  comm.sum_each(losses);
  return losses;
}

}  // namespace

void require_stored_jobs(Context& context, const std::filesystem::path& store,
                         JobStoreUpdate& update, io::JobStoreInfo& info) {
  io::refuse_newer_file(io::job_store_file(store), io::kJobStoreKind, io::kJobStoreVersion);
  const std::optional<io::JobStoreInfo> old = last_known_info(store);
  if (!old) return;
  const std::optional<Losses> losses = count_losses(context, store, update, old->jobs + info.jobs);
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

void require_stored_jobs(Context& context, const IngestJobsOptions& options) {
  mpi::Communicator& comm = context.comm;
  if (!comm.any(comm.is_root() && io::has_job_store(options.store))) return;
  const std::vector<std::string> files = io::expand_inputs(options.inputs);
  const auto is_pipe = [](const std::string& file) {
    return file == "-" || !std::filesystem::is_regular_file(file);
  };
  if (comm.any(std::ranges::any_of(files, is_pipe))) {
    throw InputError(fmt::format(
        "--force must check the jobs against those in {} before it reads the logs, and a pipe "
        "cannot be read twice; save the jobs in a file first",
        options.store));
  }
  const io::StoreLock lock(comm, options.store);
  io::spill_into(context, options.store);
  std::optional<JobStoreUpdate> update;
  const auto start = [&] { update.emplace(context, options.store, nullptr); };
  start();
  const auto add = [&](std::size_t /*file*/, jobs::Job&& job) { update->add(std::move(job)); };
  read_job_files(context, files, std::vector(files.size(), options.read), add, start);
  io::JobStoreInfo info;
  update->count(info);
  require_stored_jobs(context, options.store, *update, info);
}

}  // namespace rasmine::stages
