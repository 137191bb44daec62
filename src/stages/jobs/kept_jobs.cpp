#include "stages/jobs/kept_jobs.hpp"

#include <fmt/core.h>

#include "io/hdf5/newer_file.hpp"
#include "io/jobs/job_segments.hpp"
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

// It is the same in any time zone.
std::uint64_t attempt_hash(const jobs::Job& job) {
  return stable_hash(job.id, job.submit % kZoneStep);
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

// Of the stored attempts that had ended, those that are not among the new ones. Nothing if the
// store cannot be read whole.
std::optional<std::uint64_t> count_left_out(Context& context, const std::filesystem::path& store,
                                            JobStoreUpdate& update, std::uint64_t attempts) {
  mpi::Communicator& comm = context.comm;
  const std::uint64_t ranks = comm.size();
  const std::uint64_t rounds = attempts * kBytesPerAttempt / (context.memory_bytes * ranks) + 1;
  std::uint64_t left_out = 0;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    std::vector<std::vector<std::uint64_t>> stored(ranks), given(ranks);
    const auto add = [&](std::vector<std::vector<std::uint64_t>>& to, const jobs::Job& job) {
      const std::uint64_t hash = attempt_hash(job);
      if (hash / ranks % rounds == round) to[hash % ranks].push_back(hash);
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
    std::vector<std::uint64_t> known;
    for (const auto& part : comm.exchange(std::move(given))) {
      known.insert(known.end(), part.begin(), part.end());
    }
    std::ranges::sort(known);
    for (const auto& part : comm.exchange(std::move(stored))) {
      left_out += std::ranges::count_if(
          part, [&](std::uint64_t hash) { return !std::ranges::binary_search(known, hash); });
    }
  }
  return comm.sum(left_out);
}

}  // namespace

void require_stored_jobs(Context& context, const std::filesystem::path& store,
                         JobStoreUpdate& update, io::JobStoreInfo& info) {
  io::refuse_newer_file(io::job_store_file(store), io::kJobStoreKind, io::kJobStoreVersion);
  const std::optional<io::JobStoreInfo> old = last_known_info(store);
  if (!old) return;
  const std::uint64_t left_out = count_left_out(context, store, update, old->jobs + info.jobs)
                                     .value_or(old->jobs - std::min(old->jobs, info.jobs));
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
  info.origin = old->origin;
}

void require_stored_jobs(Context& context, const IngestJobsOptions& options) {
  mpi::Communicator& comm = context.comm;
  if (!comm.any(comm.is_root() && io::has_job_store(options.store))) return;
  const std::vector<std::string> files = io::expand_inputs(options.inputs);
  const auto is_pipe = [](const std::string& file) {
    return file == "-" || !std::filesystem::is_regular_file(file);
  };
  if (comm.any(std::ranges::any_of(files, is_pipe))) return;
  const io::StoreLock lock(comm, options.store);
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
