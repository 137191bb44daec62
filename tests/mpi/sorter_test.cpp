#include "mpi/sorter.hpp"

#include <gtest/gtest.h>

#include <random>

#include "io/files/temporary_folder.hpp"
#include "io/store/spill_files.hpp"
#include "support/world.hpp"

namespace rasmine::dist {
namespace {

struct SortedRow {
  std::uint64_t key = 0;
  std::string name;
  std::uint64_t number = 0;

  bool operator==(const SortedRow&) const = default;
  RASMINE_FIELDS(key, name, number)
};

std::vector<SortedRow> random_rows(std::uint64_t count, std::uint64_t keys) {
  std::mt19937 random(count + keys);
  std::vector<SortedRow> rows;
  for (std::uint64_t number = 0; number < count; ++number) {
    rows.push_back({random() % keys, std::string(random() % 3 * 40, 'x'), number});
  }
  return rows;
}

// Returns the number of rounds.
std::size_t expect_stable_sort(std::vector<SortedRow> rows, std::uint64_t memory_bytes) {
  mpi::Communicator& comm = rasmine::testing::world();
  const io::TemporaryFolder own_folder;
  std::string folder = own_folder.path();
  comm.broadcast(folder);
  Runtime runtime(comm, memory_bytes);
  io::spill_into(runtime, folder);
  std::vector<SortedRow> found;
  std::size_t rounds = 0;
  {
    Sorter<SortedRow, &SortedRow::key, &SortedRow::name> sorter(runtime);
    const mpi::Share share = share_of(comm, rows.size());
    for (std::uint64_t index = share.begin; index < share.end; ++index) sorter.add(rows[index]);
    sorter.for_each_part([&](const std::vector<SortedRow>& own) {
      ++rounds;
      for (const std::vector<SortedRow>& part : mpi::all_gather_objects(comm, own)) {
        EXPECT_TRUE(part.empty() || found.empty() || found.back().key < part.front().key);
        found.insert(found.end(), part.begin(), part.end());
      }
    });
  }
  std::ranges::stable_sort(rows, [](const SortedRow& a, const SortedRow& b) {
    return std::tie(a.key, a.name) < std::tie(b.key, b.name);
  });
  EXPECT_TRUE(found == rows);
  comm.vote();
  EXPECT_TRUE(std::filesystem::is_empty(own_folder.path()));
  return rounds;
}

TEST(Sorter, SortsInMemory) {
  for (const std::uint64_t count : {0, 1, 5, 9000}) {
    for (const std::uint64_t keys : {1, 7, 100'000}) {
      EXPECT_EQ(expect_stable_sort(random_rows(count, keys), 1 << 30), 1U);
    }
  }
}

TEST(Sorter, SpillsWhatDoesNotFit) {
  for (const std::uint64_t keys : {300, 100'000}) {
    EXPECT_GT(expect_stable_sort(random_rows(30'000, keys), 1 << 20), 1U);
  }
}

}  // namespace
}  // namespace rasmine::dist
