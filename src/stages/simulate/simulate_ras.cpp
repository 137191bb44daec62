#include "stages/simulate/simulate.hpp"

#include <nlohmann/json.hpp>

#include "io/files/file.hpp"
#include "kernels/simulate/ras_lines.hpp"

namespace rasmine::stages {
namespace {

using nlohmann::ordered_json;
using namespace simulate;

ordered_json describe(Period period) {
  return {{"first", format_time(period.first)}, {"last", format_time(period.last)}};
}

ordered_json describe_rules(const RasPlan& plan) {
  ordered_json rules = ordered_json::array();
  for (std::size_t index = 0; index < plan.rule_counts.size(); ++index) {
    const PlantedRule& rule = planted_rules()[index];
    std::vector<std::string_view> body;
    for (const RasMessage* step : rule.body) body.push_back(step->type);
    rules.push_back({{"body", body},
                     {"head", rule.head->type},
                     {"confidence", rule.confidence},
                     {"chains", plan.rule_counts[index].chains},
                     {"failures", plan.rule_counts[index].failures}});
  }
  return rules;
}

ordered_json describe_episodes(const RasPlan& plan) {
  ordered_json episodes = ordered_json::array();
  for (const Episode& episode : plan.episodes) {
    episodes.push_back(
        {{"kind", episode.local ? "place" : "rate"},
         {"type", episode.message->type},
         {"location", location_name(plan.machine.reporter(Reporter::kNodeCard), episode.chip)},
         {"signal", describe(episode.signal)},
         {"failure", describe(episode.failure)},
         {"probability", episode.probability}});
  }
  return episodes;
}

ordered_json describe_incidents(const RasPlan& plan) {
  constexpr std::string_view kCauses[] = {"none", "precursors", "earlier-failure", "episode"};
  ordered_json incidents = ordered_json::array();
  for (const PlannedEvent& first : planned_incidents(plan)) {
    incidents.push_back(
        {{"time", format_time(first.time)},
         {"type", first.message->type},
         {"location", location_name(plan.machine.reporter(first.message->reporter), first.chip)},
         {"cause", kCauses[static_cast<std::size_t>(first.cause)]}});
  }
  return incidents;
}

ordered_json describe_truth(const RasPlan& plan, const SimulateRasOptions& options,
                            std::uint64_t fatal_records) {
  std::map<std::string, std::uint64_t> fatal_events;
  for (const PlannedEvent& event : plan.events) {
    if (event.message->fatal()) ++fatal_events[std::string(event.message->category)];
  }
  return {{"scenario", name_of(options.scenario)},
          {"seed", options.seed},
          {"records", options.records + plan.routine_records()},
          {"fatal_records", fatal_records},
          {"fatal_events", fatal_events},
          {"unprovoked_incidents_per_day", plan.unprovoked_incidents_per_day},
          {"follow_up_probability", options.scenario == Scenario::kPaper ? kFollowUpChance : 0},
          {"rules", describe_rules(plan)},
          {"episodes", describe_episodes(plan)},
          {"incidents", describe_incidents(plan)}};
}

}  // namespace

SimulatedRas simulate_ras(const Context& context, const SimulateRasOptions& options) {
  const std::string truth = options.output + ".truth.json";
  if (!options.force) {
    require_simulated_or_new(options.output);
    require_simulated_or_new(truth);
  }
  io::AtomicFile log(options.output);
  const RasPlan plan =
      plan_ras_log(options.scenario, options.records, options.seed, options.machine);
  const std::uint64_t records = options.records + plan.routine_records();
  Progress progress(context, "simulate");
  write_ras_lines(plan, [&](std::string_view lines, std::uint64_t records_so_far) {
    log.write(lines);
    progress.update(records_so_far, records);
  });

  SimulatedRas result{.log = options.output,
                      .truth = truth,
                      .records = records,
                      .incidents = planned_incidents(plan).size(),
                      .days = (plan.events.back().time - plan.events.front().time) / kDay + 1};
  if (plan.routine_records() > 0) result.days = (plan.period.last - plan.period.first) / kDay;
  for (const PlannedEvent& event : plan.events) {
    if (event.message->fatal()) result.fatal_records += event.records;
  }
  io::write_file(truth, describe_truth(plan, options, result.fatal_records).dump(1) + '\n');
  log.commit();
  return result;
}

}  // namespace rasmine::stages
