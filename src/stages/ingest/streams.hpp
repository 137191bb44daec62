#pragma once

#include <vector>

#include "stages/ingest/chunk_scanner.hpp"
#include "stages/ingest/inputs.hpp"

namespace rasmine::stages {

// Collective. Scans what is unread of the inputs that have no byte ranges, because they are
// compressed or must be cut front to back.
void read_streams(const std::vector<Input>& inputs, ChunkScanner& scanner);

}  // namespace rasmine::stages
