#pragma once

#include <optional>
#include <vector>

#include "io/store/manifest.hpp"
#include "io/store/segment_folder.hpp"
#include "stages/ingest/ingest.hpp"
#include "stages/ingest/inputs.hpp"

namespace rasmine::stages {

struct StartingPoint {
  // The store's manifest. Empty if --force finds none that is sound.
  io::Manifest stored;
  // What the ingest adds to: the store's content, or nothing.
  io::Manifest base;
  // The base, or a checkpoint on top of it.
  io::Manifest manifest;
  // Identified against `manifest`.
  std::vector<Input> inputs;
  // On the root, the segments from before that may go once nothing names them.
  io::PathSet replaced;
  // The lowest number that is free for its files.
  std::uint64_t first_file = 0;
  bool resumed = false;
};

// Collective. Decides between starting afresh, appending and resuming. Throws InputError rather
// than overwrite other data or mix in records that were read by other rules.
StartingPoint find_starting_point(Context& context, const IngestOptions& options,
                                  const Identification& how, const std::vector<Input>& listed,
                                  bool store_is_new);

}  // namespace rasmine::stages
