#include <absl/strings/ascii.h>

#include <algorithm>
#include <map>
#include <utility>

#include "io/jobs/job_ending.hpp"
#include "io/jobs/job_formats.hpp"
#include "io/jobs/job_resources.hpp"
#include "kernels/base/text.hpp"
#include "kernels/jobs/attempts.hpp"

// The accounting log of OpenPBS, PBS Professional and Torque:
// "03/14/2024 09:00:00;E;4101.server;user=ann ctime=1710403200 ... Exit_status=0".
namespace rasmine::io {
namespace {

std::optional<Micros> pbs_local_time(std::string_view text) {
  const std::optional<TimeStamp> stamp = parse_time_stamp(text);
  const std::optional<Micros> day = stamp ? stamp->midnight(DateOrder::kMonthFirst) : std::nullopt;
  return day ? std::optional(*day + stamp->time) : std::nullopt;
}

// Torque's record of a rerun has only its stamp to tell when the run ended. That is in the server's
// zone, which it does not name, but the stamps of the file's other records show.
class PbsReruns {
 public:
  // For a record that was written at `seconds` since 1970.
  void note_offset(std::string_view stamp, std::int64_t seconds) {
    constexpr Micros kQuarter = 15 * kMinute;
    constexpr Micros kGreatestOffset = 14 * kHour;
    const std::optional<Micros> local = pbs_local_time(stamp);
    if (!local || std::abs(*local / kSecond - seconds) > kDay / kSecond) return;
    // Zones differ by quarters of an hour. A record that was written late shows nothing.
    const Micros above_least = *local - seconds * kSecond + kGreatestOffset + kMinute;
    const Micros offset = above_least / kQuarter * kQuarter - kGreatestOffset;
    if (above_least < 0 || above_least % kQuarter > 2 * kMinute || offset > kGreatestOffset) return;
    // A late record makes the offset seem greater.
    Micros& known = offsets_.try_emplace(*local / kHour * kHour + kHour / 2, offset).first->second;
    known = std::min(known, offset);
  }

  void add(std::string_view id, std::string_view stamp) {
    if (const std::optional<Micros> local = pbs_local_time(stamp)) {
      reruns_.emplace_back(to_utf8(id), *local);
    }
  }

  // A fragment for each rerun. If no record showed an offset, the given zone is used, if any.
  void flush(JobCollector& collector) {
    for (auto& [id, local] : std::exchange(reruns_, {})) {
      std::optional<Micros> end;
      if (!offsets_.empty()) {
        auto nearest = offsets_.lower_bound(local);
        if (nearest == offsets_.end() ||
            (nearest != offsets_.begin() &&
             local - std::prev(nearest)->first < nearest->first - local)) {
          --nearest;
        }
        end = local - nearest->second;
      } else if (!collector.options().timezone.empty()) {
        end = collector.times().to_utc(local);
      }
      if (!end) continue;
      // The next run may start within the same second.
      jobs::Job fragment = jobs::fragment_of(std::move(id), *end - 1);
      fragment.end = *end;
      collector.add_fragment(std::move(fragment));
    }
  }

 private:
  // By a local time within each hour.
  std::map<Micros, Micros> offsets_;
  std::vector<std::pair<std::string, Micros>> reruns_;
};

bool begins_pbs_record(std::string_view line) {
  const std::size_t end = line.substr(0, 32).find(';');
  return end != line.npos && end >= 19 && line[2] == '/' && line[5] == '/' &&
         end + 2 < line.size() && absl::ascii_isalpha(line[end + 1]) && line[end + 2] == ';';
}

bool shows_pbs(std::string_view line) {
  return begins_pbs_record(line) && (line.find('=') != line.npos || line.find(";R;") != line.npos);
}

class PbsAttributes {
 public:
  explicit PbsAttributes(std::string_view text) {
    while (!(text = trim_front(text)).empty()) {
      const std::string_view rest = text;
      const std::string_view word = take_word(text);
      const std::size_t equals = word.find('=');
      if (equals == word.npos) {
        continue_name(word);
        continue;
      }
      std::string_view value = word.substr(equals + 1);
      const bool is_quoted = value.starts_with('"') || value.starts_with('\'');
      if (const auto close = is_quoted ? rest.find(value[0], equals + 2) : rest.npos;
          close != rest.npos) {
        value = rest.substr(equals + 2, close - equals - 2);
        text = rest.substr(close + 1);
      }
      pairs_.emplace_back(word.substr(0, equals), value);
    }
  }

  std::string_view operator[](std::string_view key) const {
    const auto found = std::ranges::find(pairs_, key, &Pair::first);
    return found == pairs_.end() ? "" : found->second;
  }

  std::string_view first_of(std::initializer_list<std::string_view> keys) const {
    for (const std::string_view key : keys) {
      if (const std::string_view value = (*this)[key]; !value.empty()) return value;
    }
    return "";
  }

 private:
  // Not every server quotes a name that has spaces.
  void continue_name(std::string_view word) {
    if (pairs_.empty()) return;
    auto& [key, value] = pairs_.back();
    if (key == "jobname" || key == "account") value = {value.data(), word.data() + word.size()};
  }

  using Pair = std::pair<std::string_view, std::string_view>;
  std::vector<Pair> pairs_;
};

// Older servers kill for a limit with a signal, just as qdel does.
bool was_killed_for_memory(const PbsAttributes& job) {
  const auto is_past = [&](std::string_view used, std::string_view asked) {
    const double limit = parse_bytes(job[asked]).value_or(0);
    return limit > 0 && parse_bytes(job[used]).value_or(0) > limit;
  };
  return parse_digits(job["Exit_status"]) > 256 &&
         (is_past("resources_used.mem", "Resource_List.mem") ||
          is_past("resources_used.vmem", "Resource_List.vmem"));
}

// The record's own stamp is in the server's zone, which it does not name.
std::string pbs_end_of(const PbsAttributes& job) {
  if (parse_digits(job["end"]) > 0) return std::string(job["end"]);
  const std::int64_t start = parse_digits(job["start"]);
  const std::int64_t ran = parse_job_seconds(job["resources_used.walltime"], 1).value_or(-1);
  return start > 0 && ran >= 0 ? std::to_string(start + ran) : "";
}

// Torque's ncpus is often a queue's default of 1, whatever the job was given.
std::int64_t pbs_cpus_of(const PbsAttributes& job) {
  std::int64_t given = count_or_unknown(job["total_execution_slots"]);
  if (given == jobs::kUnknown) given = count_slots(job["exec_host"]);
  if (given == jobs::kUnknown) given = count_in_chunks(job["Resource_List.nodes"], "ppn");
  return std::max({given, count_or_unknown(job["Resource_List.ncpus"]),
                   count_or_unknown(job["Resource_List.procs"])});
}

std::int64_t pbs_gpus_of(const PbsAttributes& job) {
  if (!job["exec_gpus"].empty()) return count_slots(job["exec_gpus"]);
  return std::max(
      {count_or_unknown(job.first_of({"Resource_List.ngpus", "Resource_List.gpus"})),
       count_in_chunks(job["Resource_List.select"], "ngpus"),
       count_in_chunks(job.first_of({"Resource_List.nodes", "Resource_List.neednodes"}), "gpus")});
}

std::string add_pbs_record(PbsReruns& reruns, std::string_view record, std::uint64_t line,
                           JobCollector& collector) {
  const std::string_view stamp = take_until(record, ";");
  const char type = take_until(record, ";")[0];
  // Started, ended, rerun and aborted. The others tell of no run.
  if (type != 'S' && type != 'E' && type != 'R' && type != 'A') return "";
  JobRow row;
  row[kIdRole] = take_until(record, ";");
  // An array's summary. What follows a dot is the server, and never a step, though it be "batch".
  if (row[kIdRole].find("[]") != std::string_view::npos) {
    collector.count_step();
    return "";
  }
  const PbsAttributes job(record);
  row[kExitStatusRole] = job["Exit_status"];
  const std::string end = type == 'S' ? "" : pbs_end_of(job);
  if (const std::int64_t written = parse_digits(job[type == 'S' ? "start" : "end"]); written > 0) {
    reruns.note_offset(stamp, written);
  }
  if (type == 'R' && (end.empty() || job["ctime"].empty())) {
    if (collector.range()) throw MustBeReadWhole();
    reruns.add(row[kIdRole], stamp);
  }
  // These two may be a bare remark.
  if ((type == 'R' && job["ctime"].empty()) || (type == 'A' && row[kExitStatusRole].empty())) {
    return "";
  }
  if (job["ctime"].empty() || (type == 'E' && (end.empty() || row[kExitStatusRole].empty()))) {
    return "the record lacks its ctime, end or Exit_status; it may have been cut short";
  }
  // Their negative statuses differ. Only Torque names the owner, and it calls a finished job C.
  const bool is_torque = !job["owner"].empty();
  const std::string_view finished = is_torque ? "C" : "F";
  row[kStateRole] = type == 'S'   ? "RUNNING"
                    : type == 'R' ? pbs_state_of_rerun(row[kExitStatusRole], is_torque)
                    : was_killed_for_memory(job) ? "OUT_OF_MEMORY"
                                                 : finished;
  row[kUserRole] = job["user"];
  row[kNameRole] = job["jobname"];
  row[kPartitionRole] = job["queue"];
  row[kAccountRole] = job.first_of({"account", "project"});
  if (row[kAccountRole] == "_pbs_project_default") row[kAccountRole] = "";
  row[kSubmitRole] = job["ctime"];
  row[kStartRole] = job["start"];
  row[kEndRole] = end;
  row[kNodeListRole] = job["exec_host"];
  // nodect counts chunks, several of which may share a host.
  if (row[kNodeListRole].empty()) row[kNodesRole] = job["Resource_List.nodect"];
  const std::string cpus = std::to_string(pbs_cpus_of(job));
  row[kCpusRole] = cpus;
  const std::string limit = as_time_limit(parse_job_seconds(job["Resource_List.walltime"], 1));
  row[kTimeLimitRole] = limit;
  const std::string gpus = std::to_string(pbs_gpus_of(job));
  row[kGpusRole] = gpus;
  row[kMemoryAskedRole] = job["Resource_List.mem"];
  return collector.add_whole_job(row, line);
}

void read_pbs(LineReader& lines, JobCollector& collector) {
  PbsReruns reruns;
  read_records(
      lines, collector,
      {begins_pbs_record, nullptr, "the line does not begin with a time and a record's type"},
      std::bind_front(add_pbs_record, std::ref(reruns)));
  collector.release_held();
  reruns.flush(collector);
}

}  // namespace

const JobFormat kPbsJobs{shows_pbs, read_pbs};

}  // namespace rasmine::io
