#include "stages/predict/locked_store.hpp"

#include "io/store/segment_folder.hpp"
#include "kernels/base/hash.hpp"
#include "stages/nodes/victims.hpp"

namespace rasmine::stages {
namespace {

std::uint64_t fingerprint_with_jobs(const io::Timeline& timeline) {
  const io::JobStore jobs(timeline.paths().store);
  return combine_hashes(timeline.fingerprint(), jobs.info().fingerprint);
}

}  // namespace

io::ResultFile find_learnt_result(const io::Timeline& timeline, const io::ResultKind& kind) {
  const std::filesystem::path& store = timeline.paths().store;
  io::ResultFile of_log(store, kind, timeline.fingerprint());
  if (!io::has_job_store(store) || of_log.matches_input()) return of_log;
  return {store, kind, fingerprint_with_jobs(timeline)};
}

LockedStore::LockedStore(Context& context, const std::filesystem::path& store,
                         predict::Target target)
    : timeline_(context.comm, store), fingerprint_(timeline_.fingerprint()) {
  if (target != predict::Target::kJobLoss) return;
  if (const std::optional<std::string> obstacle = obstacle_to_join(store)) {
    throw InputError("--target job-loss needs the jobs and their nodes, but " + *obstacle);
  }
  fingerprint_ = fingerprint_with_jobs(timeline_);
}

}  // namespace rasmine::stages
