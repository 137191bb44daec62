#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "io/store/manifest.hpp"
#include "mpi/communicator.hpp"

namespace rasmine::io {

// By one rank alone.
void write_manifest(const std::filesystem::path& path, const Manifest& manifest);

// Throws InputError if the file is missing, damaged or newer.
Manifest read_manifest(const std::filesystem::path& path);

// Nothing where that would throw.
std::optional<Manifest> try_read_manifest(const std::filesystem::path& path);

using SharedManifest = std::shared_ptr<const Manifest>;

// As read_manifest, and throws too if the folder is no store of logs or lacks a file that it names.
// It gives the same object for as long as the file is the same.
SharedManifest share_store_manifest(const std::filesystem::path& store);
// Collective. The root reads it for all, which spares the file system and gives all one version.
SharedManifest share_store_manifest(mpi::Communicator& comm, const std::filesystem::path& store);

// The same, as a copy.
inline Manifest read_store_manifest(const std::filesystem::path& store) {
  return *share_store_manifest(store);
}
inline Manifest read_store_manifest(mpi::Communicator& comm, const std::filesystem::path& store) {
  return *share_store_manifest(comm, store);
}

// Collective. The root's, on every rank.
Manifest broadcast_manifest(mpi::Communicator& comm, Manifest manifest);

}  // namespace rasmine::io
