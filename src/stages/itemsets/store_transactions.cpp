#include "stages/itemsets/store_transactions.hpp"

#include <fmt/core.h>

#include "kernels/base/text.hpp"
#include "mpi/dataflow.hpp"
#include "mpi/sorter.hpp"
#include "stages/itemsets/distributed_miner.hpp"

namespace rasmine::stages {
namespace {

struct LoggedType {
  // A hash of the place and the window.
  std::uint64_t transaction = 0;
  std::uint64_t type = 0;

  auto operator<=>(const LoggedType&) const = default;
};

using ByTransaction = dist::Sorter<LoggedType, &LoggedType::transaction>;

void keep_distinct(std::vector<LoggedType>& rows) {
  std::ranges::sort(rows);
  rows.erase(std::unique(rows.begin(), rows.end()), rows.end());
}

void add_types_of_block(const io::Timeline& timeline, std::size_t index, Micros window,
                        std::optional<std::size_t> level, ByTransaction& sorter) {
  const Block block =
      timeline.read_block(index, level ? io::BlockText::kLocations : io::BlockText::kNone);
  // Zero for a location that lies in no place of the level.
  std::vector<std::optional<std::uint64_t>> places(block.locations.size());
  std::vector<LoggedType> rows;
  for (const Piece& piece : block.pieces) {
    if (!timeline.period().contains(piece.first)) continue;
    if (level && !places[piece.location]) {
      const std::string_view name =
          timeline.hierarchy().place(*level, block.locations[piece.location]);
      places[piece.location] = name.empty() ? 0 : stable_hash(name);
    }
    const std::uint64_t place = level ? places[piece.location].value_or(0) : 1;
    for (std::int64_t number = floor_divide(piece.first, window);
         place != 0 && number <= floor_divide(piece.last(), window); ++number) {
      rows.push_back({combine_hashes(place, number), piece.type});
    }
  }
  keep_distinct(rows);
  for (const LoggedType row : rows) sorter.add(row);
}

}  // namespace

Transactions find_transactions(Context& context, const io::Timeline& timeline, Micros window,
                               const std::string& scope) {
  // A run keeps only its first and last time, so a shorter window could lie between its records.
  if (const Micros gap = timeline.thresholds().temporal_gap; window < gap) {
    throw InputError(fmt::format(
        "--window must be at least the store's --temporal-gap, which is {}", format_duration(gap)));
  }
  std::optional<std::size_t> level;
  if (!scope.empty()) level = timeline.hierarchy().level(scope);
  const std::uint64_t budget = share_budget_bytes(context);
  ByTransaction sorter(context, keep_distinct);
  const mpi::Share share = dist::share_of(context.comm, timeline.blocks().size());
  for (std::uint64_t index = share.begin; index < share.end; ++index) {
    add_types_of_block(timeline, index, window, level, sorter);
  }

  // Most windows of a log have the same few types, so equal sets are one row with a weight.
  Transactions sets;
  absl::flat_hash_map<std::uint64_t, std::size_t> row_of_set;
  sorter.for_each_group([&](std::span<const LoggedType> types) {
    std::uint64_t hash = 0;
    for (const LoggedType& row : types) hash = combine_hashes(hash, row.type + 1);
    const auto [entry, is_new] = row_of_set.try_emplace(hash, sets.size());
    if (!is_new) return static_cast<void>(++sets.weights[entry->second]);
    for (const LoggedType& row : types) sets.items.push_back(static_cast<Item>(row.type));
    sets.end_set(1);
    if (sets.memory_bytes() <= budget) return;
    throw InputError(
        fmt::format("a rank's transactions take more than the {} that it has for them; use more "
                    "ranks or more --memory",
                    format_bytes(budget)));
  });
  return sets;
}

}  // namespace rasmine::stages
