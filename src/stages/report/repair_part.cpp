#include <nlohmann/json.hpp>

#include "io/results/json.hpp"
#include "kernels/base/shortlist.hpp"
#include "kernels/base/text.hpp"
#include "kernels/ranking/repair_list.hpp"
#include "mpi/dataflow.hpp"
#include "stages/inspect/search.hpp"
#include "stages/report/log_page.hpp"

namespace rasmine::stages::report {
namespace {

constexpr std::size_t kMostNewTypes = 50;
constexpr std::size_t kLongestReason = 300;

struct NewType {
  std::uint32_t type = 0;
  Micros time = 0;
  std::string location;
  std::string message;
  RASMINE_FIELDS(type, time, location, message)
};

}  // namespace

Json describe_repair_list(LogPage& page, const ranking::RepairList& list, WrittenReport& written) {
  auto& shown = written.repair_list.emplace(list.nodes);
  shown.resize(std::min(shown.size(), kMostListedNodes));
  const bool anonymize = page.options.anonymize;
  Json rows = Json::array();
  for (ranking::ListedNode& node : shown) {
    const Phrase name = page.names.node(node.node);
    node.node = name.text(anonymize);
    if (anonymize) node.reasons = node.anonymous_reasons;
    node.anonymous_reasons.resize(node.reasons.size());
    Json reasons = Json::array();
    for (std::size_t i = 0; i < node.reasons.size(); ++i) {
      node.reasons[i] = abbreviated(printable(node.reasons[i]), kLongestReason);
      reasons.push_back(Phrase(node.reasons[i], Phrase::own(node.anonymous_reasons[i])));
    }
    Json& row = rows.emplace_back(io::to_json(node));
    row.erase("anonymous_reasons");
    row.update({{"node", name}, {"reasons", reasons}});
  }
  Json figures{{"at", in_seconds(list.at.micros)},
               {"horizon_seconds", list.horizon_seconds},
               {"count", list.nodes.size()},
               {"nodes", rows},
               {"verdict", ranking::verdict_on(list)},
               {"fallback", Phrase::own(list.fallback.value_or(""))}};
  if (const ranking::RankerScore* risk = list.rankers.find(name_of(ranking::kRisk))) {
    figures["hits"] = risk->hits;
    figures["failing"] = risk->failing;
  }
  if (shown.size() == list.nodes.size()) figures["host_list"] = Phrase(list.host_list, "");
  return figures;
}

Json describe_new_types(Context& context, LogPage& page, const ReportPeriod& period) {
  const io::Timeline& timeline = page.timeline;
  const auto comes_first = [&](const NewType& one, const NewType& other) {
    const auto order = [&](const NewType& of) {
      return std::tuple(!timeline.types()[of.type].fatal, ~timeline.type_counts()[of.type].records,
                        of.type);
    };
    return order(one) < order(other);
  };
  Shortlist<NewType> own(kMostNewTypes, comes_first);
  std::uint64_t count = 0;
  const RunQuery query{period.covered.first, period.covered.last + 1};
  find_new_types(context, timeline, query, [&](const Block& block) {
    count += block.pieces.size();
    for (const Piece& piece : block.pieces) {
      own.offer({piece.type, piece.first, excerpt(block.locations[piece.location]),
                 excerpt(block.messages[piece.message])});
    }
  });
  Json figures{{"count", context.comm.sum(count)}, {"rows", Json::array()}};
  Shortlist<NewType> all(kMostNewTypes, comes_first);
  dist::for_each_on_root(context, own.take(), [&](const NewType& found) { all.offer(found); });
  for (const NewType& found : all.take()) {
    const EventType& type = timeline.types()[found.type];
    Json row{{"time", in_seconds(found.time)},
             {"location", page.names.node(found.location)},
             {"type", page.names.type(type.name)},
             {"category", page.names.category(type.category)},
             {"fatal", type.fatal},
             {"records", timeline.type_counts()[found.type].records},
             {"message", private_text(found.message)}};
    figures["rows"].push_back(std::move(row));
  }
  return figures;
}

}  // namespace rasmine::stages::report
