#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <tuple>
#include <vector>

#include "kernels/base/fields.hpp"
#include "mpi/dataflow.hpp"

namespace rasmine::dist {

// A stable sort by members, or by functions of the row.
template <auto Key, auto... Then, class Row>
void sort_by(std::vector<Row>& rows) {
  const auto comes_first = [](const Row& a, const Row& b) {
    return std::forward_as_tuple(std::invoke(Key, a), std::invoke(Then, a)...) <
           std::forward_as_tuple(std::invoke(Key, b), std::invoke(Then, b)...);
  };
  using First = std::remove_cvref_t<std::invoke_result_t<decltype(Key), const Row&>>;
  if (std::is_sorted(rows.begin(), rows.end(), comes_first)) return;
  if constexpr (std::is_integral_v<First> && !std::is_trivially_copyable_v<Row>) {
    // Sorting the rows themselves would move their strings at each step.
    std::vector<std::pair<First, Row*>> order;
    order.reserve(rows.size());
    for (Row& row : rows) order.emplace_back(std::invoke(Key, row), &row);
    std::stable_sort(order.begin(), order.end(), [&](const auto& a, const auto& b) {
      if (sizeof...(Then) == 0 || a.first != b.first) return a.first < b.first;
      return comes_first(*a.second, *b.second);
    });
    std::vector<Row> sorted;
    sorted.reserve(rows.size());
    for (const auto& [key, row] : order) sorted.push_back(std::move(*row));
    rows = std::move(sorted);
  } else {
    std::stable_sort(rows.begin(), rows.end(), comes_first);
  }
}

// Sorts and groups the rows of all ranks, within the memory budget.
//
//   Sorter<Entry, &Entry::node, &Entry::time> by_node(context);
//   for (...) by_node.add(entry);
//   by_node.for_each_group([](std::span<const Entry> of_one_node) { ... });
//
// Rows with the same `Key` come together, in the order of `Then`. Rows that tie in all of these
// come in the order of the ranks that added them, and then as they were added. The sorted rows are
// cut into parts, one for each rank in each round. A key's rows are all in one part, so they must
// fit in memory.
//
// While the rows fit, it is a sample sort with one exchange. Otherwise each rank spills sorted
// runs, and reads its parts from the files of all.
template <class Row, auto Key, auto... Then>
class Sorter {
 public:
  using Change = std::function<void(std::vector<Row>&)>;

  // Collective. `sort` must order by `Key`. It may merge or drop rows of one key, and sees a row
  // several times.
  explicit Sorter(Runtime& runtime, Change sort = nullptr)
      : allowance_(runtime), comm_(runtime.comm), own_sort_(std::move(sort)) {}

  void add(Row row) {
    held_bytes_ += bytes_of(row);
    rows_.push_back(std::move(row));
    if (held_bytes_ >= allowance_.bytes()) spill_run();
  }

  // Collective. Ends the adding. `complete` is applied to each part when its rows are together.
  void finish(Change complete = nullptr) {
    complete_ = std::move(complete);
    // During an exchange, rows are held twice.
    const bool fits = comm_.size() == 1 || held_bytes_ <= allowance_.bytes() / 2;
    has_spilled_ = comm_.any(!batches_.empty() || !fits);
    if (has_spilled_) return share_runs();
    if (comm_.size() > 1) exchange_rows();
    sort_part(0);
  }

  // The same on all ranks, and at least 1.
  std::size_t rounds() const { return splitters_.size() / comm_.size() + 1; }

  // This rank's part. In order of round and then of rank, the parts are all the rows in order. Make
  // a collective call after the last one is read.
  const std::vector<Row>& part(std::size_t round) {
    if (has_spilled_ && loaded_round_ != round) read_part(round);
    return rows_;
  }
  // The same, for a caller that asks for each part once.
  std::vector<Row> take_part(std::size_t round) {
    part(round);
    return std::exchange(rows_, {});
  }

  // Collective, in place of the calls above. Calls visit(rows) once in each round.
  void for_each_part(const auto& visit) {
    finish();
    for (std::size_t round = 0; round < rounds(); ++round) visit(take_part(round));
    if (has_spilled_) comm_.vote();
  }
  // Collective, likewise. Calls visit(span) for each of this rank's keys, in order.
  void for_each_group(const auto& visit) {
    for_each_part(
        [&](const std::vector<Row>& rows) { dist::for_each_group<Row>(rows, Key, visit); });
  }

 private:
  using KeyType = std::remove_cvref_t<std::invoke_result_t<decltype(Key), const Row&>>;
  static constexpr std::uint64_t kBatchBytes = 64 << 10;
  // With these, the largest of 64 parts is about a fifth above the mean.
  static constexpr std::uint64_t kSamplesPerRank = 128;

  // A key that stands for `weight` bytes of rows.
  struct Sample {
    KeyType key{};
    std::uint64_t weight = 0;
    RASMINE_FIELDS(key, weight)
  };
  struct SpilledBatch {
    Sample first;
    KeyType last{};
    std::uint64_t rank = 0, offset = 0, bytes = 0;
    RASMINE_FIELDS(first, last, rank, offset, bytes)
  };

  void sort() { own_sort_ ? own_sort_(rows_) : sort_by<Key, Then...>(rows_); }

  void sort_part(std::size_t round) {
    sort();
    if (complete_) complete_(rows_);
    loaded_round_ = round;
  }

  void choose_splitters(std::vector<Sample> samples, std::uint64_t most_part_bytes) {
    std::uint64_t total = 0;
    for (const Sample& sample : samples) total += sample.weight;
    sort_by<&Sample::key>(samples);
    const std::uint64_t parts = (total / most_part_bytes / comm_.size() + 1) * comm_.size();
    const std::uint64_t part_bytes = std::max(total / parts + 1, kBatchBytes);
    std::uint64_t before = 0;
    for (const Sample& sample : samples) {
      if (before >= (splitters_.size() + 1) * part_bytes) splitters_.push_back(sample.key);
      before += sample.weight;
    }
  }

  void exchange_rows() {
    // What the caller's sort merges need not be sent.
    if (own_sort_) sort();
    const std::uint64_t count = std::min<std::uint64_t>(rows_.size(), kSamplesPerRank);
    std::vector<Sample> samples;
    for (std::uint64_t index = 0; index < count; ++index) {
      const mpi::Share stretch = mpi::even_share(rows_.size(), index, count);
      const Row& row = rows_[stretch.begin + combine_hashes(comm_.rank(), index) % stretch.size()];
      samples.push_back({std::invoke(Key, row), bytes_of(row) * stretch.size()});
    }
    choose_splitters(flattened(mpi::gather_objects(comm_, samples)), UINT64_MAX);
    mpi::broadcast_object(comm_, splitters_);
    std::vector<std::vector<Row>> outgoing(comm_.size());
    for (Row& row : std::exchange(rows_, {})) {
      const auto next =
          std::upper_bound(splitters_.begin(), splitters_.end(), std::invoke(Key, row));
      outgoing[next - splitters_.begin()].push_back(std::move(row));
    }
    rows_ = exchange(comm_, std::move(outgoing));
  }

  // A run's first batch is cut short by a varying amount and has no weight. The first keys of the
  // others are then a fair sample, however the runs overlap.
  void spill_run() {
    sort();
    std::uint64_t wanted = combine_hashes(comm_.rank(), batches_.size()) % kBatchBytes + 1;
    std::vector<Row> batch;
    for (auto next = rows_.begin(); next != rows_.end(); wanted = kBatchBytes) {
      const bool is_sample = next != rows_.begin();
      std::uint64_t memory = 0;
      for (batch.clear(); next != rows_.end() && memory < wanted; ++next) {
        memory += bytes_of(batch.emplace_back(std::move(*next)));
      }
      const std::string bytes = mpi::to_bytes(batch);
      const SpillFiles::Place place = allowance_.files().append(bytes);
      const std::uint64_t weight = is_sample ? std::max(memory, kBatchBytes) : 0;
      batches_.push_back({{std::invoke(Key, batch.front()), weight},
                          std::invoke(Key, batch.back()),
                          place.rank,
                          place.offset,
                          bytes.size()});
    }
    rows_.clear();
    held_bytes_ = 0;
  }

  void share_runs() {
    spill_run();
    allowance_.files().close();
    batches_ = concatenate(comm_, std::move(batches_));
    std::vector<Sample> samples;
    for (const SpilledBatch& batch : batches_) {
      if (batch.first.weight > 0) samples.push_back(batch.first);
    }
    choose_splitters(std::move(samples), allowance_.bytes());
  }

  void read_part(std::size_t round) {
    rows_.clear();
    const std::size_t index = round * comm_.size() + comm_.rank();
    const auto is_below = [&](const KeyType& key) {
      return index > 0 && (index > splitters_.size() || key < splitters_[index - 1]);
    };
    const auto is_not_above = [&](const KeyType& key) {
      return index >= splitters_.size() || key < splitters_[index];
    };
    for (const SpilledBatch& batch : batches_) {
      if (is_below(batch.last) || !is_not_above(batch.first.key)) continue;
      std::string bytes(batch.bytes, '\0');
      allowance_.files().read({batch.rank, batch.offset}, bytes);
      auto rows = mpi::from_bytes<std::vector<Row>>(std::move(bytes));
      std::move(std::ranges::partition_point(rows, is_below, Key),
                std::ranges::partition_point(rows, is_not_above, Key), std::back_inserter(rows_));
    }
    sort_part(round);
  }

  Allowance allowance_;
  mpi::Communicator& comm_;
  Change own_sort_;
  Change complete_;
  std::vector<Row> rows_;  // those not yet spilled, and later the part
  std::uint64_t held_bytes_ = 0;
  bool has_spilled_ = false;
  std::vector<SpilledBatch> batches_;  // this rank's, and later all
  std::vector<KeyType> splitters_;     // the first key of each part but the first
  std::optional<std::size_t> loaded_round_;
};

}  // namespace rasmine::dist
