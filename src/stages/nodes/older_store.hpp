#pragma once

#include "io/store/timeline.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// An older store kept too little of the controller's log, or of the event table, up to these times.
struct Doubt {
  Micros log_until = kLongAgo;
  Micros table_until = kLongAgo;
  RASMINE_FIELDS(log_until, table_until)
};

// Both throw TooLittleData, which names the logs to ingest again. // Format 1 kept no ends, boots
// or returns to service.
void require_states(const io::Timeline& timeline);

// For the figures from `since` on.
void require_no_doubt(const io::Timeline& timeline, const Doubt& doubt, Micros since);

}  // namespace rasmine::stages
