#include "stages/jobs/ingest_jobs.hpp"

#include <fmt/core.h>

#include "io/files/access.hpp"
#include "io/store/store_lock.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "stages/jobs/job_store_update.hpp"
#include "stages/jobs/kept_jobs.hpp"
#include "stages/jobs/read_job_files.hpp"

namespace rasmine::stages {
namespace {

// A nightly dump for each of many years would otherwise repeat one notice thousands of times.
constexpr std::size_t kFilesReported = 10;

void note_sources(const Context& context, const std::vector<IngestedFile>& sources,
                  io::JobStoreInfo& info) {
  std::size_t reported = 0;
  for (const auto& [summary, hash] : sources) {
    const bool has_news = !summary.notices.empty() || summary.rejected > 0;
    if (has_news && reported++ < kFilesReported) report_job_file(context, summary);
    info.simulated = info.simulated || summary.simulated;
    if (summary.rejected == 0) continue;
    std::uint64_t& rejected = info.rejected_by_source[fmt::format("{:016x}", hash)];
    rejected = std::max(rejected, summary.rejected);
  }
  if (reported > kFilesReported) {
    context.notice(
        fmt::format("{} more files have notices or rejected rows", reported - kFilesReported));
  }
}

// What an append takes over from the store.
io::JobStoreInfo inherited_info(const io::JobStoreInfo& old, const IngestJobsOptions& options) {
  const auto zone = [](const std::string& name) { return name.empty() ? "UTC" : name; };
  const std::string& asked = options.read.timezone;
  if (!asked.empty() && asked != zone(old.timezone) && !options.force) {
    throw InputError(fmt::format(
        "the jobs in {} were read with the time zone {}, so with {} a job in both would count "
        "twice; leave --timezone out, or pass --force if the new files really are in that zone",
        options.store, zone(old.timezone), asked));
  }
  io::JobStoreInfo info;
  info.rejected_by_source = old.rejected_by_source;
  info.simulated = old.simulated;
  info.timezone = old.timezone;
  return info;
}

}  // namespace

void report_job_file(const Context& context, const io::JobFileSummary& file) {
  for (const std::string& notice : file.notices) context.notice(notice);
  for (const std::string& row : file.described_rejections()) context.notice("rejected " + row);
  if (file.rejected > file.rejections.size()) {
    context.notice(fmt::format("rejected {} more rows of that file",
                               format_count(file.rejected - file.rejections.size())));
  }
}

JobStoreSummary summary_of(const io::BelievedJobs& believed) {
  const io::JobStoreInfo& info = believed.info();
  JobStoreSummary summary{info.jobs + believed.strays(), info.rejected(),       info.states,
                          {info.submitted.first},        {info.submitted.last}, info.simulated};
  if (believed.strays() > 0) summary.strays = believed.strays();
  return summary;
}

void note_strays(const Context& context, const io::BelievedJobs& believed) {
  if (context.comm.is_root() && believed.strays() > 0) context.notice(believed.describe_strays());
}

JobStoreSummary ingest_jobs(Context& context, const IngestJobsOptions& options) {
  mpi::Communicator& comm = context.comm;
  StageTimer timer(context, "jobs ingest");
  const std::vector<std::string> files = io::expand_inputs(options.inputs);
  if (comm.is_root()) io::note_inputs(options.inputs, options.store);
  const io::StoreLock lock(comm, options.store);
  std::optional<io::JobStore> old;
  if (io::has_job_store(options.store) && (options.append || !options.force))
    old.emplace(options.store);
  const bool appends = old && options.append;

  io::JobStoreInfo info;
  info.timezone = options.read.timezone;
  if (appends) info = inherited_info(old->info(), options);
  io::JobReadOptions read = options.read;
  read.last_line_waits = options.append;
  if (read.timezone.empty()) read.timezone = info.timezone;
  remove_old_spill_files(comm, options.store);
  std::optional<JobStoreUpdate> update;
  const auto start = [&] { update.emplace(context, options.store, appends ? &*old : nullptr); };
  start();
  const io::JobSink add = [&](jobs::Job&& job) { update->add(std::move(job)); };
  note_sources(context, read_job_files(context, files, read, add, start), info);
  update->count(info);
  if (info.jobs == 0) {
    throw InputError(
        fmt::format("{} no jobs", files.size() == 1 ? files[0] + " holds" : "the files hold"));
  }

  info.origin = old ? old->info().origin : info.fingerprint;
  if (options.force && !options.append) require_stored_jobs(context, options.store, *update, info);
  // The files that made a store of format 1 say more of its jobs today.
  if (old && !appends && info.fingerprint != old->info().fingerprint &&
      !(old->info().jobs_from_format_1 > 0 && update->has_attempts_of(*old))) {
    throw InputError(fmt::format(
        "{} holds other jobs; add to them with --append. To start again, remove the store",
        options.store));
  }
  if (old && info == old->info()) {
    context.notice(fmt::format("{} already holds these jobs", options.store));
  } else {
    if (const auto notice = lock.restrict_to_inputs()) context.notice(*notice);
    timer.add_work(update->commit(info));
  }
  update.reset();
  old.reset();
  comm.vote();
  const io::JobStore store(options.store);
  const io::BelievedJobs believed(store);
  note_strays(context, believed);
  return summary_of(believed);
}

}  // namespace rasmine::stages
