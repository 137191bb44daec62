#include "stages/jobs/workload_survey.hpp"

#include "io/store/site_zone.hpp"
#include "stages/jobs/job_memory.hpp"

namespace rasmine::stages {

void WorkloadSurvey::ApplicationOrder::sort_and_merge(std::vector<Item>& items) {
  // Sorting the items themselves would move three strings at each step.
  std::vector<std::pair<Key, std::size_t>> order;
  order.reserve(items.size());
  for (const Item& item : items) order.emplace_back(item.key, order.size());
  std::ranges::sort(order);
  std::vector<Item> merged;
  for (const auto& [key, index] : order) {
    if (merged.empty() || merged.back().key != key) {
      merged.push_back(std::move(items[index]));
    } else {
      merged.back().add(items[index]);
    }
  }
  items = std::move(merged);
}

WorkloadSurvey::WorkloadSurvey(Context& context, const std::filesystem::path& store)
    : comm_(context.comm),
      budget_(learning_memory(context) / 64),
      zone_(io::site_zone(store)),
      sorter_(comm_, store, budget_) {}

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
  sorter_.deal();
  std::vector<jobs::ApplicationCount> wasteful;
  for (std::size_t round = 0; round < sorter_.rounds(); ++round) {
    const std::vector<jobs::ApplicationCount>& slab = sorter_.slab(round);
    wasteful.insert(wasteful.end(), slab.begin(), slab.end());
    keep_most_wasteful(wasteful);
  }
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
