#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <vector>

#include "kernels/simulate/site_jobs.hpp"
#include "kernels/simulate/site_timeline.hpp"

namespace rasmine::simulate {

// Runs jobs first come, first served, and logs their starts and ends. Small jobs share nodes.
class SiteScheduler {
 public:
  struct Listeners {
    std::function<void(SiteJob&)> started;
    // When its nodes are free of it.
    SiteJobSink ended;
    // Some minutes later, in the order of their numbers.
    SiteJobSink accounted;
  };

  SiteScheduler(const SitePlan& plan, SiteTimeline& timeline, Listeners listeners);

  // Runs the timeline until the job has started.
  void submit(SiteJob job);
  // Runs the timeline to its end.
  void finish();

  // A closed node keeps its jobs, and gets no more.
  void set_open(std::uint32_t node, bool is_open);
  bool is_open(std::uint32_t node) const { return nodes_[node].is_open; }
  const std::vector<SiteJob*>& jobs_on(std::uint32_t node) const { return nodes_[node].jobs; }

  // Only for FAILED does it log the end. The caller logs why Slurm itself ended a job.
  void kill(SiteJob& job, const char* state, int exit_code);
  // Null once the job has ended.
  SiteJob* find_running(std::uint64_t number);

 private:
  struct Node {
    bool is_open = false;
    int free_slots = SiteMachine::kSlotsPerNode;
    Micros changed = 0;
    std::vector<SiteJob*> jobs;
  };
  // The longest unchanged first.
  using Queue = std::set<std::pair<Micros, std::uint32_t>>;

  Queue& queue_of(bool gpus, int free_slots) { return queues_[gpus ? 1 : 0][free_slots]; }
  void update(std::uint32_t node, bool is_open, int freed_slots);
  bool try_to_place(SiteJob& job);
  void start(SiteJob& job);
  void complete(SiteJob& job);
  void release(SiteJob& job);
  void account_until(Micros time);

  const SitePlan& plan_;
  SiteTimeline& timeline_;
  Listeners listeners_;
  std::vector<Node> nodes_;
  // The open nodes, by partition and free slots.
  std::array<std::array<Queue, SiteMachine::kSlotsPerNode + 1>, 2> queues_;
  // From the oldest that is not accounted for.
  std::deque<SiteJob> jobs_;
};

// As slurmctld names it.
std::string logged_id_of(const SiteJob& job);

}  // namespace rasmine::simulate
