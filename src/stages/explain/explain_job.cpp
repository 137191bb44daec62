#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "kernels/base/text.hpp"
#include "stages/explain/evidence.hpp"
#include "stages/report/wording.hpp"

namespace rasmine::stages::explaining {
namespace {

struct Attempt {
  jobs::Job job;
  JobFinding finding = JobFinding::kNoFailure;
  // With kVictim and kStopped.
  nodes::Victim victim{};
};

JobFinding finding_without_strike(const jobs::Job& job, const nodes::Observation& log) {
  if (job.state == "COMPLETED") return JobFinding::kCompleted;
  if (job.end == kNever || jobs::is_active_state(job.state)) return JobFinding::kNotEnded;
  if (job.start == kNever || job.node_list.empty()) return JobFinding::kNoNodes;
  if (!log.holds(job.end)) return JobFinding::kOutsideLog;
  return job.state == "NODE_FAIL" ? JobFinding::kUnexplained : JobFinding::kNoFailure;
}

// All attempts and tasks of a job, of which it keeps those that most need explaining.
class Attempts {
 public:
  Attempts(const Evidence& evidence, const std::string& id) {
    const std::filesystem::path& store = evidence.timeline.paths().store;
    const io::JobStore jobs(store);
    const std::vector<std::uint64_t> rows = jobs.rows_of(id);
    if (rows.empty()) {
      throw InputError(fmt::format("{} holds no job '{}'", store.string(), abbreviated(id, 80)));
    }
    find_struck(evidence.join->victims, rows, JobFinding::kVictim);
    find_struck(evidence.join->stopped, rows, JobFinding::kStopped);
    for (std::size_t next = 0, end = 0; next < rows.size();) {
      while (++end < rows.size() && rows[end] == rows[end - 1] + 1) continue;
      jobs.scan(rows[next], rows[end - 1] + 1, [&](const jobs::Job& job) {
        add(rows[next++], job, evidence.outages.observation);
      });
    }
  }

  // The one to explain comes first.
  const std::vector<Attempt>& kept() const { return kept_; }
  std::uint64_t count() const { return count_; }
  std::uint64_t victims() const { return victims_; }

 private:
  void find_struck(const io::VictimTable& table, const std::vector<std::uint64_t>& rows,
                   JobFinding finding) {
    table.scan(table.rows_before(rows.front()), table.rows_before(rows.back() + 1),
               [&](const nodes::Victim& victim) {
                 if (!std::ranges::binary_search(rows, victim.job_row)) return;
                 struck_[victim.job_row] = {{}, finding, victim};
               });
  }

  void add(std::uint64_t row, const jobs::Job& job, const nodes::Observation& log) {
    Attempt attempt{job, finding_without_strike(job, log)};
    if (const auto struck = struck_.find(row); struck != struck_.end()) {
      attempt = {job, struck->second.finding, struck->second.victim};
    }
    ++count_;
    victims_ += attempt.finding == JobFinding::kVictim ? 1 : 0;
    kept_.insert(std::ranges::lower_bound(kept_, attempt.finding, {}, &Attempt::finding), attempt);
    if (kept_.size() > kMostRowsShown) kept_.pop_back();
  }

  std::map<std::uint64_t, Attempt> struck_;
  std::vector<Attempt> kept_;
  std::uint64_t count_ = 0;
  std::uint64_t victims_ = 0;
};

std::string course_of(const jobs::Job& job, const io::TimeZone& zone) {
  if (job.start == kNever) return fmt::format("Its state is {}, with no start.", job.state);
  std::string text = "It ran";
  if (!job.user.empty()) text += " for " + job.user;
  if (!job.node_list.empty()) text += " on " + abbreviated(job.node_list, 100);
  if (!job.cluster.empty()) text += " in the cluster " + job.cluster;
  text += " from " + moment_in_words(job.start, zone);
  if (job.end == kNever) return fmt::format("{}, and was last seen {}.", text, job.state);
  text += fmt::format(" to {}, and ended {}", moment_in_words(job.end, zone), job.state);
  if (job.exit_code > 0) text += fmt::format(" with exit code {}", job.exit_code);
  if (job.signal > 0) text += fmt::format(" on signal {}", job.signal);
  return text + '.';
}

std::string verdict_on(const Attempt& attempt, const Evidence& evidence, bool outlived_failure) {
  const std::string job = "Job " + attempt.job.id;
  switch (attempt.finding) {
    case JobFinding::kVictim:
      return fmt::format("{} was killed by a failure of {}: it is a victim of that outage.", job,
                         attempt.victim.node);
    case JobFinding::kStopped:
      return fmt::format("{} was stopped by planned or excluded downtime of {}.", job,
                         attempt.victim.node);
    case JobFinding::kUnexplained:
      return job + " ended in NODE_FAIL, but the log shows no failure on its nodes at that time.";
    case JobFinding::kNoFailure:
      return fmt::format("{} met no failure on its nodes {}.", job,
                         outlived_failure ? "near its end" : "while it ran");
    case JobFinding::kOutsideLog:
      if (evidence.outages.observation.period.contains(attempt.job.end)) {
        return job + " cannot be judged: it ended during a gap in the log.";
      }
      return fmt::format("{} cannot be judged: it ended outside the log, which runs {}.", job,
                         evidence.period_in_words());
    case JobFinding::kNoNodes:
      return fmt::format("{} {}.", job,
                         attempt.job.start == kNever
                             ? "never started, so it had no nodes"
                             : "cannot be judged: the accounting names no nodes for it");
    case JobFinding::kNotEnded:
      return job + " had not ended when the accounting was taken.";
    case JobFinding::kCompleted:
      break;
  }
  return fmt::format("{} completed, so no failure on its nodes ended it.", job);
}

// The outage that ended it, or else the last ones that began on its nodes while it ran.
std::vector<nodes::Outage> outages_of(const Attempt& attempt, const io::OutageTable& table,
                                      Vicinity& vicinity, Period ran) {
  const bool is_struck = attempt.finding <= JobFinding::kStopped;
  if (is_struck) ran = {attempt.victim.outage_start, attempt.victim.outage_start};
  std::vector<nodes::Outage> found;
  table.scan(table.rows_before(ran.first), table.rows_before(ran.last + 1),
             [&](const nodes::Outage& outage) {
               if (is_struck ? outage.node != attempt.victim.node
                             : !outage.is_failure() || !vicinity.holds(outage.node)) {
                 return;
               }
               if (found.size() == kMostRowsShown) found.erase(found.begin());
               found.push_back(outage);
             });
  return found;
}

void describe_surroundings(const Attempt& attempt, const Evidence& evidence, Explanation& out) {
  const jobs::Job& job = attempt.job;
  Vicinity vicinity(attempt.victim.node.empty() ? job.node_list : attempt.victim.node,
                    evidence.timeline.hierarchy());
  const Micros end = job.end != kNever ? job.end : evidence.timeline.period().last;
  if (end < job.start) return;
  const Period ran{job.start, end + nodes::kVictimAfter};
  const auto outages = outages_of(attempt, evidence.outages.outages, vicinity, ran);
  for (const nodes::Outage& outage : outages) out.outages.push_back(as_shown(outage));
  if (!outages.empty()) out.details.push_back(outage_in_words(outages.back(), evidence.zone));
  out.records =
      evidence.records(vicinity, {std::max(ran.first, end - kAround), ran.last}, end, job.id);
  if (attempt.finding > JobFinding::kNoFailure || !outages.empty()) return;
  if (!evidence.has_any_record(vicinity)) {
    out.details.emplace_back(
        "The log has no record of its nodes at any time. Does it cover them, by the same names?");
  }
}

// Without --duplicates, sacct shows only a requeued job's last attempt, submitted as the one before
// was killed.
void describe_missing_attempt(const jobs::Job& job, const Evidence& evidence, Explanation& out) {
  const io::Table<nodes::FaultBurst>& bursts = evidence.outages.bursts;
  std::optional<nodes::FaultBurst> kill;
  const Micros before = std::min(job.start, job.submit + kAround);
  bursts.scan(bursts.rows_before(job.submit - kAround), bursts.rows_before(before),
              [&](const nodes::FaultBurst& burst) {
                if (burst.killed_job == job.id) kill = burst;
              });
  if (!kill) return;
  out.details.push_back(fmt::format(
      "The scheduler ended an earlier attempt at {}, when {} went down. The accounting lacks that "
      "attempt; sacct --duplicates shows it.",
      moment_in_words(kill->first, evidence.zone), kill->node));
}

}  // namespace

Explanation explain_job(const Evidence& evidence, const std::string& id) {
  const Attempts attempts(evidence, id);
  const Attempt& first = attempts.kept().front();
  Explanation out;
  out.victim = attempts.victims() > 0;
  if (first.job.start != kNever && !first.job.node_list.empty()) {
    describe_surroundings(first, evidence, out);
  }
  out.verdict = verdict_on(first, evidence, !out.outages.empty());
  out.details.push_back(course_of(first.job, evidence.zone));
  if (first.finding == JobFinding::kVictim) {
    const double gpu_hours = first.victim.gpu_hours;
    out.details.push_back(fmt::format(
        "That lost {} node-hours{}.", report::about(first.victim.node_hours),
        gpu_hours > 0 ? fmt::format(" and {} GPU-hours", report::about(gpu_hours)) : ""));
  }
  if (first.finding == JobFinding::kVictim && first.job.state != "NODE_FAIL") {
    out.details.emplace_back("Its state does not blame the node, so the two could just coincide.");
  }
  if (first.finding > JobFinding::kStopped) describe_missing_attempt(first.job, evidence, out);
  if (attempts.count() > 1) {
    out.details.push_back(
        fmt::format("It is one of {} tasks or attempts, of which failures killed {}.",
                    format_count(attempts.count()), format_count(attempts.victims())));
  }
  std::vector<ExplainedJob>& shown = out.jobs.emplace();
  for (const Attempt& attempt : attempts.kept()) {
    const jobs::Job& job = attempt.job;
    shown.push_back({job.id, job.user, job.state, if_known(job.start), if_known(job.end),
                     job.node_list, attempt.finding});
  }
  std::ranges::stable_sort(shown, {}, [](const ExplainedJob& job) {
    return job.start.value_or(Timestamp{kNever}).micros;
  });
  return out;
}

}  // namespace rasmine::stages::explaining
