#include "kernels/simulate/site_scheduler.hpp"

#include <algorithm>
#include <stdexcept>

namespace rasmine::simulate {
namespace {

// By then it is known whether a failure followed the job's end.
constexpr Micros kAccountingDelay = 5 * kMinute;

}  // namespace

std::string logged_id_of(const SiteJob& job) {
  const bool is_task = job.job.id.find('_') != std::string::npos;
  return is_task ? fmt::format("JobId={}({})", job.job.id, job.number) : "JobId=" + job.job.id;
}

SiteScheduler::SiteScheduler(const SitePlan& plan, SiteTimeline& timeline, Listeners listeners)
    : plan_(plan),
      timeline_(timeline),
      listeners_(std::move(listeners)),
      nodes_(plan.machine.nodes()) {
  for (std::uint32_t node = 0; node < nodes_.size(); ++node) set_open(node, true);
}

void SiteScheduler::submit(SiteJob job) {
  timeline_.run_until(job.job.submit + kSecond);
  while (!try_to_place(job)) {
    if (!timeline_.step()) throw std::logic_error("a simulated job can never start");
  }
  account_until(timeline_.now() - kAccountingDelay);
  start(jobs_.emplace_back(std::move(job)));
}

void SiteScheduler::finish() {
  while (timeline_.step()) {
  }
  account_until(kNever);
}

void SiteScheduler::account_until(Micros time) {
  for (; !jobs_.empty() && jobs_.front().job.end < time; jobs_.pop_front()) {
    listeners_.accounted(jobs_.front());
  }
}

void SiteScheduler::set_open(std::uint32_t node, bool is_open) {
  update(node, is_open, 0);
}

void SiteScheduler::update(std::uint32_t node, bool is_open, int freed_slots) {
  Node& state = nodes_[node];
  const bool gpus = plan_.machine.has_gpus(node);
  queue_of(gpus, state.free_slots).erase({state.changed, node});
  state.is_open = is_open;
  state.free_slots += freed_slots;
  state.changed = timeline_.now();
  if (is_open) queue_of(gpus, state.free_slots).emplace(state.changed, node);
}

bool SiteScheduler::try_to_place(SiteJob& job) {
  const Micros time_left = plan_.next_reservation(timeline_.now()).first - timeline_.now();
  if (time_left < 2 * kSiteCalm) return false;
  for (int free_slots = job.slots; free_slots <= SiteMachine::kSlotsPerNode; ++free_slots) {
    const Queue& queue = queue_of(job.job.gpus > 0, free_slots);
    if (std::ssize(queue) < job.job.nodes) continue;
    for (auto next = queue.begin(); std::ssize(job.nodes) < job.job.nodes; ++next) {
      job.nodes.push_back(next->second);
    }
    std::ranges::sort(job.nodes);
    // Users ask for less time, so that their jobs still run before a reservation.
    const std::int64_t minutes = (time_left - kSiteCalm) / kMinute;
    if (minutes < job.job.time_limit_minutes) {
      job.length = (job.length / kSecond * minutes / job.job.time_limit_minutes) * kSecond;
      job.length = std::max(job.length, kSecond);
      job.job.time_limit_minutes = minutes;
    }
    return true;
  }
  return false;
}

void SiteScheduler::start(SiteJob& job) {
  job.job.start = timeline_.now();
  job.job.end = kNever;
  job.job.node_list = plan_.machine.host_list(job.nodes);
  for (const std::uint32_t node : job.nodes) {
    update(node, true, -job.slots);
    nodes_[node].jobs.push_back(&job);
  }
  timeline_.after(job.length, [this, number = job.number] {
    SiteJob* running = find_running(number);
    if (running != nullptr && !running->is_killed) complete(*running);
  });
  if (!plan_.options.omits_job_lines) {
    // Slurm has two wordings, and mostly backfills the small jobs.
    if (job.slots < SiteMachine::kSlotsPerNode) {
      timeline_.log("sched/backfill: _start_job: Started {} in {} on {}", logged_id_of(job),
                    job.job.partition, job.job.node_list);
    } else {
      timeline_.log("sched: Allocate {} NodeList={} #CPUs={} Partition={}", logged_id_of(job),
                    job.job.node_list, job.job.cpus, job.job.partition);
    }
  }
  listeners_.started(job);
}

SiteJob* SiteScheduler::find_running(std::uint64_t number) {
  if (jobs_.empty() || number < jobs_.front().number) return nullptr;
  SiteJob& job = jobs_[number - jobs_.front().number];
  return job.job.end == kNever ? &job : nullptr;
}

void SiteScheduler::complete(SiteJob& job) {
  if (!plan_.options.omits_job_lines) {
    const std::string id = logged_id_of(job);
    if (job.job.state == "TIMEOUT") {
      timeline_.log("Time limit exhausted for {}", id);
    } else if (job.job.state == "CANCELLED") {
      timeline_.log("_slurm_rpc_kill_job: REQUEST_KILL_JOB JobId={} uid 1000", job.job.id);
    } else {
      timeline_.log("_job_complete: {} WEXITSTATUS {}", id, job.job.exit_code);
      timeline_.log("_job_complete: {} done", id);
    }
  }
  release(job);
}

void SiteScheduler::kill(SiteJob& job, const char* state, int exit_code) {
  job.is_killed = true;
  job.set_outcome(state, exit_code, 0);
  if (job.job.state == "FAILED") return complete(job);
  release(job);
}

void SiteScheduler::release(SiteJob& job) {
  job.job.end = timeline_.now();
  for (const std::uint32_t node : job.nodes) {
    update(node, nodes_[node].is_open, job.slots);
    std::erase(nodes_[node].jobs, &job);
  }
  listeners_.ended(job);
}

}  // namespace rasmine::simulate
