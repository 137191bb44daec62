#include "mpi/row_buffer.hpp"

#include <gtest/gtest.h>

#include "io/files/temporary_folder.hpp"
#include "io/store/spill_files.hpp"
#include "support/world.hpp"

namespace rasmine::dist {
namespace {

TEST(RowBuffer, GivesItsRowsBackWhetherOrNotTheyFit) {
  mpi::Communicator& comm = rasmine::testing::world();
  const io::TemporaryFolder own_folder;
  std::string folder = own_folder.path();
  comm.broadcast(folder);
  for (const std::uint64_t memory_bytes : {1 << 20, 1 << 30}) {
    Runtime runtime(comm, memory_bytes);
    io::spill_into(runtime, folder);
    RowBuffer<std::string> buffer(runtime);
    // Only the root has enough to spill.
    const std::uint64_t count = comm.is_root() ? 30'000 : 10;
    for (std::uint64_t row = 0; row < count; ++row) buffer.add(std::to_string(row));
    buffer.finish();
    EXPECT_EQ(std::filesystem::is_empty(folder), memory_bytes == 1 << 30);
    for (const std::uint64_t first : {count / 2, std::uint64_t{0}}) {
      for (std::uint64_t row = first; row < buffer.size(); ++row)
        EXPECT_EQ(buffer.at(row), std::to_string(row));
    }
    EXPECT_EQ(buffer.size(), count);
    comm.vote();
  }
}

}  // namespace
}  // namespace rasmine::dist
