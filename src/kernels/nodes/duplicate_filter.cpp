#include "kernels/nodes/duplicate_filter.hpp"

#include "kernels/nodes/node_record.hpp"

namespace rasmine::nodes {

void DuplicateFilter::forget_old(Micros now) {
  std::erase_if(nodes_, [&](const auto& node) {
    return !node.second.is_out_of_service && node.second.failed + kOutageGap < now;
  });
  prune_at_ = 2 * nodes_.size() + 1024;
}

bool DuplicateFilter::is_duplicate(std::string_view node, Micros time, bool fatal, Signal signal) {
  if (node.empty()) return false;
  if (nodes_.size() >= prune_at_) forget_old(time);
  NodeStatus& state = nodes_[std::string(node)];
  const bool is_chained = time <= state.failed + kOutageGap;
  if (!fatal) {
    const bool returns = signal == Signal::kReturn || signal == Signal::kResponding;
    has_seen_return_ = has_seen_return_ || returns;
    // The scheduler may yet find that it has rebooted.
    if (returns && state.is_out_of_service)
      state = {time - kOutageGap + kLastWords, kLongAgo, false, true};
    if (signal == Signal::kBoot && !state.is_out_of_service) state.has_booted = true;
    if (signal == Signal::kSetDown) state = {time, kLongAgo, true, false};
    if (signal == Signal::kDrain || signal == Signal::kPlanned) {
      if (!state.is_out_of_service && (!is_chained || state.has_booted)) state = {};
      state.is_out_of_service = true;
    }
    return false;
  }
  const bool is_from_scheduler = is_scheduler_failure(signal);
  // A node that was only drained or told to reboot was still in service if it has a job to kill.
  const bool was_busy = state.failed == kLongAgo && signal == Signal::kKill;
  const bool is_open =
      (state.is_out_of_service && !was_busy && (has_seen_return_ || signal == Signal::kRebooted)) ||
      (is_chained && (!state.has_booted || signal == Signal::kRebooted));
  if (!is_open) state = {time, is_from_scheduler ? time : kLongAgo};
  state.failed = time;
  state.has_booted = false;
  if (signal == Signal::kDown || signal == Signal::kRebooted) state.is_out_of_service = true;
  return is_from_scheduler && time != state.opening_report;
}

}  // namespace rasmine::nodes
