#include "io/slurm/client.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>
#include <re2/re2.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <ctime>

#include "io/files/child_process.hpp"
#include "io/live/folder_cache.hpp"
#include "io/logs/period_list.hpp"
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

// Takes what a command prints. Unlike a pipe, it never fills.
class Capture {
 public:
  Capture() : descriptor_(memfd_create("slurm", MFD_CLOEXEC)) {
    if (descriptor_ < 0) throw std::runtime_error(describe_failure("create", "a file in memory"));
  }
  Capture(const Capture&) = delete;
  ~Capture() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  std::string text() const {
    std::string bytes(std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0), '\0');
    if (pread(descriptor_, bytes.data(), bytes.size(), 0) != std::ssize(bytes))
      throw std::runtime_error(describe_failure("read", "Slurm's answer"));
    return to_utf8(bytes);
  }

 private:
  int descriptor_;
};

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

void run_command(const CommandWords& words, int output, const Capture* answer = nullptr) {
  const File nothing = File::open("/dev/null");
  const Capture errors;
  pid_t child = 0;
  if (const int error = start_child(
          words, {nothing.descriptor(), output, errors.descriptor(), plain_environment()}, child)) {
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
  const std::string said = errors.text();
  const bool is_too_much = RE2::PartialMatch(said, kTooMuch);
  if (status == 0 && !is_too_much && !RE2::PartialMatch(said, kNoAnswer)) return;
  // scontrol explains some failures on its standard output.
  const std::string cause =
      abbreviated(said.empty() && answer != nullptr ? answer->text() : said, 500);
  const std::string message = fmt::format(
      "'{}' {}{}{}", absl::StrJoin(words, " "), status == 0 ? "failed" : describe_ending(status),
      cause.empty() ? "" : ":\n", std::string(absl::StripAsciiWhitespace(cause)));
  if (is_too_much) throw TooMuchAsked(message);
  throw SlurmFailure(message);
}

}  // namespace

std::string ask_slurm(const CommandWords& words) {
  const Capture answer;
  run_command(words, answer.descriptor(), &answer);
  return answer.text();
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
    run_command(words, output.descriptor());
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
    run_command(words, output.descriptor());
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

}  // namespace rasmine::io
