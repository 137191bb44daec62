#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "io/jobs/job_store.hpp"
#include "kernels/jobs/attempts.hpp"
#include "mpi/sorter.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// Makes a store of the jobs that the ranks add, and those of `old` if there is one. Of the old
// blocks it reads and writes anew only those among which a new job falls.
class JobStoreUpdate {
 public:
  JobStoreUpdate(Context& context, std::filesystem::path store, const io::JobStore* old);

  void add(jobs::Job&& job);
  // Has the old blocks with jobs that were submitted in this period written anew.
  void rewrite(Period submitted);
  // Is applied to each old job that is written anew, and must leave it among those blocks.
  void change_old_jobs(std::function<void(jobs::Job&)> change) { change_ = std::move(change); }
  // Collective. Ends the adding, and fills in what depends on the jobs.
  void count(io::JobStoreInfo& info);
  // After count. Visits this rank's share of the jobs that commit would write.
  void scan(absl::FunctionRef<void(const jobs::Job&)> visit);
  // Collective, after count. Whether `other` has just these attempts, in the same states.
  bool has_attempts_of(const io::JobStore& other);
  // Collective. Until this ends the store is as it was. Returns the jobs that this rank wrote.
  std::uint64_t commit(const io::JobStoreInfo& info);

 private:
  using StateChanges = std::map<std::string, std::int64_t>;

  void check_segments() const;
  void choose_kept_blocks();
  void add_old_jobs(StateChanges& states);
  void join_fragments();
  void cut_blocks(std::span<const jobs::Job> sorted, std::uint64_t part,
                  std::vector<io::JobBlock>& blocks) const;
  void count_states(const StateChanges& own, io::JobStoreInfo& info) const;
  io::JobIndex index_after() const;

  Context& context_;
  mpi::Communicator& comm_;
  std::filesystem::path store_;
  const io::JobStore* old_;
  std::optional<dist::Sorter<jobs::Job, jobs::attempt_key>> sorter_;
  // Fragments lack the submit time, so they meet their runs by the id alone.
  dist::Sorter<jobs::Job, &jobs::Job::id> by_id_;
  // The bounds of the number_of_id of this rank's fragments.
  std::optional<std::pair<std::int64_t, std::int64_t>> fragment_ids_;
  // For each old block, more than 0 if it is written anew.
  std::vector<std::uint64_t> rewritten_;
  std::function<void(jobs::Job&)> change_;
  std::vector<io::JobBlock> kept_;
  // Of all ranks, in order.
  std::vector<io::JobBlock> written_;
};

// Collective, for --force, once `update` has counted `info`. Throws InputError if the new jobs lack
// some that the store holds, or say less of them. Otherwise `info` takes over the store's origin.
void require_stored_jobs(Context& context, const std::filesystem::path& store,
                         JobStoreUpdate& update, io::JobStoreInfo& info);

}  // namespace rasmine::stages
