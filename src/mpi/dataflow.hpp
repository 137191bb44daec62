#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include "kernels/base/hash.hpp"
#include "kernels/base/shortlist.hpp"
#include "mpi/partition.hpp"
#include "mpi/runtime.hpp"
#include "mpi/serialize.hpp"

// Operators on rows that lie spread over the ranks. They hold their rows in memory; for more than
// fits, there is mpi/sorter.hpp. All that take a mutable communicator or runtime are collective.
namespace rasmine::dist {

// What a value holds outside itself, as far as its fields tell.
template <class T>
std::uint64_t heap_bytes_of(const T& value) {
  std::uint64_t bytes = 0;
  if constexpr (std::is_trivially_copyable_v<T>) {
    return 0;
  } else if constexpr (mpi::Buffer<T>) {
    return std::span(value).size_bytes();
  } else if constexpr (mpi::Container<T>) {
    for (const auto& item : value) bytes += sizeof item + heap_bytes_of(item);
  } else if constexpr (requires { value.visit_fields([](const auto&...) {}); }) {
    value.visit_fields(
        [&](const char*, const auto&... fields) { bytes += (heap_bytes_of(fields) + ...); });
  }
  return bytes;
}

std::uint64_t bytes_of(const auto& row) {
  return sizeof row + heap_bytes_of(row);
}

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

// outgoing[r] goes to rank r. Gives this rank's rows, in the order of their senders.
template <class Row>
std::vector<Row> exchange(mpi::Communicator& comm, std::vector<std::vector<Row>> outgoing) {
  if constexpr (std::is_trivially_copyable_v<Row>) {
    return flattened(comm.exchange(std::move(outgoing)));
  } else {
    std::vector<Row> own = std::exchange(outgoing[comm.rank()], {});
    std::vector<std::string> messages;
    messages.reserve(outgoing.size());
    for (std::vector<Row>& rows : outgoing)
      messages.push_back(mpi::to_bytes(std::exchange(rows, {})));
    outgoing = mpi::from_bytes_each<std::vector<Row>>(comm.exchange(std::move(messages)));
    outgoing[comm.rank()] = std::move(own);
    return flattened(std::move(outgoing));
  }
}

// Gives each rank rows_for(rank), which only the root calls.
template <class Row>
std::vector<Row> scatter(mpi::Communicator& comm, const auto& rows_for) {
  std::vector<std::vector<Row>> outgoing(comm.size());
  for (int rank = 0; comm.is_root() && rank < comm.size(); ++rank) outgoing[rank] = rows_for(rank);
  return exchange(comm, std::move(outgoing));
}

// The rank that has the rows of a key, which is a number or a hash.
inline int owner_of(const mpi::Communicator& comm, std::uint64_t key) {
  return static_cast<int>(mix_bits(key) % comm.size());
}

// Brings the rows of one key to one rank.
template <class Row>
class Shuffle {
 public:
  explicit Shuffle(mpi::Communicator& comm) : comm_(comm), outgoing_(comm.size()) {}

  void add(std::uint64_t key, Row row) {
    outgoing_[owner_of(comm_, key)].push_back(std::move(row));
  }

  // Collective. This rank's rows, in the order of their senders, and then as each added them.
  std::vector<Row> finish() && { return exchange(comm_, std::move(outgoing_)); }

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

// Merges the values of all ranks, in rank order, up a tree. Only the root gets the whole. Nothing
// may depend on how merge(earlier, later) is bracketed.
template <class T>
T reduce(mpi::Communicator& comm, T value, const auto& merge) {
  constexpr int kChildren = 4;
  for (int step = 1; step < comm.size(); step *= kChildren) {
    const int parent = comm.rank() - comm.rank() % (step * kChildren);
    std::vector<std::string> messages(comm.size());
    if (comm.rank() % step == 0 && comm.rank() != parent)
      messages[parent] = mpi::to_bytes(std::exchange(value, {}));
    for (std::string& message : comm.exchange(std::move(messages))) {
      if (message.empty()) continue;
      T later = mpi::from_bytes<T>(std::move(message));
      std::invoke(merge, value, later);
    }
  }
  return value;
}

// The same, on every rank.
template <class T>
T all_reduce(mpi::Communicator& comm, T value, const auto& merge) {
  value = reduce(comm, std::move(value), merge);
  mpi::broadcast_object(comm, value);
  return value;
}

// The merged values of the ranks before this one, and T() on the root. It takes log2(ranks) steps.
template <class T>
T exclusive_scan(mpi::Communicator& comm, T value, const auto& merge) {
  const auto from_earlier = [&](int step) {
    std::vector<std::string> messages(comm.size());
    if (comm.rank() + step < comm.size()) messages[comm.rank() + step] = mpi::to_bytes(value);
    messages = comm.exchange(std::move(messages));
    return comm.rank() < step ? T() : mpi::from_bytes<T>(std::move(messages[comm.rank() - step]));
  };
  value = from_earlier(1);
  for (int step = 1; step < comm.size() - 1; step *= 2) {
    T earlier = from_earlier(step);
    if (comm.rank() <= step) continue;
    std::invoke(merge, earlier, value);
    value = std::move(earlier);
  }
  return value;
}

// The first `most` of all ranks' rows, in order, on the root. The order must have no ties.
template <class Row>
std::vector<Row> top_k(mpi::Communicator& comm, std::vector<Row> rows, std::size_t most,
                       const typename Shortlist<Row>::Order& comes_first) {
  if (most == 0) return {};
  const auto keep_first = [&](std::vector<Row>& kept, std::vector<Row>& more) {
    Shortlist<Row> first(most, comes_first);
    for (Row& row : kept) first.offer(std::move(row));
    for (Row& row : more) first.offer(std::move(row));
    kept = first.take();
  };
  std::vector<Row> own;
  keep_first(own, rows);
  return reduce(comm, std::move(own), keep_first);
}

// Gives take(row) on the root all ranks' rows in rank order, a batch at a time.
template <class Row>
void for_each_on_root(Runtime& runtime, std::vector<Row> rows, const auto& take) {
  if (runtime.comm.is_root()) {
    for (Row& row : std::exchange(rows, {})) take(row);
  }
  const std::string bytes = mpi::to_bytes(std::exchange(rows, {}));
  runtime.comm.gather_in_turns(bytes, runtime.batch_bytes(), [&](const std::string& of_rank) {
    for (Row& row : mpi::from_bytes<std::vector<Row>>(of_rank)) take(row);
  });
}

// Calls visit(span) for each stretch of rows that have one key.
template <class Row>
void for_each_group(std::span<const Row> rows, const auto& key_of, const auto& visit) {
  for (std::size_t begin = 0, end = 0; begin < rows.size(); begin = end) {
    const auto& key = std::invoke(key_of, rows[begin]);
    while (end < rows.size() && std::invoke(key_of, rows[end]) == key) ++end;
    visit(rows.subspan(begin, end - begin));
  }
}

}  // namespace rasmine::dist
