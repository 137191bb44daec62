#pragma once

#include <span>
#include <string>

#include "io/logs/log_format.hpp"
#include "io/text/stamp_survey.hpp"

namespace rasmine::io {

// Of the first lines of some of the files, for a first idea of their zone. It passes over pipes,
// and over files that cannot be read.
StampSurvey survey_first_stamps(LogFormats& formats, std::span<const std::string> paths);

// The options, with the site zone that those lines show unless the user has named one.
ReadOptions with_shown_zone(ReadOptions reading, std::span<const std::string> paths);

}  // namespace rasmine::io
