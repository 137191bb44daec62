#include "io/text/row_printer.hpp"

#include <gtest/gtest.h>

#include "io/files/file.hpp"
#include "support/scratch_folder.hpp"
#include "support/world.hpp"

namespace rasmine::io {
namespace {

// A batch holds three rows, so ranks wait for their turn in the middle of their rows.
TEST(RowPrinter, PrintsTheRowsOfAllRanksInOrder) {
  mpi::Communicator& comm = testing::world();
  const testing::ScratchFolder folder;
  std::FILE* stream = std::fopen(folder.path("table").c_str(), "w");
  RowPrinter out(dist::Runtime(comm, 100), stream, TableFormat::kCsv, false);
  const auto print = out.table<std::uint64_t>([&](std::uint64_t row) { out("row", row); });
  const auto is_wanted = [](std::uint64_t row) { return row / 15 % 3 != 1; };
  out.in_turns(205, 10, [&](std::uint64_t begin, std::uint64_t end) {
    for (std::uint64_t row = begin; row < end; ++row) {
      if (is_wanted(row)) print(row + 100);
    }
  });
  std::fclose(stream);

  std::string expected = "row\n";
  for (std::uint64_t row = 0; row < 205; ++row) {
    if (is_wanted(row)) expected += std::to_string(row + 100) + '\n';
  }
  EXPECT_EQ(read_file(folder.path("table")), comm.is_root() ? expected : "");
}

}  // namespace
}  // namespace rasmine::io
