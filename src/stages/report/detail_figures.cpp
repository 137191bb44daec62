#include <absl/container/flat_hash_map.h>

#include <nlohmann/json.hpp>

#include "stages/report/outage_details.hpp"

namespace rasmine::stages::report {
namespace {

// Of records and of all text in the details, as the page holds them.
constexpr std::size_t kMostDetailBytes = 1'500'000;

// Writes each text once, and counts the bytes that the page will take.
class DetailWriter {
 public:
  explicit DetailWriter(LogPage& page) : page_(page) {}

  std::size_t id_of(const Phrase& phrase) {
    const std::string& text = phrase.text(page_.options.anonymize);
    const auto [entry, is_new] = ids_.try_emplace(text, texts_.size());
    if (is_new) {
      texts_.push_back(phrase);
      bytes_ += io::page_data(texts_.back(), page_.options.anonymize).size();
    }
    return entry->second;
  }

  bool is_full() const { return bytes_ > kMostDetailBytes; }

  // Each is its seconds from `origin`, location, type, whether it is fatal, and message.
  Json records(const std::vector<ShownRecord>& records, Micros origin) {
    Json rows = Json::array();
    for (const ShownRecord& record : records) {
      rows.push_back({floor_divide(record.time, kSecond) - floor_divide(origin, kSecond),
                      id_of(page_.names.node(record.location)),
                      id_of(page_.names.type(record.type)), record.fatal ? 1 : 0,
                      id_of(private_text(record.message))});
    }
    bytes_ += rows.dump().size();
    return rows;
  }

  Json take_texts() { return std::move(texts_); }

 private:
  LogPage& page_;
  absl::flat_hash_map<std::string, std::size_t> ids_;
  Json texts_ = Json::array();
  std::size_t bytes_ = 0;
};

}  // namespace

Json detail_figures(LogPage& page, const NodeMap& map, const OutageDetails& details) {
  DetailWriter writer(page);
  Json nodes = Json::array();
  std::map<std::string_view, std::size_t> indexes;
  const auto index_of = [&](const std::string& name) {
    const auto [entry, is_new] = indexes.emplace(name, nodes.size());
    if (!is_new) return entry->second;
    const NodeDetails& node = details.nodes.at(name);
    nodes.push_back(
        {{"name", page.names.node(name)},
         {"place", writer.id_of(page.names.place(map.rows.level_name(), map.rows.place_of(name)))},
         {"row", map.rows.row_of(name)},
         {"own", node.own_outages},
         {"mass", node.in_mass_failures},
         {"down", node.down_seconds},
         {"victims", node.victims}});
    if (node.latest_records) nodes.back()["records"] = writer.records(*node.latest_records, 0);
    return entry->second;
  };
  for (const auto& [name, node] : details.nodes) {
    if (node.latest_records) index_of(name);
  }

  // Should the records not all fit, those of the repair list and then of the period come first.
  std::vector<const DetailedOutage*> order;
  for (auto outage = details.outages.rbegin(); outage != details.outages.rend(); ++outage) {
    order.push_back(&*outage);
  }
  const Period period = map.views[0].span;
  std::ranges::stable_sort(order, {}, [&](const DetailedOutage* of) {
    return std::tuple(!details.nodes.at(of->outage.node).latest_records,
                      of->outage.start < period.first || of->outage.start > period.last,
                      !of->outage.is_own());
  });
  Json outages = Json::array();
  for (const DetailedOutage* detailed : order) {
    const nodes::Outage& outage = detailed->outage;
    Json row{{"node", index_of(outage.node)},
             {"start", in_seconds(outage.start)},
             {"category", writer.id_of(page.names.category(outage.category))}};
    if (outage.has_length()) row["length"] = in_seconds(outage.length);
    if (outage.end != kNever) row["end"] = in_seconds(outage.end);
    if (outage.awaits_return) row["awaits_return"] = true;
    if (!outage.is_own()) row["mass"] = outage.mass_failure;
    if (detailed->victims > 0) row["victims"] = {detailed->victims, detailed->node_seconds_lost};
    if (!writer.is_full()) {
      row["text"] = writer.id_of(Phrase(outage.reason.empty() ? outage.message : outage.reason,
                                        page.names.type(outage.type)));
      row["records"] = writer.records(detailed->records, outage.start);
    }
    outages.push_back(std::move(row));
  }
  return {{"nodes", nodes}, {"outages", outages}, {"texts", writer.take_texts()}};
}

}  // namespace rasmine::stages::report
