#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "kernels/base/hash.hpp"
#include "mpi/partition.hpp"
#include "mpi/serialize.hpp"

// Operators on rows that lie spread over the ranks. They hold their rows in memory; for more than
// fits, there is stages/spilling_sorter.hpp. All that take a mutable communicator are collective.
namespace rasmine::dist {

// This rank's part of `count` rows.
inline mpi::Share share_of(const mpi::Communicator& comm, std::uint64_t count) {
  return mpi::even_share(count, comm.rank(), comm.size());
}

// Calls visit(row) for this rank's part of the table's first `rows` rows.
void scan(const mpi::Communicator& comm, const auto& table, std::uint64_t rows, const auto& visit) {
  const mpi::Share share = share_of(comm, rows);
  table.scan(share.begin, share.end, visit);
}

void scan(const mpi::Communicator& comm, const auto& table, const auto& visit) {
  scan(comm, table, table.size(), visit);
}

template <class Row>
std::vector<Row> flattened(std::vector<std::vector<Row>> parts) {
  if (parts.size() == 1) return std::move(parts[0]);
  std::vector<Row> all;
  std::size_t size = 0;
  for (const std::vector<Row>& part : parts) size += part.size();
  all.reserve(size);
  for (std::vector<Row>& part : parts)
    std::ranges::move(std::exchange(part, {}), std::back_inserter(all));
  return all;
}

// The rows of all ranks, in rank order, on every rank.
template <class Row>
std::vector<Row> concatenate(mpi::Communicator& comm, std::vector<Row> mine) {
  if (comm.size() == 1) return mine;
  if constexpr (std::is_trivially_copyable_v<Row>) {
    return flattened(comm.all_gather(mine));
  } else {
    std::vector<std::string> messages = comm.all_gather(mpi::to_bytes(mine));
    messages[comm.rank()].clear();
    auto parts = mpi::from_bytes_each<std::vector<Row>>(std::move(messages));
    parts[comm.rank()] = std::move(mine);
    return flattened(std::move(parts));
  }
}

// Brings the rows of one key to one rank.
template <class Row>
class Shuffle {
 public:
  explicit Shuffle(mpi::Communicator& comm) : comm_(comm), outgoing_(comm.size()) {}

  void add(std::uint64_t key, Row row) {
    outgoing_[mix_bits(key) % outgoing_.size()].push_back(std::move(row));
  }

  // Collective. This rank's rows, in the order of their senders, and then as each added them.
  std::vector<Row> finish() && {
    if constexpr (std::is_trivially_copyable_v<Row>) {
      return flattened(comm_.exchange(std::move(outgoing_)));
    } else {
      std::vector<Row> own = std::exchange(outgoing_[comm_.rank()], {});
      std::vector<std::string> messages;
      messages.reserve(outgoing_.size());
      for (std::vector<Row>& rows : outgoing_)
        messages.push_back(mpi::to_bytes(std::exchange(rows, {})));
      outgoing_ = mpi::from_bytes_each<std::vector<Row>>(comm_.exchange(std::move(messages)));
      outgoing_[comm_.rank()] = std::move(own);
      return flattened(std::move(outgoing_));
    }
  }

 private:
  mpi::Communicator& comm_;
  std::vector<std::vector<Row>> outgoing_;
};

// The same for rows that are at hand. `key_of` gives a number, or a hash of the key.
template <class Row>
std::vector<Row> shuffle(mpi::Communicator& comm, std::vector<Row> rows, const auto& key_of) {
  if (comm.size() == 1) return rows;
  Shuffle<Row> sent(comm);
  for (Row& row : std::exchange(rows, {})) {
    const std::uint64_t key = std::invoke(key_of, row);
    sent.add(key, std::move(row));
  }
  return std::move(sent).finish();
}

// One row for each key, on one rank. merge(kept, other) must not depend on the order of the rows.
template <class Row>
std::vector<Row> reduce_by_key(mpi::Communicator& comm, std::vector<Row> rows, const auto& key_of,
                               const auto& merge) {
  absl::flat_hash_map<std::uint64_t, std::size_t> index_of_key;
  std::vector<Row> reduced;
  for (Row& row : shuffle(comm, std::move(rows), key_of)) {
    const auto [entry, is_new] = index_of_key.try_emplace(std::invoke(key_of, row), reduced.size());
    is_new ? reduced.push_back(std::move(row)) : merge(reduced[entry->second], row);
  }
  return reduced;
}

// Calls visit(span) for each stretch of rows that have one key.
template <class Row>
void for_each_group(std::span<const Row> rows, const auto& key_of, const auto& visit) {
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    const auto key = std::invoke(key_of, rows[begin]);
    while (end < rows.size() && std::invoke(key_of, rows[end]) == key) ++end;
    visit(rows.subspan(begin, end - begin));
  }
}

}  // namespace rasmine::dist
