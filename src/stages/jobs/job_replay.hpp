#pragma once

#include <absl/functional/function_ref.h>

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "io/jobs/believed_jobs.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/jobs/predictor.hpp"
#include "kernels/jobs/workload.hpp"
#include "mpi/spilled_rows.hpp"
#include "stages/jobs/train_jobs.hpp"
#include "stages/nodes/victims.hpp"

namespace rasmine::stages {

struct JobReplayOptions {
  std::vector<jobs::FailureKind> targets;
  // Only the jobs that were submitted before this time are replayed.
  Micros until = 0;
  // The jobs are kept from the first of these rows on, and their history samples from the second.
  std::uint64_t first_row = 0;
  std::uint64_t first_sampled_row = 0;
  // Without it no job has a sample or follows a failure.
  bool keeps_history = true;
  bool counts_workload = false;
  // Advice is scored from `first_test` on.
  bool counts_advice = false;
  Micros first_test = kNever;
  // Keeps the histories for a model.
  bool saves = false;
};

struct TrainedForest {
  TrainingCount count;
  // On the root. It has no trees if there was no job to train on.
  trees::Forest forest;
};

// A store's jobs as the learners see them. One pass over the store gives each job the features that
// were known at its submission, for all targets at once. Those wait on disk, since ranks replay the
// jobs in step but learn from different periods.
class JobReplay {
 public:
  using Visitor =
      absl::FunctionRef<void(std::uint64_t, const jobs::LearnerJob&, const jobs::HistorySample*)>;

  // It only opens the store.
  JobReplay(Context& context, const std::filesystem::path& path, JobLearning learning);

  const io::JobStore& store() const { return store_; }
  const io::BelievedJobs& jobs() const { return jobs_; }
  const io::JobStoreInfo& info() const { return jobs_.info(); }
  const io::TimeZone& zone();

  // Collective. Joins the jobs with the store's log, if it has one and that is not done yet, and
  // replays them. The calls below come after it.
  void run(JobReplayOptions options);
  bool has_run() const { return !targets_.empty(); }

  // Calls visit(row, job, its sample or null) for the rows [begin, end), with samples from
  // `first_sampled` on.
  void scan(jobs::FailureKind target, std::uint64_t begin, std::uint64_t first_sampled,
            std::uint64_t end, Visitor visit);
  // Collective. As trained at `until`. Each target's is grown once, so ask for one method only.
  TrainedForest& forest(jobs::FailureKind target, jobs::Method method);

  // These two are on the root.
  const jobs::WorkloadTables& workload(jobs::FailureKind target) const {
    return targets_.at(target).workload;
  }
  const jobs::AdviceRecord& advice() const { return advice_; }
  // Collective. Moves the histories into the model. The ranks' groups follow each other by key, as
  // io::write_job_model needs them, and the root gets the rest.
  void save(jobs::JobModel& model);

 private:
  class Round;

  struct ReplayedTarget {
    explicit ReplayedTarget(Context& context) : jobs(context), samples(context) {}

    dist::SpilledRows<jobs::LearnerJob> jobs;
    dist::SpilledRows<jobs::HistorySample> samples;
    jobs::WorkloadTables workload;
    std::optional<TrainedForest> forest;
  };

  trees::TrainingSet history_set(jobs::FailureKind target);
  trees::TrainingSet paper_set(jobs::FailureKind target, jobs::Method method);

  Context& context_;
  std::filesystem::path path_;
  JobLearning learning_;
  io::JobStore store_;
  io::BelievedJobs jobs_{store_};
  std::optional<io::TimeZone> zone_;
  JobReplayOptions options_;
  std::uint64_t end_row_ = 0;
  std::map<jobs::FailureKind, ReplayedTarget> targets_;
  jobs::AdviceRecord advice_;
  // Of this rank's shards.
  jobs::SavedHistory saved_failures_;
  jobs::SavedRuns saved_runs_;
};

}  // namespace rasmine::stages
