#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "io/jobs/job_store.hpp"
#include "kernels/jobs/attempts.hpp"
#include "kernels/jobs/fragments.hpp"
#include "stages/context.hpp"
#include "stages/spilling_sorter.hpp"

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
  struct JobOrder {
    using Item = jobs::Job;
    using Key = jobs::AttemptKey;
    static Key key_of(const Item& job) { return {job.submit, job.id}; }
    static bool is_before(const auto& job, const Key& key) { return is_earlier_attempt(job, key); }
    static std::uint64_t memory_of(const Item& job) { return jobs::memory_of(job); }
    static void sort_and_merge(std::vector<Item>& rows) { jobs::merge_attempts(rows); }
    static void settle(std::vector<Item>& rows) { jobs::settle_attempts(rows); }
  };
  // Fragments lack the submit time, so they meet their runs by the id alone.
  struct IdOrder : JobOrder {
    static bool is_before(const auto& job, const Key& key) { return job.id < key.id; }
    static void sort_and_merge(std::vector<Item>& rows) { std::ranges::sort(rows, {}, &Item::id); }
    static void settle(std::vector<Item>& rows) { jobs::join_fragments(rows); }
  };
  using StateChanges = std::map<std::string, std::int64_t>;

  void check_segments() const;
  void choose_kept_blocks();
  void add_old_jobs(StateChanges& states);
  void join_fragments();
  void cut_blocks(std::span<const jobs::Job> slab, std::uint64_t part,
                  std::vector<io::JobBlock>& blocks) const;
  void count_states(const StateChanges& own, io::JobStoreInfo& info) const;
  io::JobIndex index_after() const;

  mpi::Communicator& comm_;
  std::filesystem::path store_;
  const io::JobStore* old_;
  std::uint64_t budget_;
  std::optional<SpillingSorter<JobOrder>> sorter_;
  SpillingSorter<IdOrder> by_id_;
  // The bounds of the number_of_id of this rank's fragments.
  std::optional<std::pair<std::int64_t, std::int64_t>> fragment_ids_;
  // For each old block, more than 0 if it is written anew.
  std::vector<std::uint64_t> rewritten_;
  std::function<void(jobs::Job&)> change_;
  std::vector<io::JobBlock> kept_;
  // Of all ranks, in order.
  std::vector<io::JobBlock> written_;
};

}  // namespace rasmine::stages
