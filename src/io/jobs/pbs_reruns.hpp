#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/jobs/job_values.hpp"

namespace rasmine::io {

// Torque's record of a rerun has only its stamp to tell when the run ended. That is in the server's
// zone, which it does not name, but the stamps of the file's other records show.
class PbsReruns {
 public:
  // For a record that was written at `seconds` since 1970.
  void note_offset(std::string_view stamp, std::int64_t seconds);
  void add(std::string_view id, std::string_view stamp);
  // A fragment for each rerun. If no record showed an offset, `zone` is used, unless it is null.
  void flush(JobTimeParser* zone, const JobSink& sink);

 private:
  // By a local time within each hour.
  std::map<Micros, Micros> offsets_;
  std::vector<std::pair<std::string, Micros>> reruns_;
};

}  // namespace rasmine::io
