#pragma once

#include <optional>
#include <string>

#include "stages/ingest/starting_point.hpp"

namespace rasmine::stages {

// On the root, once the manifest is summarised. A log with no year is dated by when its file was
// written, which a copy changes. Says so if the other logs end on the same days of an earlier year.
std::optional<std::string> doubt_guessed_year(const StartingPoint& start);

}  // namespace rasmine::stages
