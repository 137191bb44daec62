#include "io/slurm/settings.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <pwd.h>
#include <re2/re2.h>
#include <unistd.h>

#include "io/slurm/client.hpp"

namespace rasmine::io {
namespace {

// In lower case. sacctmgr lists slurm.conf's settings and then slurmdbd.conf's, so the last counts.
std::string setting(const std::string& listing, std::string_view name) {
  const RE2 line(fmt::format(R"((?m)^{} *= *(.*\S))", name), RE2::Latin1);
  re2::StringPiece rest(listing);
  std::string value;
  while (RE2::FindAndConsume(&rest, line, &value)) continue;
  return absl::AsciiStrToLower(value);
}

// "12 months", "30 days*" or "NONE".
std::optional<Micros> parse_purge_time(const std::string& text) {
  static const RE2 kAmount(R"(^(\d{1,5}) *([hdm]?))");
  std::int64_t count = 0;
  std::string unit;
  if (!RE2::PartialMatch(text, kAmount, &count, &unit) || count == 0) return std::nullopt;
  return count * (unit == "h" ? kHour : unit == "d" ? kDay : 30 * kDay);
}

bool is_operator(const std::string& user) {
  const std::string level = ask_slurm(
      {"sacctmgr", "--noheader", "--parsable2", "show", "user", user, "format=AdminLevel"});
  return absl::StrContains(level, "Operator") || absl::StrContains(level, "Admin");
}

}  // namespace

std::string SlurmSettings::describe_refusal() const {
  return fmt::format(
      "Slurm's PrivateData hides {0} from {1}. An administrator can lift that with 'sacctmgr "
      "modify user {1} set AdminLevel=Operator'",
      private_data.empty() ? "this" : absl::StrJoin(private_data, ", "), user);
}

std::string SlurmSettings::describe_exemption() const {
  return fmt::format(
      "Slurm's PrivateData hides {} from ordinary users, but {} sees all that was asked",
      absl::StrJoin(private_data, ", "), user);
}

SlurmSettings ask_for_settings() {
  SlurmSettings settings;
  const std::string controller = ask_slurm({"scontrol", "show", "config"});
  std::string database;
  try {
    database = ask_slurm({"sacctmgr", "show", "config"});
  } catch (const SlurmFailure&) {
    // If slurmdbd is out of reach, the next question fails too.
    settings.is_complete = false;
  }
  settings.cluster = setting(controller, "ClusterName");
  settings.events_kept_for = parse_purge_time(setting(database, "PurgeEventAfter"));
  const std::string of_controller = setting(controller, "PrivateData");
  const std::string of_database = setting(database, "PrivateData");
  for (const char* kind : {"jobs", "events", "reservations", "nodes", "partitions"}) {
    if (absl::StrContains(of_controller + of_database, kind)) settings.private_data.insert(kind);
  }

  const uid_t id = getuid();
  const passwd* account = getpwuid(id);
  settings.user = account != nullptr ? account->pw_name : std::to_string(id);
  settings.sees_all = settings.private_data.empty() || id == 0 ||
                      setting(controller, "SlurmUser").ends_with(fmt::format("({})", id)) ||
                      is_operator(settings.user);
  settings.hides_jobs =
      !settings.sees_all &&
      absl::StrContains(of_database.empty() ? of_controller : of_database, "jobs");
  return settings;
}

}  // namespace rasmine::io
