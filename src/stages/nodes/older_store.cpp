#include "stages/nodes/older_store.hpp"

#include <fmt/core.h>

#include "kernels/base/text.hpp"

namespace rasmine::stages {
namespace {

std::vector<std::string> logs_of_profile(const io::Timeline& timeline, std::string_view profile) {
  std::vector<std::string> paths;
  for (const io::Source& source : timeline.manifest().sources) {
    if (source.format.profile.ends_with(profile)) paths.push_back(source.path);
  }
  std::ranges::sort(paths);
  return paths;
}

std::string describe_lack(const io::Timeline& timeline, std::string_view what,
                          const std::vector<std::string>& logs) {
  return fmt::format(
      "outages need {}, which an earlier release did not keep when it read {}{}. Ingest all logs "
      "again with 'rasmine ingest LOG... --store {} --force' and the same options",
      what, logs.at(0), logs.size() > 1 ? " and " + counted(logs.size() - 1, "other log") : "",
      timeline.paths().store.string());
}

}  // namespace

void require_states(const io::Timeline& timeline) {
  const std::vector<std::string> logs = timeline.logs_without_states();
  if (logs.empty()) return;
  throw TooLittleData(describe_lack(timeline, "the ends, boots and returns to service", logs));
}

void require_no_doubt(const io::Timeline& timeline, const Doubt& doubt, Micros since) {
  const Micros until = std::max(doubt.log_until, doubt.table_until);
  if (until == kLongAgo || until < since) return;
  const bool is_table = until == doubt.table_until;
  std::vector<std::string> logs = logs_of_profile(timeline, is_table ? "sacctmgr" : "slurmctld");
  // Slurm's lines may be in a syslog too.
  if (logs.empty()) logs = logs_of_profile(timeline, "");
  throw TooLittleData(fmt::format(
      "{}. If they are gone, 'outages --since {}' gives the figures of later days",
      describe_lack(timeline,
                    is_table ? "the ends of power saving" : "some of the controller's lines", logs),
      timeline.zone().date(until + kDay)));
}

}  // namespace rasmine::stages
