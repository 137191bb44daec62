#pragma once

#include <string>
#include <vector>

#include "io/logs/log_format.hpp"
#include "io/text/stamp_survey.hpp"

namespace rasmine::stages {

// The site zone of followed logs: the model's, unless their offsets show another.
class LiveZone {
 public:
  // Looks at the first lines of those logs that are files already.
  LiveZone(const io::ReadOptions& reading, const std::vector<std::string>& logs);

  // The options with that zone.
  io::ReadOptions apply_to(io::ReadOptions reading) const;

  // Takes over the stamps that have been read. Returns whether they change the zone of `reading`.
  bool learn(io::LogFormats& formats, const io::ReadOptions& reading);

 private:
  io::StampSurvey stamps_;
};

}  // namespace rasmine::stages
