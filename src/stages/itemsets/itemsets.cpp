#include "stages/itemsets/itemsets.hpp"

#include <absl/strings/str_cat.h>
#include <fmt/core.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "io/itemsets/fimi_reader.hpp"
#include "kernels/base/text.hpp"
#include "stages/itemsets/distributed_miner.hpp"
#include "stages/itemsets/store_transactions.hpp"

namespace rasmine::stages {
namespace {

LabelledTransactions read_share(Context& context, const std::string& path) {
  StageTimer timer(context, "read");
  LabelledTransactions share = io::read_fimi(context.comm, path, share_budget_bytes(context));
  timer.add_work(share.transactions.size());
  return share;
}

ItemsetsSummary mine_share(Context& context, const ItemsetsRequest& request,
                           LabelledTransactions share, Support transactions,
                           const ListItemset& list) {
  if (transactions == 0) throw InputError(fmt::format("{} holds no transactions", request.path));
  const MiningOptions options{request.min_support.among(transactions), request.max_length,
                              request.max_itemsets, request.kind};
  try {
    return {mine_across_ranks(context, std::move(share), options, list).to_string(), request.kind,
            transactions, options.min_support};
  } catch (const TooManyItemsets& error) {
    throw InputError(fmt::format(
        "{}. Raise --min-support (now {}), or ask for fewer with --max-length, --closed or "
        "--maximal{}",
        error.what(), options.min_support,
        list ? ", or only --count them. The caps are --max-itemsets and --memory"
             : ". The cap is --max-itemsets"));
  }
}

void write_line(const std::string& line, std::FILE* listing) {
  if (std::fwrite(line.data(), 1, line.size(), listing) != line.size()) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

struct NamedSet {
  // How many times as often the types come together as they would by chance.
  double lift = 1;
  Support support = 0;
  std::string names{};
};

void write_sets_of_types(std::vector<NamedSet> sets, std::FILE* listing) {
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
  std::vector<NamedSet> sets;
  const auto name = [&](std::span<const std::uint64_t> types, Support support) {
    const auto all = static_cast<double>(transactions);
    NamedSet& set = sets.emplace_back(NamedSet{static_cast<double>(support) / all, support});
    for (const std::uint64_t type : types) {
      set.lift /= static_cast<double>(supports[type]) / all;
      set.names += (set.names.empty() ? "" : " + ") + printable(timeline.types()[type].name);
    }
  };
  ItemsetsSummary summary = mine_share(context, request, {std::move(share), {}}, transactions,
                                       listing != nullptr ? name : ListItemset());
  if (listing != nullptr && context.comm.is_root()) write_sets_of_types(std::move(sets), listing);
  return summary;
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
  std::string line;
  const auto write = [&](std::span<const std::uint64_t> labels, Support support) {
    line.clear();
    for (const std::uint64_t label : labels) absl::StrAppend(&line, label, " ");
    absl::StrAppend(&line, "(", support, ")\n");
    write_line(line, listing);
  };
  return mine_share(context, request, std::move(share), transactions,
                    listing != nullptr ? write : ListItemset());
}

}  // namespace rasmine::stages
