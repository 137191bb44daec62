#pragma once

#include <map>
#include <string>
#include <string_view>

#include "kernels/base/fields.hpp"
#include "kernels/records/record.hpp"

namespace rasmine::nodes {

// Tells from the past alone which of a scheduler's failures repeat a known outage, for a log
// that is still being written. find_downtimes, which also sees what follows, is the definition.
class DuplicateFilter {
 public:
  // Takes, in time order, the records that are fatal or have a signal.
  bool is_duplicate(std::string_view node, Micros time, bool fatal, Signal signal);

  RASMINE_FIELDS(nodes_, has_seen_return_, prune_at_)

 private:
  struct NodeStatus {
    Micros failed = kLongAgo;
    // When the outage began, if the scheduler's report began it.
    Micros opening_report = kLongAgo;
    bool is_out_of_service = false;
    bool has_booted = false;
    RASMINE_FIELDS(failed, opening_report, is_out_of_service, has_booted)
  };

  void forget_old(Micros now);

  std::map<std::string, NodeStatus> nodes_;
  // Until then it may be a log that never tells of returns, in which a DOWN must not last for ever.
  bool has_seen_return_ = false;
  std::size_t prune_at_ = 0;
};

}  // namespace rasmine::nodes
