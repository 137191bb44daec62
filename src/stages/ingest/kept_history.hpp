#pragma once

#include <optional>
#include <string>

#include "stages/ingest/starting_point.hpp"

namespace rasmine::stages {

// Collective, for --force, once `start.manifest` is summarised. Gives the root a sentence if that
// manifest lacks records which the store holds.
std::optional<std::string> find_lost_history(Context& context, const io::StorePaths& paths,
                                             const Identification& how, const StartingPoint& start);

}  // namespace rasmine::stages
