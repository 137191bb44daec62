#include "stages/nodes/job_joiner.hpp"

#include <algorithm>

namespace rasmine::stages {
namespace {

// With its entries in the finder's indexes.
constexpr std::uint64_t kBytesPerBurst = 400;

enum HeldText : std::uint8_t { kIdText, kNodeListText, kStateText, kUserText, kAccountText };

}  // namespace

JobJoiner::JobJoiner(const io::Timeline& timeline, const OutageTables& outages,
                     std::uint64_t memory_bytes)
    : bursts_(outages.bursts),
      hierarchy_(timeline.hierarchy()),
      observed_(outages.observation),
      budget_(memory_bytes / 4) {}

void JobJoiner::add(const io::JobPlacement& job) {
  if (job.start != kNever && job.end != kNever && observed_.holds(job.end)) {
    AccountedHour& hour = counts_.hours[floor_divide(job.end, kHour)];
    hour.number = floor_divide(job.end, kHour);
    const std::int64_t nodes = std::max<std::int64_t>(job.nodes, 1);
    if (!job.node_list.empty()) hour.named_nodes += nodes;
    if (job.node_list.empty() && job.end > job.start) hour.unnamed_nodes += nodes;
  }
  if (!has_run(job)) return;
  counts_.exposure.add(job.nodes, {job.start, job.end}, observed_);
  counts_.jobs_joined += observed_.holds(job.end) ? 1 : 0;
  if (job.state == "COMPLETED" || jobs::is_active_state(job.state)) return;
  held_.push_back({job.row, job.start, job.end, job.nodes, job.gpus, texts_.size()});
  for (const std::string_view text : {job.id, job.node_list, job.state, job.user, job.account}) {
    texts_.push_back(text);
  }
  if (2 * (held_.size() * sizeof(HeldJob) + texts_.memory_bytes()) > budget_) judge_held();
}

void JobJoiner::judge_held() {
  if (!held_.empty()) judge(held_);
  held_.clear();
  texts_.bytes.clear();
  texts_.ends.clear();
}

void JobJoiner::judge(std::span<HeldJob> jobs) {
  const auto [earliest, latest] = std::ranges::minmax(jobs, {}, &HeldJob::end);
  const Period reach = nodes::VictimFinder::reach({earliest.end, latest.end});
  const std::uint64_t begin = bursts_.rows_before(reach.first);
  const std::uint64_t count = bursts_.rows_before(reach.last + 1) - begin;
  if (count * kBytesPerBurst > budget_ && latest.end - earliest.end > kDay) {
    const Micros middle = earliest.end + (latest.end - earliest.end) / 2;
    const auto later = std::partition(jobs.begin(), jobs.end(),
                                      [&](const HeldJob& job) { return job.end <= middle; });
    judge({jobs.begin(), later});
    judge({later, jobs.end()});
    return;
  }
  nodes::VictimFinder finder(bursts_.read(begin, count), hierarchy_);
  for (const HeldJob& job : jobs) judge(job, finder);
}

void JobJoiner::judge(const HeldJob& job, nodes::VictimFinder& finder) {
  const std::string_view state = texts_[job.text + kStateText];
  const bool is_node_fail = state == "NODE_FAIL";
  const bool was_stopped = state == "TIMEOUT" || state == "CANCELLED" || state == "PREEMPTED";
  const nodes::Strikes strikes =
      finder.judge({texts_[job.text + kIdText], texts_[job.text + kNodeListText], job.start,
                    job.end, is_node_fail, was_stopped});
  const bool is_in_log = observed_.holds(job.end);
  if (strikes.burst != nullptr) {
    const bool is_failure = strikes.burst->kind == nodes::DowntimeKind::kOutage;
    (is_failure ? joined_.victims : joined_.stopped).push_back(as_victim(job, strikes.burst));
  } else if (is_node_fail && is_in_log) {
    joined_.unexplained.push_back(as_victim(job, nullptr));
  }
  counts_.node_fails += is_node_fail && is_in_log ? 1 : 0;
  if (strikes.shifts.none()) return;
  for (const nodes::FaultBurst* burst : strikes.by_chance) {
    if (burst != nullptr) joined_.by_chance.push_back(as_victim(job, burst));
  }
  for (std::size_t shift = 0; shift < nodes::kShifts; ++shift) {
    counts_.struck[shift] += strikes.shifts[shift] ? 1 : 0;
    counts_.struck_fails[shift] += strikes.shifts[shift] && is_node_fail ? 1 : 0;
  }
}

nodes::Victim JobJoiner::as_victim(const HeldJob& job, const nodes::FaultBurst* burst) const {
  const auto text = [&](HeldText which) { return std::string(texts_[job.text + which]); };
  const auto hours_on = [&](std::int64_t count) {
    return static_cast<double>(count) * in_seconds(std::max<Micros>(job.end - job.start, 0)) / 3600;
  };
  return {.job_row = job.row,
          .job_id = text(kIdText),
          .user = text(kUserText),
          .account = text(kAccountText),
          .state = text(kStateText),
          .end = job.end,
          .nodes = job.nodes,
          .node_hours = hours_on(std::max<std::int64_t>(job.nodes, 1)),
          .gpu_hours = hours_on(std::max<std::int64_t>(job.gpus, 0)),
          .node = burst ? burst->node : text(kNodeListText),
          .outage_start = burst ? burst->outage_start : job.end,
          .category = burst ? burst->category : "",
          .struck = burst ? burst->first : job.end};
}

JoinedJobs JobJoiner::take() {
  judge_held();
  for (auto* rows :
       {&joined_.victims, &joined_.by_chance, &joined_.stopped, &joined_.unexplained}) {
    std::ranges::stable_sort(*rows, {}, &nodes::Victim::job_row);
  }
  return std::exchange(joined_, {});
}

}  // namespace rasmine::stages
