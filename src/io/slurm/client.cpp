#include "io/slurm/client.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <pwd.h>
#include <re2/re2.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <ctime>

#include "io/files/child_process.hpp"
#include "io/logs/period_list.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::io {
namespace {

// slurmdbd holds a whole answer in memory.
constexpr Micros kLongestJobQuery = 30 * kDay;
constexpr Micros kShortestQuery = kMinute;

// The period is longer than MaxQueryTimeRange, or the answer larger than 3 GB.
class TooMuchAsked : public SlurmFailure {
 public:
  using SlurmFailure::SlurmFailure;
};

std::vector<std::string> plain_environment() {
  return {"SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0", "LC_ALL=C",       "SACCT_LOCAL=1",
          "SCONTROL_LOCAL=1",     "SLURM_CLUSTERS",     "SLURM_TOPO_LEN", "SLURM_JSON",
          "SLURM_YAML",           "SLURM_DEBUG_FLAGS",  "SACCT_FORMAT",   "SACCT_FEDERATION",
          "SCONTROL_FEDERATION",  "SCONTROL_SIBLING",   "SCONTROL_FUTURE"};
}

// A command prints into a file in memory, which unlike a pipe never fills.
std::string printed_text(const File& output) {
  return to_utf8(output.bytes_at(0, output.size()));
}

// By the C library, so that it is the very zone in which the command will read it.
std::string as_argument(Micros time) {
  const std::time_t seconds = time / kSecond;
  std::tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 32> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%T", &local)};
}

CommandWords sacct_words(const std::string& start, const std::string& end) {
  const std::string columns =
      "JobID,User,JobName,Submit,Start,End,NNodes,ReqCPUS,Timelimit,Partition,State,NodeList,"
      "Account,ExitCode,AllocTRES,ReqMem,MaxRSS,Cluster,WorkDir";
  return {"sacct",
          "--allusers",
          "--duplicates",
          "--parsable2",
          "--starttime=" + start,
          "--endtime=" + end,
          "--format=" + columns};
}

void run_command(const CommandWords& words, const File& output, bool is_in_memory = false) {
  const File nothing = File::open("/dev/null");
  const File errors = File::in_memory();
  pid_t child = 0;
  if (const int error = start_child(
          words,
          {nothing.descriptor(), output.descriptor(), errors.descriptor(), plain_environment()},
          child)) {
    throw SlurmFailure(
        fmt::format("cannot run {}: {}. Slurm's commands must be on the PATH, as on a login node",
                    words[0], std::strerror(error)));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;

  // The commands report some failures of the daemons, and still exit with 0.
  static const RE2 kTooMuch("Too wide of a date range|exceeds size limit");
  static const RE2 kNoAnswer(
      "(?i)error: (?:slurmdbd|DBD_|Problem talking|Sending PersistInit)|Access/permission denied|"
      "Unable to contact slurm controller|Socket timed out");
  const std::string said = printed_text(errors);
  const bool is_too_much = RE2::PartialMatch(said, kTooMuch);
  if (status == 0 && !is_too_much && !RE2::PartialMatch(said, kNoAnswer)) return;
  // scontrol explains some failures on its standard output.
  const std::string cause =
      abbreviated(said.empty() && is_in_memory ? printed_text(output) : said, 500);
  const std::string message = fmt::format(
      "'{}' {}{}{}", absl::StrJoin(words, " "), status == 0 ? "failed" : describe_ending(status),
      cause.empty() ? "" : ":\n", std::string(absl::StripAsciiWhitespace(cause)));
  if (is_too_much) throw TooMuchAsked(message);
  throw SlurmFailure(message);
}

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

std::string ask_slurm(const CommandWords& words) {
  const File answer = File::in_memory();
  run_command(words, answer, true);
  return printed_text(answer);
}

void ask_in_parts(Micros from, Micros longest, Micros earliest,
                  const std::function<void(const std::string&, const std::string&)>& ask) {
  // A local time is ambiguous for an hour each autumn. The parts still meet, since one ends with
  // the text that the next begins with.
  for (const Micros now = present_time(); from < now;) {
    const Micros to = from + std::min(longest, now - from);
    try {
      ask(as_argument(from), to == now ? "now" : as_argument(to));
      from = to;
    } catch (const TooMuchAsked&) {
      if (to - from <= kShortestQuery) throw;
      longest = (to - from) / 2;
      from = std::max(from, std::min(earliest, now - kSecond));
    }
  }
}

void ask_for_jobs(Micros from, Micros earliest, JobSteps steps, File& output) {
  ask_in_parts(from, kLongestJobQuery, earliest, [&](const auto& start, const auto& end) {
    CommandWords words = sacct_words(start, end);
    if (steps == JobSteps::kWithout) words.emplace_back("--allocations");
    run_command(words, output);
  });
}

void ask_for_numbered_jobs(const std::set<std::int64_t>& numbers, Micros from, File& output) {
  constexpr int kMostInCall = 500;
  for (auto next = numbers.begin(); next != numbers.end();) {
    const auto first = next;
    std::ranges::advance(next, kMostInCall, numbers.end());
    // MaxQueryTimeRange does not apply to a list of jobs.
    CommandWords words = sacct_words(as_argument(from), "now");
    words.push_back("--jobs=" + absl::StrJoin(first, next, ","));
    run_command(words, output);
  }
}

Micros parse_since(const std::string& text, const std::string& zone) {
  static const RE2 kAgo(
      R"((?i)\s*(?:now\s*-\s*)?(\d{1,5})\s*([smhdw])(?:ec(?:ond)?|in(?:ute)?|our|ay|eek)?s?\s*)");
  static const RE2 kSecondsAgo(R"(now-(\d{1,9}))");
  const Micros now = present_time();
  std::int64_t count = 0;
  std::string unit = "s";
  Micros since = 0;
  if (RE2::FullMatch(text, kAgo, &count, &unit) || RE2::FullMatch(text, kSecondsAgo, &count)) {
    constexpr std::array kUnits{kSecond, kMinute, kHour, kDay, 7 * kDay};
    since = now - count * kUnits[std::string_view("smhdw").find(absl::ascii_tolower(unit[0]))];
  } else {
    since = parse_given_time(text, zone);
  }
  if (since >= now) throw InputError(fmt::format("--since: {} is not in the past", text));
  // Slurm takes time 0 for none given.
  return std::max(since, 2 * kDay) / kSecond * kSecond;
}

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
