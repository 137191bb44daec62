#include "stages/nodes/one_clock.hpp"

#include <fmt/core.h>

#include "io/text/shown_zone.hpp"
#include "kernels/base/error.hpp"
#include "mpi/dataflow.hpp"
#include "stages/jobs/job_clock.hpp"

namespace rasmine::stages {
namespace {

// The zone in which the scheduler's stamps would match most often.
io::TimeZone zone_that_fits(std::span<const nodes::MatchedHour> hours, nodes::LogShift shift,
                            const io::TimeZone& read_in) {
  std::vector<io::TimeZone> zones{io::TimeZone("UTC")};
  std::ranges::copy(io::usual_zones(), std::back_inserter(zones));
  const Micros offset = read_in.offset_at(hours.front().hour) + shift.lead;
  if (std::abs(offset) <= 14 * kHour) zones.emplace_back(io::offset_name(offset));
  return std::ranges::max(zones, {}, [&](const io::TimeZone& zone) {
    return nodes::count_matches(hours, shift.pair, [&](Micros time) {
      return zone.offset_at(time) - read_in.offset_at(time);
    });
  });
}

std::string describe_log_shift(const io::Timeline& timeline,
                               std::span<const nodes::MatchedHour> hours, nodes::LogShift shift) {
  const bool are_both_slurms = shift.pair == nodes::LogPair::kTableAndLog;
  const std::string fault = fmt::format(
      "the logs are by different clocks, so outages would count twice: {} is {} {}. ",
      shift.pair == nodes::LogPair::kLogAndNodes ? "the controller's log" : "the event table",
      describe_lead(shift.lead), are_both_slurms ? "the controller's log" : "the nodes' crashes");
  const std::string apart =
      "ingest the logs of each zone in turn into a new store, with --append and their own "
      "--timezone, the site's first";
  if (are_both_slurms) return fault + "To mend that, " + apart;
  return fmt::format(
      "{}Give all of the store's logs, with --force, without --append, and with the zone of the "
      "stamps that name none: --timezone {} fits. If those are in two zones, {}",
      fault, zone_that_fits(hours, shift, timeline.zone()).name(), apart);
}

}  // namespace

void require_one_clock(Context& context, const io::Timeline& timeline,
                       const nodes::LogMatcher& matcher) {
  // Logs of one format are all read in one zone.
  if (timeline.manifest().profiles().size() < 2) return;
  nodes::LogMatcher all;
  for (const nodes::MatchedHour& hour : dist::flattened(context.comm.gather(matcher.hours())))
    all.add(hour);
  const std::vector<nodes::MatchedHour> hours = all.hours();
  std::string fault;
  if (const auto shift = nodes::find_log_shift(hours))
    fault = describe_log_shift(timeline, hours, *shift);
  context.comm.broadcast(fault);
  if (!fault.empty()) throw InputError(fault);
}

}  // namespace rasmine::stages
