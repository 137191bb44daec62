#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/hdf5/column_writer.hpp"
#include "kernels/predict/scoring/warning_scorer.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// Keeps a rank's tested warnings until they are written: in memory while they fit, and then in a
// temporary file in the store. They are kept by leg of the replay, which may play a leg again.
class WarningSpool {
 public:
  // Collective.
  explicit WarningSpool(Context& context);

  // Forgets what the leg had, and takes the warnings that follow for it.
  void begin_leg(std::size_t leg);
  void add(const predict::TestedWarning& warning);
  // Collective.
  void write(io::ColumnWriter& writer);

 private:
  struct Page {
    // Empty once it is in the file.
    std::string packed;
    dist::SpillFiles::Place place{};
    std::size_t spilled_bytes = 0;
  };

  mpi::Communicator& comm_;
  std::uint64_t budget_bytes_;
  std::unique_ptr<dist::SpillFiles> files_;
  std::vector<std::vector<Page>> legs_;
  std::size_t leg_ = 0;
  std::uint64_t held_bytes_ = 0;
};

}  // namespace rasmine::stages
