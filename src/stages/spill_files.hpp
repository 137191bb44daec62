#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "io/files/file.hpp"
#include "mpi/communicator.hpp"

namespace rasmine::stages {

// Collective. Under the store's lock, removes those that a killed run left behind.
void remove_old_spill_files(mpi::Communicator& comm, const std::filesystem::path& store);

// A temporary file in io::work_folder() for each rank, which it writes and then any rank may read.
// A rank removes its own file, so make a collective call between the last read and the destructor.
class SpillFiles {
 public:
  struct Place {
    std::uint64_t rank = 0;
    std::uint64_t offset = 0;
  };

  // Collective.
  SpillFiles(mpi::Communicator& comm, const std::filesystem::path& store, std::string name);
  SpillFiles(const SpillFiles&) = delete;
  ~SpillFiles();

  Place append(std::span<const char> bytes);
  // Collective. Ends the writing.
  void close();
  void read(Place place, std::span<char> bytes);

 private:
  std::filesystem::path path_of(std::uint64_t rank) const;

  mpi::Communicator& comm_;
  std::filesystem::path folder_;
  std::string name_;
  // The one being written, and then the one read last.
  std::optional<io::File> file_;
  std::uint64_t open_rank_ = 0;
  std::uint64_t written_ = 0;
  bool is_closed_ = false;
};

}  // namespace rasmine::stages
