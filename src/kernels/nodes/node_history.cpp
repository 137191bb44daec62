#include "kernels/nodes/node_history.hpp"

#include <algorithm>
#include <optional>

namespace rasmine::nodes {
namespace {

// Slurm's event table has whole seconds.
constexpr Micros kBetweenRows = kSecond;
// Slurm takes some minutes to find that a node has been switched off.
constexpr Micros kUntilNoticed = 10 * kMinute;

// Why the scheduler keeps a node out.
struct Flags {
  bool down = false;
  bool drain = false;
  bool reboot = false;
  bool off = false;

  bool any() const { return down || drain || reboot || off; }
};

// The downtime that a node is in.
struct OpenDowntime : Downtime {
  Flags flags;
  // From a column. It counts before all other ends.
  Micros told_end = kNever;
  // How much later than that a record may still belong to it.
  Micros rounding = 0;
  // The latest fatal record, and the latest record that held the node out.
  Micros failed = kLongAgo;
  const NodeRecord* hold = nullptr;
  // The best sign of a return since that hold, for when a later record proves that there was one.
  const NodeRecord* sign = nullptr;
  // The next restart of the controller that shows it is no longer held.
  Micros restart = kNever;
  // After a kill, the next job that started on it.
  Micros job_after_kill = kNever;
  // It has logged since it failed, so no boot ends it.
  bool is_alive = false;
};

class StateMachine {
 public:
  StateMachine(std::span<const NodeRecord> records, Micros run_gap,
               std::span<const Restart> restarts)
      : records_(records), run_gap_(run_gap), restarts_(restarts), ahead_(records.size() + 1) {
    const std::size_t none = records.size();
    ahead_.back() = {none, none, none, kLongAgo};
    for (std::size_t i = records.size(); i-- > 0;) {
      const NodeRecord& record = records[i];
      Ahead& ahead = ahead_[i] = ahead_[i + 1];
      if (record.change == Change::kBoot || record.change == Change::kFault) ahead.life = i;
      if (record.change != Change::kKill && record.change != Change::kReason) ahead.no_kill = i;
      if (record.holds() || record.is_return()) ahead.scheduler = i;
      if (record.change == Change::kKill || record.has_jobs) ahead.busy_until = record.time;
      const bool is_idle = record.is_return() || (record.holds() && !record.waits_for_jobs());
      // The jobs that a DOWN kills may be logged on either side of it.
      if (is_idle && ahead.busy_until > record.time + kKillsBeforeAction)
        ahead.busy_until = kLongAgo;
    }
  }

  std::vector<Downtime> run() {
    for (next_ = 0; next_ < records_.size(); ++next_) {
      while (open_ && next_ >= certain_ && ends_before(records_[next_])) continue;
      apply(records_[next_]);
    }
    while (open_ && ends_before(kEndOfLog)) continue;
    if (open_) {
      // The boot ends a requested reboot of which the scheduler says no more.
      const bool has_rebooted =
          open_->flags.reboot && !open_->flags.drain && open_->sign != nullptr;
      const Micros over = has_rebooted ? open_->sign->time : kNever;
      close(over, over);
    }
    return std::move(found_);
  }

 private:
  static constexpr NodeRecord kEndOfLog{.time = -kLongAgo};

  // The next record of each kind, from one record on.
  struct Ahead {
    // A boot, or a fatal record of the node's own.
    std::size_t life = 0;
    std::size_t no_kill = 0;
    std::size_t scheduler = 0;
    // When a job is next killed on it, if that comes before it is out or back.
    Micros busy_until = kLongAgo;
  };

  const NodeRecord& at(std::size_t index) const {
    return index < records_.size() ? records_[index] : kEndOfLog;
  }

  void apply(const NodeRecord& record) {
    if (record.fatal || record.holds()) return take_out(cause_of(next_));
    if (record.change == Change::kReserved && record.end > reserved_until_ &&
        record.end != kNever) {
      reserved_until_ = record.end;
      reservation_ = next_;
      if (!open_) open_reserved(record.time);
      if (open_->is_planned) open_->down_from = std::min(open_->down_from, record.time);
    }
    if (!open_) return;
    if (record.change == Change::kBoot && record.time == open_->booted && !open_->flags.any()) {
      certain_ = past_reports_of_crash(record.time);
    }
    if (record.change >= Change::kBoot && record.change != Change::kCrashKernel) bring_back(record);
  }

  // A kill stands for the administrator's action that follows it at once.
  std::size_t cause_of(std::size_t index) const {
    const NodeRecord& action = at(ahead_[index].no_kill);
    const bool follows_kills =
        records_[index].change == Change::kKill && !action.is_row &&
        (action.change == Change::kSetDown || action.change == Change::kPoweringOff) &&
        action.time <= records_[index].time + kKillsBeforeAction;
    return follows_kills ? ahead_[index].no_kill : index;
  }

  // A node that is marked to drain or reboot is in service until its last job ends.
  bool runs_jobs_at(const NodeRecord& record) const {
    const Micros slack = record.is_scheduler_failure() ? kKillsBeforeAction : 0;
    return open_->down_from > open_->start && record.time <= open_->down_from + slack;
  }

  // Whether an unplanned record ends the planned downtime, and begins an outage.
  bool breaks_plan(const NodeRecord& record) const {
    if (record.is_planned || record.time <= reserved_until_) return false;
    if (runs_jobs_at(record)) return true;
    const Flags& flags = open_->flags;
    if (flags.down || flags.drain || record.change == Change::kFoundDown) return false;
    // Slurm neither pings nor drains a node that is rebooting, so this one had not begun to.
    return flags.off ? record.holds() : record.change == Change::kDown || record.is_drain();
  }

  void take_out(std::size_t cause) {
    const NodeRecord& record = records_[cause];
    if (open_ && open_->is_planned && breaks_plan(record)) {
      const OpenDowntime plan = *open_;
      if (record.is_scheduler_failure() && !plan.flags.off) open_->down_from = kNever;
      close(record.time, record.time);
      open(cause);
      open_->flags.drain = plan.flags.drain;
      open_->flags.reboot = plan.flags.reboot && record.change == Change::kFault;
      open_->hold = plan.hold;
      if (plan.flags.drain) open_->told_end = plan.told_end;
    }
    if (!open_) open(cause);
    OpenDowntime& now = *open_;
    // The event table shows the flag of a reservation whose name told nothing.
    if (record.change == Change::kInMaintenance && now.rounding == 0 &&
        record.time <= now.start + kUntilNoticed) {
      now.is_planned = true;
      now.first_report = kNever;
    }
    if (record.is_scheduler_failure() && now.failed == kLongAgo && !now.is_planned &&
        (cause == now.cause || runs_jobs_at(record))) {
      now.first_report = record.time;
    }
    if (!record.waits_for_jobs()) now.down_from = std::min(now.down_from, record.time);
    if (record.fatal) {
      now.failed = record.time;
      now.is_alive = false;
      now.job_after_kill = record.holds() ? kNever : record.next_job_start;
    }
    if (record.change == Change::kPoweringOff && !now.is_planned) return note_sign(record);
    if (record.end != kNever && (record.holds() || !now.is_planned)) {
      now.told_end = now.told_end == kNever ? record.end : std::max(now.told_end, record.end);
      if (record.is_row) now.rounding = kBetweenRows;
    } else if (record.holds() && record.time >= now.told_end &&
               (record.is_row ? record.time > now.start : now.rounding > 0)) {
      // The table goes on with a row that is still open, or the log goes on past the table.
      now.told_end = kNever;
    }
    if (record.holds()) hold(record);
    if (now.flags.any() || now.told_end != kNever) {
      now.withdrawn = std::min(now.withdrawn, record.time);
    }
  }

  void hold(const NodeRecord& record) {
    Flags& flags = open_->flags;
    if (record.change == Change::kSetDown && flags.down && !record.has_reason) {
      // This is how Slurm logs the UNDRAIN of a node that is DOWN.
      flags.drain = false;
    } else if (record.is_drain()) {
      flags.drain = true;
    } else if (record.change == Change::kPoweringOff) {
      if (record.is_row) flags = {};
      flags.off = true;
    } else {
      flags.reboot |= record.change == Change::kRebootQueued || record.change == Change::kRebooting;
      flags.down |= record.change != Change::kRebootQueued;
    }
    open_->hold = &record;
    open_->sign = nullptr;
    // One that lists the node as DOWN is another hold, which comes first.
    auto restart =
        std::ranges::upper_bound(restarts_, record.time + kKillsBeforeAction, {}, &Restart::time);
    const bool would_be_listed = flags.down && !flags.drain && !flags.reboot && !record.is_row;
    while (restart != restarts_.end() && !restart->is_cold && !would_be_listed) ++restart;
    open_->restart = restart == restarts_.end() ? kNever : restart->time;
  }

  void note_sign(const NodeRecord& record) {
    if (open_->sign == nullptr || record.change > open_->sign->change) open_->sign = &record;
  }

  void bring_back(const NodeRecord& record) {
    Flags& flags = open_->flags;
    if (!flags.any() || open_->told_end != kNever) return;
    if (record.change != Change::kBoot) flags.off = false;
    if (record.change == Change::kResponding && !flags.down && !flags.drain) flags.reboot = false;
    if (record.change == Change::kUp) {
      // A reboot may clear DRAIN too, and the log only shows that by the lack of a RESUME. The
      // table shows it by closing the row.
      const bool stays =
          open_->hold->is_row || at(ahead_[next_ + 1].scheduler).change == Change::kResume;
      if (flags.reboot && !stays) flags.drain = false;
      flags.down = flags.reboot = false;
    }
    if (record.change == Change::kResume) flags = {};
    flags.any() ? note_sign(record) : release(record.time, record.time);
  }

  // Returns whether the state changed.
  bool ends_before(const NodeRecord& record) {
    const OpenDowntime& now = *open_;
    if (now.told_end != kNever) {
      // A node was back if it is drained for a fault after its reboot, or powered down after one.
      const bool was_back = now.is_planned
                                ? record.is_drain() && !record.is_planned && now.hold != nullptr &&
                                      now.hold->change == Change::kRebooting
                                : record.change == Change::kPoweringOff;
      const bool goes_on =
          was_back ? record.time < now.told_end : record.time <= now.told_end + now.rounding;
      if (goes_on || is_late(record, now.told_end)) return false;
      release(now.told_end, now.told_end);
    } else if (now.flags.any()) {
      const Micros sign = now.sign != nullptr ? now.sign->time : kNever;
      const Micros job = now.hold->next_job_start;
      if (job <= record.time - (record.holds() ? 0 : kClockSlack)) {
        release(std::min(sign, job), job);
      } else if (now.restart < record.time - kKillsBeforeAction) {
        release(std::min(sign, now.restart), now.restart);
      } else if (is_taken_out_anew(record)) {
        release(sign, record.time);
      } else {
        return false;
      }
    } else if (now.is_planned) {
      if (record.time <= reserved_until_) return false;
      close(reserved_until_, reserved_until_);
    } else {
      return ends_unscheduled(record);
    }
    return true;
  }

  // Slurm never sets a DOWN node DOWN, and its table has one open row for a node at most.
  bool is_taken_out_anew(const NodeRecord& record) const {
    const OpenDowntime& now = *open_;
    if (record.is_row && now.hold->is_row) return record.time > now.hold->time + kOutageGap;
    const NodeRecord& next = at(ahead_[next_].scheduler);
    const bool is_down_again = next.change == Change::kDown && !next.is_row && record.fatal &&
                               next.time <= record.time + kOutageGap;
    if (!is_down_again || !now.flags.down || now.flags.drain) return false;
    return now.sign != nullptr ||
           (now.hold->change == Change::kDown && record.time > now.hold->time + kOutageGap);
  }

  // A node that answers again is found to have rebooted, and then its jobs are killed.
  bool is_late(const NodeRecord& record, Micros end) const {
    return (record.change == Change::kRebooted && !record.is_row &&
            record.time <= end + kLastWords) ||
           (record.change == Change::kKill && record.time <= open_->failed + kKillsBeforeAction);
  }

  // With no word from a scheduler, only a boot that is the first sign of life tells the end.
  bool ends_unscheduled(const NodeRecord& record) {
    OpenDowntime& now = *open_;
    if (now.job_after_kill <= record.time && now.job_after_kill < now.booted) {
      release(now.job_after_kill, now.job_after_kill);
      return true;
    }
    if (now.booted != kNever) {
      if (record.time <= now.booted || is_late(record, now.booted)) return false;
      release(now.booted, now.booted);
      return true;
    }
    // A plan is no repair if it is a reservation, or if it lets the node go on with its jobs.
    const bool is_apart =
        record.change == Change::kReserved ||
        (record.is_planned && record.is_drain() && record.last_job_end > record.time + kOutageGap);
    const bool is_chained = record.time <= now.failed + kOutageGap && !is_apart;
    if (is_chained && record.change != Change::kBoot) return false;
    const NodeRecord& boot = at(ahead_[next_].life);
    if (!now.is_alive && boot.change == Change::kBoot &&
        (boot.last_alive <= now.failed + kLastWords ||
         is_quick_reboot(now.failed, boot.time, run_gap_))) {
      now.booted = boot.time;
    }
    now.is_alive = true;
    if (is_chained || now.booted != kNever) return false;
    release(kNever, kNever);
    return true;
  }

  // Past the firmware's and the scheduler's reports of the crash that this boot has ended.
  std::size_t past_reports_of_crash(Micros boot) const {
    std::size_t past = next_ + 1;
    Micros reports_until = kLongAgo;
    for (std::size_t index = past; at(index).time <= boot + kOutageGap; ++index) {
      const NodeRecord& record = records_[index];
      if (record.change == Change::kPreviousBoot) reports_until = record.time + kKillsBeforeAction;
      if (record.change == Change::kRebooted) return index + 1;
      if (record.change == Change::kFault && record.time <= reports_until) {
        past = index + 1;
      } else if (record.change == Change::kFault || record.change == Change::kDown ||
                 record.change == Change::kBoot) {
        break;
      }
    }
    return past;
  }

  void open(std::size_t cause) {
    const NodeRecord& record = records_[cause];
    OpenDowntime& now = open_.emplace();
    now.begin = next_;
    now.cause = cause;
    now.start = record.time;
    now.is_planned = record.is_planned || record.change == Change::kReserved;
    now.down_from = record.waits_for_jobs() ? idle_from(cause) : record.time;
  }

  // Without the jobs' ends, a row of the event table or the start of the reboot tells.
  Micros idle_from(std::size_t index) const {
    const NodeRecord& record = records_[index];
    const Micros busy_until = std::max(record.last_job_end, ahead_[index].busy_until);
    if (busy_until != kLongAgo) return std::max(record.time, busy_until);
    std::size_t next = index;
    while (at(next).waits_for_jobs()) next = ahead_[next + 1].scheduler;
    const bool tells = at(next).is_row || (record.change == Change::kRebootQueued &&
                                           at(next).change == Change::kRebooting);
    return tells ? at(next).time : record.time;
  }

  void open_reserved(Micros start) {
    open(reservation_);
    open_->start = open_->down_from = open_->withdrawn = start;
  }

  // The scheduler lets the node go, and a maintenance reservation may still keep it.
  void release(Micros over, Micros known) {
    if (open_->is_planned && known <= reserved_until_) {
      open_->flags = {};
      open_->told_end = kNever;
      return;
    }
    const Micros idle = over != kNever ? over : std::max(open_->failed, open_->start);
    close(over, known);
    if (idle < reserved_until_) open_reserved(std::max(idle, records_[reservation_].time));
  }

  void close(Micros over, Micros known) {
    Downtime downtime = *open_;
    open_.reset();
    downtime.end = next_;
    downtime.over = over;
    downtime.known_over = known;
    downtime.down_from =
        downtime.down_from >= kStillRunning ? over : std::min(downtime.down_from, over);
    // A plan that never kept the node from its jobs is no downtime.
    const bool was_out = downtime.down_from < over || records_[downtime.begin].fatal;
    if (!downtime.is_planned || was_out) found_.push_back(downtime);
  }

  std::span<const NodeRecord> records_;
  Micros run_gap_;
  std::span<const Restart> restarts_;
  std::vector<Ahead> ahead_;

  std::size_t next_ = 0;
  // The records before this one are the open downtime's, whatever their times.
  std::size_t certain_ = 0;
  std::optional<OpenDowntime> open_;
  std::size_t reservation_ = 0;
  Micros reserved_until_ = kLongAgo;
  std::vector<Downtime> found_;
};

}  // namespace

void cancel_false_changes(std::span<NodeRecord> records) {
  const auto cancel_before = [&](std::size_t index, Change change, Micros within) {
    for (std::size_t i = index; i-- > 0 && records[i].time >= records[index].time - within;) {
      if (records[i].change == records[index].change) break;
      if (records[i].change == change && !records[i].has_reason) records[i].change = Change::kNone;
    }
  };
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (records[i].change == Change::kCrashKernel) cancel_before(i, Change::kBoot, kLastWords);
    if (records[i].change == Change::kPoweringOff)
      cancel_before(i, Change::kDraining, kKillsBeforeAction);
  }
}

std::vector<Downtime> find_downtimes(std::span<const NodeRecord> records, Micros run_gap,
                                     std::span<const Restart> restarts) {
  return StateMachine(records, run_gap, restarts).run();
}

}  // namespace rasmine::nodes
