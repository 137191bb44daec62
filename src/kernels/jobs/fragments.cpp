#include "kernels/jobs/fragments.hpp"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <set>
#include <span>
#include <tuple>

#include "kernels/nodes/host_list.hpp"

namespace rasmine::jobs {
namespace {

// The clocks of a job's hosts may differ by this much.
constexpr Micros kHostClockSlack = kMinute;

Micros beginning_of(const Job& row) {
  return row.start == kNever ? row.submit : row.start;
}

// The run's first host stays first.
void add_hosts(Job& run, std::set<std::string>& hosts) {
  std::vector<std::string> all;
  nodes::expand_host_list(run.node_list, [&](std::string_view host) {
    if (all.empty()) all.emplace_back(host);
    hosts.emplace(host);
  });
  if (!all.empty()) hosts.erase(all.front());
  all.insert(all.end(), hosts.begin(), hosts.end());
  if (all.size() > nodes::kMostHostsInList) return;
  run.node_list = absl::StrJoin(all, ",");
  run.nodes = std::ssize(all);
}

// These are a run, and the fragments up to the next one's beginning.
void join_run(std::span<Job> rows) {
  Job& run = rows.front();
  std::set<std::string> hosts;
  for (const Job& fragment : rows.subspan(1)) {
    if (fragment.start != kNever && fragment.start - kHostClockSlack > run.end) continue;
    add_fragment(run, fragment);
    if (!fragment.node_list.empty()) hosts.insert(fragment.node_list);
  }
  if (!hosts.empty()) add_hosts(run, hosts);
}

}  // namespace

void add_fragment(Job& run, const Job& fragment) {
  run.memory_used_mib = std::max(run.memory_used_mib, fragment.memory_used_mib);
  // From Slurm 22.05.4 on, only the step shows that a job failed for lack of memory.
  if (fragment.state == "OUT_OF_MEMORY" && run.state == "FAILED") run.state = fragment.state;
  if (fragment.end != kNever && run.end == kNever && run.start != kNever) {
    run.end = fragment.end;
    if (is_active_state(run.state)) run.state = "REQUEUED";
  }
}

void join_fragments(std::vector<Job>& rows) {
  const auto place = [](const Job& row) {
    return std::tuple(std::string_view(row.id), beginning_of(row), row.submit, row.end,
                      std::string_view(row.cluster));
  };
  std::ranges::sort(rows, {}, place);
  for (auto run = rows.begin(); run != rows.end();) {
    const auto next = std::find_if(run + 1, rows.end(), [&](const Job& row) {
      return !is_fragment(row) || row.id != run->id;
    });
    if (!is_fragment(*run)) join_run({run, next});
    run = next;
  }
  std::erase_if(rows, is_fragment);
}

}  // namespace rasmine::jobs
