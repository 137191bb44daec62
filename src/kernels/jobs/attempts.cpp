#include "kernels/jobs/attempts.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <bit>
#include <set>
#include <span>
#include <tuple>

#include "kernels/nodes/host_list.hpp"

namespace rasmine::jobs {
namespace {

// Searched for a row's cluster, so that a file of one job's endless reruns takes linear time.
constexpr std::size_t kMostRowsOfKey = 256;

// Greater for a row that was written later in the job's life.
auto stage_of(const Job& job) {
  const auto known = [](Micros time) { return time == kNever ? Micros{0} : time; };
  return std::tuple(!is_active_state(job.state), known(job.end), known(job.start));
}

auto progress_of(const Job& job) {
  return std::tuple(stage_of(job),
                    std::popcount(fields_of(job) & kLearntFields & ~(kNodes | kCpus)),
                    job.name.size() + job.workdir.size() + job.state.size(),
                    job.user.find_first_not_of("0123456789") != std::string::npos);
}

auto content_of(const Job& job) {
  return std::tie(job.state, job.user, job.name, job.workdir, job.partition, job.time_limit_minutes,
                  job.name_is_identity);
}

bool is_better_row(const Job& a, const Job& b) {
  const auto a_progress = progress_of(a);
  const auto b_progress = progress_of(b);
  return a_progress != b_progress ? a_progress > b_progress : content_of(a) < content_of(b);
}

void keep_longer(std::string& kept, std::string& other) {
  if (other.size() != kept.size() ? other.size() > kept.size() : other > kept) kept.swap(other);
}

// Each field is a maximum that the others do not sway, so the order of merging does not matter.
void merge_row(Job& kept, Job& other) {
  if (is_better_row(other, kept)) std::swap(kept, other);
  keep_longer(kept.cluster, other.cluster);
  if (stage_of(kept) != stage_of(other)) return;
  keep_longer(kept.node_list, other.node_list);
  keep_longer(kept.account, other.account);
  // PBS has negative ones.
  if (kept.exit_code == kUnknown ||
      (other.exit_code != kUnknown && other.exit_code > kept.exit_code)) {
    kept.exit_code = other.exit_code;
  }
  kept.nodes = std::max(kept.nodes, other.nodes);
  kept.cpus = std::max(kept.cpus, other.cpus);
  kept.signal = std::max(kept.signal, other.signal);
  kept.gpus = std::max(kept.gpus, other.gpus);
  kept.memory_asked_mib = std::max(kept.memory_asked_mib, other.memory_asked_mib);
  kept.memory_used_mib = std::max(kept.memory_used_mib, other.memory_used_mib);
  kept.is_from_format_1 = kept.is_from_format_1 && other.is_from_format_1;
}

// Other schedulers than Slurm keep the submit time when they run a job again, so there the start
// tells its runs apart. A row with no start is placed by its end, and a waiting one comes last.
auto run_of(const Job& job) {
  return std::pair(job.start == kNever ? job.end : job.start, job.start != kNever);
}

// Slurm may move a job's start, as when its nodes have powered up, and a start that is worked out
// from the elapsed time is not exact. So rows that overlap are one run, but for PBS's, which
// may lack the record of their end.
bool is_later_run(const Job& later, const Job& run) {
  if (run.start == kNever) return false;
  if (later.start == kNever) return later.end != kNever && later.end > run.end;
  return later.start > run.start && (later.start >= run.end || run.state == "REQUEUED" ||
                                     (later.start > run.start + kMinute && is_pbs_id(run.id)));
}

bool are_two_runs(const Job& a, const Job& b) {
  return is_later_run(a, b) || is_later_run(b, a);
}

bool is_earlier_row(const Job& a, const Job& b) {
  if (!has_same_key(a, b)) return is_earlier_attempt(a, b);
  return a.cluster != b.cluster ? a.cluster < b.cluster : run_of(a) < run_of(b);
}

bool are_of_one_job(const Job& a, const Job& b) {
  return has_same_key(a, b) && a.cluster == b.cluster;
}

template <class Belongs>
void merge_neighbours(std::vector<Job>& rows, Belongs belongs_to) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (kept > 0 && belongs_to(rows[kept - 1], rows[i])) {
      merge_row(rows[kept - 1], rows[i]);
    } else if (kept++ != i) {
      rows[kept - 1] = std::move(rows[i]);
    }
  }
  rows.resize(kept);
}

void merge_unnamed_clusters(std::vector<Job>& rows) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Job& row = rows[i];
    const auto likeness = [&](const Job& named) {
      return std::tuple(named.user == row.user, named.start == row.start, named.end == row.end);
    };
    Job* closest = nullptr;
    for (std::size_t j = i + 1;
         row.cluster.empty() && j < std::min(rows.size(), i + kMostRowsOfKey) &&
         has_same_key(row, rows[j]);
         ++j) {
      if (rows[j].cluster.empty() || are_two_runs(row, rows[j])) continue;
      if (closest == nullptr || likeness(rows[j]) > likeness(*closest)) closest = &rows[j];
    }
    if (closest != nullptr) {
      merge_row(*closest, row);
    } else if (kept++ != i) {
      rows[kept - 1] = std::move(row);
    }
  }
  rows.resize(kept);
}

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

bool is_pbs_id(std::string_view id) {
  const std::size_t dot = id.find('.');
  return dot != id.npos && dot + 1 < id.size() && absl::ascii_isdigit(id[0]) &&
         absl::ascii_isalpha(id[dot + 1]);
}

void merge_attempts(std::vector<Job>& rows) {
  if (!std::ranges::is_sorted(rows, is_earlier_row)) std::ranges::sort(rows, is_earlier_row);
  merge_neighbours(rows, [](const Job& kept, const Job& row) {
    return !is_earlier_row(kept, row) && !is_fragment(row);
  });
}

void settle_attempts(std::vector<Job>& rows) {
  merge_neighbours(rows, [](const Job& kept, const Job& row) {
    return are_of_one_job(kept, row) && !are_two_runs(kept, row);
  });
  // A later run proves that this one is over, though no record says when.
  for (std::size_t i = 1; i < rows.size(); ++i) {
    Job& run = rows[i - 1];
    if (are_of_one_job(run, rows[i]) && is_active_state(run.state)) run.state = "REQUEUED";
  }
  merge_unnamed_clusters(rows);
}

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
