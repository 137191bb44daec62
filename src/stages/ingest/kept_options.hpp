#pragma once

#include "stages/ingest/ingest.hpp"

namespace rasmine::stages {

// On the root, for --force. Throws InputError if the store was read with an option, such as
// --fatal, and none of that kind is given now.
void require_stored_options(const IngestOptions& options);

}  // namespace rasmine::stages
