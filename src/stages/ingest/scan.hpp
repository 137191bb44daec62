#pragma once

#include <vector>

#include "kernels/runs/block_builder.hpp"
#include "stages/ingest/inputs.hpp"

namespace rasmine::stages {

// Collective. Reads what the manifest's ranges do not cover yet into the manifest, which stays the
// same on all ranks. Returns this rank's pieces, unless they have gone to its spilled blocks.
BlockBuilder scan_inputs(Context& context, const io::StorePaths& paths, const Identification& how,
                         std::vector<Input> waiting, io::Manifest& manifest);

}  // namespace rasmine::stages
