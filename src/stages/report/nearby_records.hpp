#pragma once

#include <span>
#include <string>
#include <vector>

#include "stages/report/log_page.hpp"

namespace rasmine::stages::report {

struct NodeAtMoment {
  Micros moment = 0;
  std::string node;
};

// Its location and message are excerpts.
struct ShownRecord {
  Micros time = 0;
  std::string location;
  std::string type;
  bool fatal = false;
  std::string message;
  RASMINE_FIELDS(time, location, type, fatal, message)
};

// Collective, with the same `asked`, in time order, on every rank. Gives the root the records that
// `explain` would choose around each moment.
std::vector<std::vector<ShownRecord>> find_nearby_records(Context& context, const LogPage& page,
                                                          std::span<const NodeAtMoment> asked);

// Collective. The same for a few nodes, from the last `reach` of the log.
std::vector<std::vector<ShownRecord>> find_latest_records(Context& context, const LogPage& page,
                                                          std::span<const std::string> nodes,
                                                          Micros reach);

}  // namespace rasmine::stages::report
