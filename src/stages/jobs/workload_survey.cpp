#include "stages/jobs/workload_survey.hpp"

#include "io/store/site_zone.hpp"
#include "stages/jobs/job_memory.hpp"

namespace rasmine::stages {

static void merge_applications(std::vector<jobs::ApplicationCount>& counts) {
  dist::sort_by<&jobs::ApplicationCount::key>(counts);
  for (jobs::ApplicationCount& count : std::exchange(counts, {})) {
    if (counts.empty() || counts.back().key != count.key) {
      counts.push_back(std::move(count));
    } else {
      counts.back().add(count);
    }
  }
}

WorkloadSurvey::WorkloadSurvey(Context& context, const std::filesystem::path& store)
    : comm_(context.comm),
      budget_(learning_memory(context) / 64),
      zone_(io::site_zone(store)),
      sorter_(context, merge_applications) {}

void WorkloadSurvey::add(const jobs::Job& job, const jobs::EncodedJob& encoded, std::uint64_t row) {
  workload_.add(encoded, zone_.offset_at(encoded.submit));
  if (!encoded.is_scored()) return;
  const auto [entry, is_new] = applications_.try_emplace(application_key(encoded));
  entry->second.add(job, encoded, row);
  if (is_new) held_bytes_ += sizeof(*entry) + job.name.size() + job.workdir.size();
  if (held_bytes_ >= budget_) spill();
}

void WorkloadSurvey::spill() {
  for (auto& [key, application] : std::exchange(applications_, {}))
    sorter_.add(std::move(application));
  held_bytes_ = 0;
}

jobs::WorkloadTables WorkloadSurvey::finish() {
  spill();
  std::vector<jobs::ApplicationCount> wasteful;
  sorter_.for_each_part([&](const std::vector<jobs::ApplicationCount>& part) {
    wasteful.insert(wasteful.end(), part.begin(), part.end());
    keep_most_wasteful(wasteful);
  });
  for (const auto& theirs : mpi::gather_objects(comm_, std::exchange(wasteful, {}))) {
    wasteful.insert(wasteful.end(), theirs.begin(), theirs.end());
  }
  keep_most_wasteful(wasteful);
  jobs::Workload all;
  for (const std::vector<jobs::Workload>& theirs : comm_.gather(std::vector{workload_}))
    all.add(theirs[0]);
  jobs::WorkloadTables tables = all.tables(wasteful);
  if (!zone_.is_utc()) tables.timezone = zone_.name();
  return tables;
}

}  // namespace rasmine::stages
