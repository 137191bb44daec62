#include "kernels/simulate/site_jobs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernels/base/random.hpp"
#include "kernels/jobs/simulator.hpp"

namespace rasmine::simulate {
namespace {

constexpr double kSiteLoad = 0.6;
constexpr double kLongestStretch = 6;
constexpr std::uint64_t kFirstJobNumber = 1001;
constexpr double kArrayChance = 0.03;
constexpr double kSharingChance = 0.5;
constexpr double kTimeoutChance = 0.04;
constexpr double kCancelChance = 0.02;

std::int64_t nodes_granted(const jobs::Job& job, std::uint32_t nodes_of_partition) {
  return std::clamp<std::int64_t>(nodes_of_partition / 4, 1, job.nodes);
}

// By how much run times must be stretched to keep the machine busy, from the first days' jobs.
double find_stretch(const SitePlan& plan, jobs::SimulationOptions workload) {
  constexpr std::uint64_t kSampleJobs = 30'000;
  const std::uint64_t days =
      std::clamp<std::uint64_t>(kSampleJobs * workload.days / workload.jobs, 1, workload.days);
  workload.jobs = workload.jobs * days / workload.days;
  workload.days = static_cast<std::uint32_t>(days);
  double used = 1;
  jobs::simulate_jobs(workload, [&](const jobs::Job& job) {
    used += in_seconds((job.end - job.start) * nodes_granted(job, plan.machine.nodes()));
  });
  const double offered = in_seconds(workload.days * kDay) * plan.machine.nodes();
  return std::min(kSiteLoad * offered / used, kLongestStretch);
}

class SiteUsers {
 public:
  SiteUsers(const SitePlan& plan, double stretch)
      : plan_(plan), stretch_(stretch), random_(plan.options.seed, 1) {}

  // The further tasks of an array keep the request of its first.
  const SiteJob& submit(const jobs::Job& drawn) {
    current_.number = next_number_++;
    if (current_.number >= array_end_) {
      request(drawn);
      const bool is_array = current_.job.nodes == 1 && random_.chance(kArrayChance);
      array_begin_ = current_.number;
      array_end_ = array_begin_ + (is_array ? 2 + random_.below(7) : 0);
    }
    current_.job.id = current_.number < array_end_
                          ? fmt::format("{}_{}", array_begin_, current_.number - array_begin_)
                          : std::to_string(current_.number);
    settle_outcome(drawn);
    return current_;
  }

 private:
  void request(const jobs::Job& drawn) {
    const SiteMachine& machine = plan_.machine;
    jobs::Job& job = current_.job = drawn;
    job.submit += plan_.period.first - jobs::kFirstSimulatedDay;
    job.account = fmt::format("project{}", job.user.back());
    const bool wants_gpus = machine.has_gpus(random_.below(machine.nodes()));
    job.partition = wants_gpus ? "gpu" : "cpu";
    job.nodes = nodes_granted(job, machine.nodes_of_partition(wants_gpus));
    const bool shares = job.nodes == 1 && random_.chance(kSharingChance);
    current_.slots = shares ? 1 + static_cast<int>(random_.below(2)) : SiteMachine::kSlotsPerNode;
    job.cpus = job.nodes * current_.slots * SiteMachine::kCpusPerSlot;
    job.gpus = wants_gpus ? job.nodes * current_.slots : 0;
    job.time_limit_minutes = std::llround(std::ceil(job.time_limit_minutes * stretch_));
  }

  void settle_outcome(const jobs::Job& drawn) {
    const Micros limit = current_.job.time_limit_minutes * kMinute;
    const auto seconds = static_cast<Micros>(in_seconds(drawn.end - drawn.start) * stretch_);
    current_.length = std::clamp(seconds * kSecond, kSecond, limit);
    if (drawn.state == "FAILED") return current_.set_outcome("FAILED", 1, 0);
    if (random_.chance(kTimeoutChance)) {
      current_.length = limit;
      return current_.set_outcome("TIMEOUT", 0, 0);
    }
    if (random_.chance(kCancelChance)) return current_.set_outcome("CANCELLED", 0, 15);
    current_.set_outcome("COMPLETED", 0, 0);
  }

  const SitePlan& plan_;
  double stretch_;
  Random random_;
  SiteJob current_;
  std::uint64_t next_number_ = kFirstJobNumber;
  std::uint64_t array_begin_ = 0;
  std::uint64_t array_end_ = 0;
};

}  // namespace

void draw_site_jobs(const SitePlan& plan, const SiteJobSink& sink) {
  const jobs::SimulationOptions workload{.jobs = plan.options.jobs.value_or(0),
                                         .days = plan.options.days,
                                         .failure_rate = 0.12,
                                         .seed = plan.options.seed};
  if (workload.jobs == 0) return;
  SiteUsers users(plan, find_stretch(plan, workload));
  jobs::simulate_jobs(workload, [&](const jobs::Job& drawn) { sink(users.submit(drawn)); });
}

}  // namespace rasmine::simulate
