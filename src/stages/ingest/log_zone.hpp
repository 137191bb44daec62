#pragma once

#include <optional>

#include "io/logs/period_list.hpp"
#include "io/text/stamp_survey.hpp"
#include "stages/ingest/starting_point.hpp"

namespace rasmine::stages {

// Finds the site zone for an ingest. The zone must be chosen before the logs are read, but only
// all their stamps can confirm it.
class LogZone {
 public:
  // Collective. Sets the zone of `options.reading`: the user's, the store's or a guess.
  LogZone(Context& context, IngestOptions& options, const std::vector<Input>& listed,
          bool store_is_new);

  // After the scan. Returns false, with other options, if the logs must be read again. Throws
  // InputError if the zone cannot be told, or if stored records were read in the wrong one.
  bool confirm(StartingPoint& start);

  // Once the zone is confirmed: sets the given periods, or else moves the stored ones into it.
  void place_exclusions(const std::optional<io::PeriodList>& given, io::Manifest& manifest) const;

 private:
  Context& context_;
  IngestOptions& options_;
  // In which the store's stamps were read.
  std::string stored_zone_;
  bool has_local_exclusions_ = false;
};

// Replaces the maintenance periods.
void set_exclusions(const io::PeriodList& periods, const io::TimeZone& zone,
                    io::Manifest& manifest);

}  // namespace rasmine::stages
