#include "stages/itemsets/itemsets.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <charconv>
#include <system_error>
#include <utility>

#include "io/itemsets/fimi_reader.hpp"
#include "kernels/base/text.hpp"
#include "stages/itemsets/distributed_miner.hpp"
#include "stages/itemsets/ordered_sets.hpp"
#include "stages/itemsets/store_transactions.hpp"

namespace rasmine::stages {
namespace {

LabelledTransactions read_share(Context& context, const std::string& path) {
  StageTimer timer(context, "read");
  LabelledTransactions share = io::read_fimi(context.comm, path, share_budget_bytes(context));
  timer.add_work(share.transactions.size());
  return share;
}

MinedItemsets mine_share(Context& context, LabelledTransactions share,
                         const DistributedMining& mining) {
  StageTimer timer(context, "mine");
  try {
    MinedItemsets mined = mine_across_ranks(context, std::move(share), mining);
    timer.add_work(mined.tasks);
    return mined;
  } catch (const TooManyItemsets& error) {
    throw InputError(fmt::format(
        "{}. Raise --min-support (now {}), or ask for fewer with --max-length, --closed or "
        "--maximal{}",
        error.what(), mining.options.min_support,
        mining.keeps_sets ? ", or only --count them. The caps are --max-itemsets and --memory"
                          : ". The cap is --max-itemsets"));
  }
}

void append_number(std::uint64_t number, std::string& line) {
  char digits[20];
  line.append(digits, std::to_chars(std::begin(digits), std::end(digits), number).ptr - digits);
}

void write_line(const std::string& line, std::FILE* listing) {
  if (std::fwrite(line.data(), 1, line.size(), listing) != line.size()) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

void write_sets(Context& context, const MinedItemsets& mined, std::FILE* listing) {
  StageTimer timer(context, "list");
  timer.add_work(mined.sets.size());
  std::string line;
  visit_in_order(context.comm, mined.sets, [&](std::span<const Item> items, Support support) {
    line.clear();
    for (const Item item : items) {
      append_number(mined.labels[item], line);
      line += ' ';
    }
    line += '(';
    append_number(support, line);
    line += ")\n";
    write_line(line, listing);
  });
}

// The lift is how many times as often the types come together as they would by chance.
void write_sets_of_types(Context& context, const MinedItemsets& mined,
                         std::span<const EventType> types, std::span<const Support> supports,
                         Support transactions, std::FILE* listing) {
  struct NamedSet {
    double lift = 1;
    Support support = 0;
    std::string names{};
  };
  const auto all = static_cast<double>(transactions);
  std::vector<NamedSet> sets;
  visit_in_order(context.comm, mined.sets, [&](std::span<const Item> items, Support support) {
    NamedSet& set = sets.emplace_back(NamedSet{static_cast<double>(support) / all, support});
    for (const Item item : items) {
      set.lift /= static_cast<double>(supports[mined.labels[item]]) / all;
      set.names += (set.names.empty() ? "" : " + ") + printable(types[mined.labels[item]].name);
    }
  });
  if (!context.comm.is_root()) return;
  std::ranges::stable_sort(sets, std::greater(),
                           [](const NamedSet& set) { return std::pair(set.lift, set.support); });
  write_line(fmt::format("{:>10} {:>10}  types\n", "support", "lift"), listing);
  for (const NamedSet& set : sets) {
    write_line(fmt::format(set.lift < 1e7 ? fmt::runtime("{:>10} {:>10.2f}  {}\n")
                                          : fmt::runtime("{:>10} {:>10.2e}  {}\n"),
                           set.support, set.lift, set.names),
               listing);
  }
}

MiningOptions options_of(const ItemsetsRequest& request, Support transactions) {
  if (transactions == 0) throw InputError(fmt::format("{} holds no transactions", request.path));
  return {request.min_support.among(transactions), request.max_length, request.max_itemsets,
          request.kind};
}

ItemsetsSummary mine_store(Context& context, const ItemsetsRequest& request, std::FILE* listing) {
  const io::Timeline timeline(context.comm, request.path);
  std::optional<StageTimer> timer(std::in_place, context, "read");
  Transactions share = find_transactions(
      context, timeline, request.window == 0 ? kUsualItemsetWindow : request.window, request.scope);
  std::vector<Support> supports(timeline.types().size());
  Support transactions = 0;
  for (std::size_t index = 0; index < share.size(); ++index) {
    transactions += share.weights[index];
    for (const Item type : share[index]) supports[type] += share.weights[index];
  }
  timer->add_work(transactions);
  transactions = context.comm.sum(transactions);
  context.comm.sum_each(std::span(supports));
  timer.reset();
  const MiningOptions options = options_of(request, transactions);
  const MinedItemsets mined =
      mine_share(context, {std::move(share), {}}, {options, listing != nullptr});
  if (listing != nullptr) {
    write_sets_of_types(context, mined, timeline.types(), supports, transactions, listing);
  }
  return {mined.count.to_string(), request.kind, transactions, options.min_support};
}

}  // namespace

ItemsetsSummary mine_path(Context& context, const ItemsetsRequest& request, std::FILE* listing) {
  if (std::filesystem::is_directory(request.path)) return mine_store(context, request, listing);
  if (request.window != 0 || !request.scope.empty()) {
    throw InputError(
        fmt::format("--window and --scope are for a store, and {} is none", request.path));
  }
  LabelledTransactions share = read_share(context, request.path);
  const std::uint64_t transactions = context.comm.sum(share.transactions.size());
  const MiningOptions options = options_of(request, transactions);
  MinedItemsets mined = mine_share(context, std::move(share), {options, listing != nullptr});
  if (listing != nullptr) write_sets(context, mined, listing);
  return {mined.count.to_string(), request.kind, transactions, options.min_support};
}

}  // namespace rasmine::stages
