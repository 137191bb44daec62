#include "kernels/nodes/node_queries.hpp"

namespace rasmine::nodes {
namespace {

// The time of the first record after `index` that is `wanted`, or one after all real times.
Micros time_of_next(std::span<const NodeRecord> records, std::size_t index, const auto& wanted) {
  const auto later = records.subspan(index + 1);
  const auto found = std::ranges::find_if(later, wanted);
  return found == later.end() ? -kLongAgo : found->time;
}

void ask_for_signs_of_life(std::span<const NodeRecord> records, Micros run_gap,
                           std::vector<NodeQuery>& queries) {
  // The earliest failure that the next boot could end.
  Micros failed = kNever;
  // A crash kernel logs while it saves the dump, and that is no sign of life.
  bool saves_dump = false;
  for (std::size_t i = 0; i < records.size(); ++i) {
    const NodeRecord& record = records[i];
    if (record.fatal && (!record.is_scheduler_failure() || failed == kNever)) failed = record.time;
    saves_dump = saves_dump || record.change == Change::kCrashKernel;
    if (record.change != Change::kBoot) continue;
    if (failed != kNever && !saves_dump && !is_quick_reboot(failed, record.time, run_gap)) {
      queries.push_back(
          {NodeQuery::kLastAlive, i, {failed + kLastWords + 1, record.time - kLastWords - 1}});
    }
    failed = kNever;
    saves_dump = false;
  }
}

void ask_for_running_jobs(std::span<const NodeRecord> records, std::vector<NodeQuery>& queries) {
  const auto settles_reboot = [](const NodeRecord& record) {
    return record.change >= Change::kResponding ||
           (record.holds() && record.change != Change::kRebootQueued);
  };
  Micros queued_until = kLongAgo;
  Micros last_seen_empty = kLongAgo;
  for (const NodeRecord& record : records) {
    const bool is_empty = record.change == Change::kBoot || record.is_return() ||
                          (record.holds() && !record.waits_for_jobs());
    if (is_empty) last_seen_empty = record.time;
  }
  for (std::size_t i = 0; i < records.size(); ++i) {
    const NodeRecord& record = records[i];
    if (!record.waits_for_jobs() || record.time < queued_until) continue;
    Micros last = record.time + 1;
    // Unless the reboot is ASAP, which the log does not say, the node goes on taking jobs.
    if (record.change == Change::kRebootQueued) {
      queued_until = time_of_next(records, i, settles_reboot);
      last = std::max(last, queued_until - kClockSlack);
    }
    queries.push_back(
        {NodeQuery::kLastJobEnd, i, {record.time + 1, last}, last_seen_empty < record.time});
  }
}

void ask_for_new_jobs(std::span<const NodeRecord> records, std::vector<NodeQuery>& queries) {
  const std::size_t before = queries.size();
  bool is_drained = false;
  const auto settles = [&](const NodeRecord& record) {
    return record.holds() || record.change == Change::kResume ||
           (record.change == Change::kUp && !is_drained);
  };
  for (std::size_t i = 0; i < records.size(); ++i) {
    const NodeRecord& record = records[i];
    is_drained = record.is_drain() || (is_drained && record.change != Change::kResume);
    // After a kill that no DOWN follows, the node is back already, and may just lack work.
    if (record.change == Change::kKill &&
        (queries.size() == before || queries.back().period.last <= record.time)) {
      const auto fails = [](const NodeRecord& next) { return next.holds() || next.fatal; };
      const Period soon{record.time + kClockSlack + 1,
                        std::min(time_of_next(records, i, fails), record.time + kOutageGap)};
      if (soon.first <= soon.last) queries.push_back({NodeQuery::kNextJobStart, i, soon});
    }
    if (!record.holds() || record.end != kNever) continue;
    if (record.change == Change::kRebootQueued && !is_drained) continue;
    const Period period{record.time + kClockSlack + 1, time_of_next(records, i, settles)};
    if (period.first <= period.last) queries.push_back({NodeQuery::kNextJobStart, i, period});
  }
}

}  // namespace

std::vector<NodeQuery> make_queries(std::span<const NodeRecord> records, Micros run_gap,
                                    bool about_jobs) {
  std::vector<NodeQuery> queries;
  ask_for_signs_of_life(records, run_gap, queries);
  if (!about_jobs) return queries;
  ask_for_running_jobs(records, queries);
  ask_for_new_jobs(records, queries);
  return queries;
}

void note_answer(const NodeQuery& query, Micros answer, std::span<NodeRecord> records) {
  NodeRecord& record = records[query.record];
  if (query.kind == NodeQuery::kLastAlive) record.last_alive = answer;
  if (query.kind == NodeQuery::kLastJobEnd) record.last_job_end = answer;
  if (query.kind == NodeQuery::kNextJobStart && answer != kLongAgo) record.next_job_start = -answer;
}

QueryIndex::QueryIndex(std::span<const NodeQuery> queries, std::span<Micros> answers)
    : queries_(queries), answers_(answers) {
  for (const NodeQuery& query : queries) {
    const auto [entry, is_new] = number_of_hash_.try_emplace(query.node_hash, of_node_.size());
    if (is_new) of_node_.emplace_back();
    std::span<const NodeQuery>& of_kind = of_node_[entry->second][query.kind];
    of_kind = {of_kind.empty() ? &query : of_kind.data(), &query + 1};
  }
}

std::uint32_t QueryIndex::find(std::uint64_t node_hash) const {
  const auto found = number_of_hash_.find(node_hash);
  return found == number_of_hash_.end() ? kNoNode : found->second;
}

}  // namespace rasmine::nodes
