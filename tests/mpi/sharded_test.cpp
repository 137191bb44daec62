#include "mpi/sharded.hpp"

#include <gtest/gtest.h>

#include <numeric>

#include "io/files/temporary_folder.hpp"
#include "io/store/spill_files.hpp"
#include "mpi/hash_sample.hpp"
#include "mpi/memory_check.hpp"
#include "mpi/spilled_rows.hpp"
#include "support/world.hpp"

namespace rasmine::dist {
namespace {

TEST(Requests, AreServedInTheOrderOfTheirSenders) {
  constexpr std::uint64_t kShards = 5;
  mpi::Communicator& comm = rasmine::testing::world();
  const mpi::Share share = share_of(comm, 100);
  const auto owner = [&](std::uint64_t i) { return owner_of_shard(comm, i % kShards, kShards); };
  Requests<std::uint64_t, std::uint64_t> requests(comm);
  for (std::uint64_t i = share.begin; i < share.end; ++i) requests.send(owner(i), i);
  std::array<std::uint64_t, kShards> served{};
  requests.answer([](std::uint64_t /*request*/) { return 2; },
                  [&](std::uint64_t request, std::vector<std::uint64_t>& replies) {
                    replies.push_back(request);
                    replies.push_back(served[request % kShards]++);
                  });
  for (std::uint64_t i = share.begin; i < share.end; ++i) {
    EXPECT_EQ(requests.next_reply(owner(i)), i);
    EXPECT_EQ(requests.next_reply(owner(i)), i / kShards);
  }
}

TEST(Transpose, GivesWholeColumnsInOrder) {
  mpi::Communicator& comm = rasmine::testing::world();
  for (const std::uint64_t count : {1, 4, 20}) {
    const mpi::Share share = share_of(comm, 5);
    std::vector<std::vector<std::uint64_t>> own(count), whole(count);
    for (std::uint64_t value = 0; value < 5 * count; ++value) {
      const std::uint64_t row = value / count;
      whole[value % count].push_back(value);
      if (row >= share.begin && row < share.end) own[value % count].push_back(value);
    }
    EXPECT_EQ(concatenate(comm, transpose(comm, std::move(own))), whole);
  }
}

TEST(HashSample, IsThatOfOneRank) {
  struct Hashed {
    std::uint64_t hash = 0;
  };
  const auto sample_on = [](mpi::Communicator& comm) {
    HashSample<Hashed> sample(100);
    const mpi::Share share = share_of(comm, 2000);
    for (std::uint64_t i = share.begin; i < share.end; ++i) {
      if (sample.wants(mix_bits(i % 1000))) sample.add({mix_bits(i % 1000)});
    }
    std::vector<std::uint64_t> hashes;
    for (const Hashed& row : sample.finish(comm)) hashes.push_back(row.hash);
    for (const std::uint64_t hash : hashes) EXPECT_EQ(std::ranges::count(hashes, hash), 2);
    hashes = concatenate(comm, std::move(hashes));
    std::ranges::sort(hashes);
    return hashes;
  };
  mpi::Communicator alone;
  const std::vector<std::uint64_t> expected = sample_on(alone);
  EXPECT_GT(expected.size(), 30);
  EXPECT_LE(expected.size(), 100);
  EXPECT_EQ(sample_on(rasmine::testing::world()), expected);
}

TEST(SpilledRows, AreReadInTheOrderOfTheirPieces) {
  mpi::Communicator& comm = rasmine::testing::world();
  const io::TemporaryFolder own_folder;
  std::string folder = own_folder.path();
  comm.broadcast(folder);
  Runtime runtime(comm);
  io::spill_into(runtime, folder);
  std::vector<int> all(1000), found;
  std::iota(all.begin(), all.end(), 0);
  {
    SpilledRows<int> rows(runtime);
    for (int piece = 99 - comm.rank(); piece >= 0; piece -= comm.size()) {
      rows.write(piece, std::span(all).subspan(std::size_t{10} * piece, 10));
    }
    rows.close();
    EXPECT_EQ(rows.size(), all.size());
    rows.read(7, 993, found);
    comm.vote();
  }
  comm.vote();
  EXPECT_EQ(found, std::vector(all.begin() + 7, all.begin() + 993));
}

TEST(RequireMemory, NamesTheMemoryThatWouldDo) {
  mpi::Communicator alone;
  EXPECT_NO_THROW(require_memory(Runtime(alone, 1 << 20), 100 << 20, "rows", "drop some"));
  EXPECT_NO_THROW(require_memory(Runtime(alone, 236 << 20), 200 << 20, "rows", "drop some"));
  try {
    require_memory(Runtime(alone, 235 << 20), 200 << 20, "rows", "drop some");
    FAIL();
  } catch (const InputError& error) {
    EXPECT_TRUE(std::string_view(error.what()).ends_with("pass --memory 236M, or drop some"));
  }
}

}  // namespace
}  // namespace rasmine::dist
