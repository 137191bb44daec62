#include <gtest/gtest.h>

#include <numeric>

#include "io/hdf5/column_reader.hpp"
#include "io/hdf5/column_writer.hpp"
#include "mpi/partition.hpp"
#include "mpi/serialize.hpp"
#include "mpi/team.hpp"
#include "support/scratch_folder.hpp"
#include "support/world.hpp"

namespace rasmine::mpi {
namespace {

using testing::world;

std::vector<int> message(int from, int to) {
  std::vector<int> values((from * 31 + to * 17) % 40);
  std::iota(values.begin(), values.end(), from * 1000 + to);
  return values;
}

TEST(Communicator, SplitsMessagesOverTheLimit) {
  Communicator comm = world();
  comm.set_message_limit(7);
  std::vector<std::vector<int>> outgoing;
  for (int to = 0; to < comm.size(); ++to) outgoing.push_back(message(comm.rank(), to));
  const auto incoming = comm.exchange(outgoing);
  const auto gathered = comm.all_gather(message(comm.rank(), 1));
  for (int from = 0; from < comm.size(); ++from) {
    EXPECT_EQ(incoming[from], message(from, comm.rank()));
    EXPECT_EQ(gathered[from], message(from, 1));
  }

  std::vector<int> shared = message(comm.rank(), 2);
  comm.broadcast(shared, comm.size() - 1);
  EXPECT_EQ(shared, message(comm.size() - 1, 2));

  std::vector<std::uint64_t> counts(5, std::uint64_t{1} << 40);
  comm.sum_each(counts);
  EXPECT_EQ(counts, std::vector(5, static_cast<std::uint64_t>(comm.size()) << 40));
  EXPECT_EQ(comm.min(comm.rank() - 5), -5);
}

TEST(Communicator, AFailureOnOneRankReachesAll) {
  Communicator& comm = world();
  int exit_code = 0;
  if (comm.rank() == comm.size() - 1) {
    const Ending ending = comm.conclude(2);
    EXPECT_TRUE(ending.reports);
    exit_code = ending.exit_code;
  } else {
    try {
      comm.sum(1);
    } catch (const PeerFailure& failure) {
      exit_code = failure.exit_code;
    }
  }
  EXPECT_EQ(exit_code, 2);
}

TEST(Communicator, GathersAtEachRankAndAtAll) {
  Communicator& comm = world();
  // The last is too long to go through MPI's own gathering.
  for (const std::size_t scale : {0, 1, 700'000}) {
    const auto of_rank = [&](int rank) {
      return std::string((rank + 2) % 3 * scale, static_cast<char>('a' + rank));
    };
    std::vector<std::string> all;
    for (int rank = 0; rank < comm.size(); ++rank) all.push_back(of_rank(rank));
    EXPECT_TRUE(comm.all_gather(of_rank(comm.rank())) == all);
    for (int to = 0; to < comm.size(); ++to) {
      EXPECT_TRUE(comm.gather(of_rank(comm.rank()), to) ==
                  (comm.rank() == to ? all : std::vector<std::string>()));
    }
    std::vector<std::string> taken;
    comm.gather_in_turns(of_rank(comm.rank()), scale,
                         [&](const std::string& buffer) { taken.push_back(buffer); });
    EXPECT_TRUE(taken == (comm.is_root() ? all : std::vector<std::string>()));
  }
}

TEST(Communicator, TheVoteCarriesSmallAnswers) {
  Communicator& comm = world();
  const std::uint64_t before = comm.collectives();
  EXPECT_EQ(comm.sum(comm.rank() + 1), comm.size() * (comm.size() + 1U) / 2);
  EXPECT_EQ(comm.max(INT64_MIN), INT64_MIN);
  EXPECT_TRUE(comm.any(comm.rank() == comm.size() / 2));
  const std::vector<std::string> nothing(comm.size());
  EXPECT_EQ(comm.exchange(nothing), nothing);
  EXPECT_EQ(comm.collectives() - before, comm.size() > 1 ? 4U : 0U);
}

TEST(Serialize, EachKindOfValueComesBack) {
  const auto round_trip = []<class T>(const T& value) {
    EXPECT_EQ(from_bytes<T>(to_bytes(value)), value);
    return to_bytes(value).size();
  };
  EXPECT_EQ(round_trip(2.5), sizeof(double));
  EXPECT_EQ(round_trip(message(1, 2)), message(1, 2).size() * sizeof(int));
  EXPECT_EQ(round_trip(std::vector<std::string>()), 0U);
  round_trip(std::vector<std::string>{"", "text"});
}

// Has no room for anything on the last rank.
struct Cramped : std::string {
  void resize(std::size_t bytes) {
    if (world().rank() == world().size() - 1) throw std::bad_alloc();
    std::string::resize(bytes);
  }
};

TEST(Communicator, ARankWithNoRoomForAMessageLeavesNoneWaiting) {
  Communicator comm = world();
  if (comm.size() == 1) return;
  comm.set_message_limit(200'000);
  Cramped large;
  large.assign(500'000, 'x');
  Cramped small;
  small.assign(10, 'x');
  const std::function<void()> calls[] = {
      [&] { comm.exchange(std::vector(comm.size(), large)); }, [&] { comm.all_gather(large); },
      [&] { comm.all_gather(small); }, [&] { comm.gather(large, comm.size() - 1); },
      [&] { comm.broadcast(large); }};
  for (const auto& call : calls) {
    int exit_code = 0;
    try {
      call();
      comm.vote();
    } catch (const PeerFailure& failure) {
      exit_code = failure.exit_code;
    } catch (const std::bad_alloc&) {
      exit_code = comm.conclude(1).exit_code;
    }
    EXPECT_EQ(exit_code, 1);
  }
}

TEST(Team, TakesEachTaskOnce) {
  Communicator& comm = world();
  Team team(comm, 3);
  EXPECT_EQ(team.teams(), (comm.size() + 2) / 3);
  for (const std::uint64_t tasks : {100, 0, 2}) {
    std::vector<std::uint64_t> taken(team.teams() * tasks);
    while (const auto task = team.take_task(tasks)) ++taken[team.index() * tasks + *task];
    comm.sum_each(taken);
    EXPECT_EQ(taken, std::vector<std::uint64_t>(taken.size(), 1));
  }
}

TEST(Partition, SharesCoverHugeTotals) {
  const std::uint64_t total = std::uint64_t{1} << 62;
  EXPECT_EQ(even_share(total, 6, 7).end, total);
  EXPECT_EQ(even_share(total, 5, 7).end, even_share(total, 6, 7).begin);
  EXPECT_EQ(deal_by_cost(std::vector{1.0, 5.0, 2.0, 2.0}, 2), (std::vector{1, 0, 1, 1}));
}

void expect_queued_columns_in_rank_order(int most_rows) {
  Communicator& comm = world();
  const testing::ScratchFolder folder;
  std::string path = folder.path("columns.h5");
  comm.broadcast(path);

  // Rank 1 has no rows.
  const auto add_rows = [](int rank, int rows, std::vector<int>& values, StringTable& names) {
    for (int row = 0; rank != 1 && row < rows + rank; ++row) {
      values.push_back(rank * rows + row);
      names.push_back(std::to_string(values.back()));
    }
  };
  io::ColumnWriter writer(comm, path, {"test", 1, 42});
  for (const int rows : {0, 5, most_rows}) {
    std::vector<int> values;
    StringTable names;
    add_rows(comm.rank(), rows, values, names);
    writer.queue("values/" + std::to_string(rows), values);
    writer.queue_strings("names/" + std::to_string(rows), names);
  }
  writer.commit();

  const io::ColumnReader reader(path, "test", 1);
  for (const int rows : {0, 5, most_rows}) {
    std::vector<int> values;
    StringTable names;
    for (int rank = 0; rank < comm.size(); ++rank) add_rows(rank, rows, values, names);
    EXPECT_TRUE(reader.read<int>("values/" + std::to_string(rows)) == values) << rows;
    EXPECT_TRUE(reader.read_strings("names/" + std::to_string(rows), 0, names.size()) == names)
        << rows;
  }
  comm.vote();
}

TEST(ColumnWriter, WritesQueuedColumnsOfAnySizeInRankOrder) {
  // The root writes the first file alone.
  expect_queued_columns_in_rank_order(1000);
  expect_queued_columns_in_rank_order(200'000);
}

TEST(ColumnWriter, WritesCollectivelyEvenWhenARankHasNoRows) {
  Communicator& comm = world();
  const testing::ScratchFolder folder;
  std::string path = folder.path("columns.h5");
  comm.broadcast(path);

  StringTable names;
  for (const int value : message(comm.rank(), 0)) names.push_back(std::to_string(value));
  io::ColumnWriter writer(comm, path, {"test", 1, 42});
  writer.queue_strings("names", names);
  writer.write("empty", std::vector<double>());
  writer.write("group/values", message(comm.rank(), 0));
  // So little only waits, and the values must outlive the call that gave them.
  EXPECT_FALSE(writer.wrote_collectively());
  writer.write("large", std::vector<double>(comm.rank() == 1 ? 0 : 300'000, comm.rank()));
  EXPECT_EQ(writer.wrote_collectively(), comm.size() > 1);
  writer.commit();

  const io::ColumnReader reader(path, "test", 1);
  std::uint64_t row = 0;
  for (int rank = 0; rank < comm.size(); ++rank) {
    const std::vector<int> expected = message(rank, 0);
    EXPECT_EQ(reader.read<int>("group/values", row, expected.size()), expected);
    if (rank == comm.rank()) {
      EXPECT_EQ(reader.read_strings("names", row, names.size()), names);
    }
    row += expected.size();
  }
  EXPECT_EQ(reader.rows("group/values"), row);
  EXPECT_EQ(reader.rows("empty"), 0U);
  EXPECT_EQ(reader.read<double>("large").back(), comm.size() == 2 ? 0 : comm.size() - 1);
  comm.vote();
}

}  // namespace
}  // namespace rasmine::mpi
