#include "stages/slurm/slurm_fetch.hpp"

#include <fmt/core.h>

#include "io/files/access.hpp"
#include "io/jobs/recent_runs.hpp"
#include "io/nodes/inventory_file.hpp"
#include "io/slurm/client.hpp"
#include "io/slurm/node_tables.hpp"
#include "io/store/manifest_file.hpp"
#include "io/store/site_zone.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/jobs/attempts.hpp"
#include "mpi/serialize.hpp"

namespace rasmine::stages {
namespace {

namespace fs = std::filesystem;

constexpr Micros kDefaultHistory = 365 * kDay;
// The controller queues its records while slurmdbd is away, so they can arrive late.
constexpr Micros kOverlap = 3 * kDay;

// What all ranks need to know of the answers. A path is empty if there is no such file.
struct FetchedFiles {
  std::string timezone, inventory, jobs;
  std::vector<std::string> tables;
  RASMINE_FIELDS(timezone, inventory, jobs, tables)
};

// All ranks see it, as they will see the store, which may not exist yet.
fs::path nearest_folder(const fs::path& store) {
  fs::path folder = fs::absolute(store);
  while (!fs::is_directory(folder)) folder = folder.parent_path();
  return folder;
}

// A refusal does not say that PrivateData is its cause.
template <class Ask>
void explaining_refusals(const io::SlurmSettings& settings, Ask ask) {
  try {
    ask();
  } catch (const io::SlurmFailure& failure) {
    const std::string message = failure.what();
    if (settings.sees_all && message.find("ermission denied") == message.npos) throw;
    throw InputError(fmt::format("{}\n{}", message, settings.describe_refusal()));
  }
}

// Their submit times and ids.
using AttemptKeys = std::set<std::pair<Micros, std::string>>;

// They are mostly among the latest, so the search goes backwards.
AttemptKeys unfinished_attempts(const io::JobStore& store) {
  constexpr std::uint64_t kRowsInStep = 100'000;
  std::uint64_t count = 0;
  for (const auto& [state, of_state] : store.info().states) {
    if (jobs::is_active_state(state)) count += of_state;
  }
  AttemptKeys attempts;
  for (std::uint64_t end = store.info().jobs; end > 0 && attempts.size() < count;) {
    const std::uint64_t begin = end - std::min(end, kRowsInStep);
    store.scan(begin, end, [&](jobs::Job&& job) {
      if (jobs::is_active_state(job.state)) attempts.emplace(job.submit, std::move(job.id));
    });
    end = begin;
  }
  return attempts;
}

// The root's questions for one store.
class SlurmQuery {
 public:
  SlurmQuery(const Context& context, fs::path store, const std::string& since,
             const std::string& given_zone)
      : context_(context), store_(std::move(store)) {
    const auto manifest = io::try_read_manifest(io::StorePaths{store_}.manifest());
    has_logs_ = manifest && !manifest->blocks.empty();
    zone_ = given_zone.empty() ? io::site_zone(store_, manifest.value_or(io::Manifest()))
                               : io::TimeZone(given_zone);
    if (given_zone.empty() && !has_logs_ && zone_.is_utc()) {
      zone_ = io::TimeZone("local");
      // Where this machine runs on UTC, the logs' offsets may still tell the site's zone.
      if (!zone_.is_utc()) files.timezone = zone_.name();
    }
    if (!since.empty()) since_ = io::parse_since(since, zone_.name());
    settings = io::ask_for_settings();
    if (!settings.is_complete) {
      context_.notice("'sacctmgr show config' failed, so slurmdbd's settings are not known");
    }
    for (const io::SlurmRow& row : io::SlurmTable::of_events(store_).observed()) {
      if (row.cluster != settings.cluster) {
        throw InputError(fmt::format("{} holds the cluster {}, and this is {}; use another store",
                                     store_.string(), row.cluster, settings.cluster));
      }
      asked_ = Period{std::min(row.start, asked_ ? asked_->first : kNever),
                      std::max(row.end, asked_ ? asked_->last : kLongAgo)};
    }
    from_ = asked_ ? resuming(asked_->last) : since_.value_or(now_ - kDefaultHistory);
  }

  // Slurm's times are true, so local times that were taken for UTC would make each outage two.
  void require_known_zone() const {
    const io::TimeZone local("local");
    if (asked_ || !has_logs_ || !zone_.is_utc() || local.is_utc()) return;
    throw InputError(fmt::format(
        "the logs in {0} were read as UTC, and this machine is on {1}. If they are in UTC, pass "
        "--timezone UTC. If not, give all of them again with --force --timezone {1}",
        store_.string(), local.name()));
  }

  void ask_about_nodes() {
    events_ = io::ask_for_events(from_);
    reservations_ = io::ask_for_reservations(from_, settings.cluster);
    // One that has not ended may yet be cut short, so only its past is certain.
    std::erase_if(reservations_, [&](const io::SlurmRow& row) { return row.start >= now_; });
    for (io::SlurmRow& row : reservations_) row.end = std::min(row.end, now_);
    if (!events_.empty()) first_record_ = events_.front().start;
    // Slurm's own rows, which name no node, begin when the cluster first registered.
    const bool has_registration =
        std::erase_if(events_, [](const io::SlurmRow& row) { return row.subject.empty(); }) > 0;
    if (has_registration && !settings.events_kept_for) no_jobs_before_ = first_record_;
  }

  void ask_for_inventory(const fs::path& path) {
    io::File::create(path).write(io::ask_for_inventory());
    io::read_inventory(path);
    files.inventory = path;
  }

  void ask_for_jobs(const fs::path& path, const IngestJobsOptions& options, bool with_events) {
    Micros from = asked_ ? std::min(asked_->first, from_) : from_;
    AttemptKeys unfinished;
    if (io::has_job_store(store_)) {
      const io::JobStore store(store_);
      unfinished = unfinished_attempts(store);
      const io::JobStoreInfo info = io::BelievedJobs(store).info();
      from = resuming(options.force ? info.submitted.first : info.last_event);
      if (with_events) from = std::min(from, from_);
    }
    io::File dump = io::File::create(path);
    io::ask_for_jobs(from, no_jobs_before_, io::JobSteps::kWith, dump);
    // An answer that cannot be read must fail now, before the events are stored.
    const io::JobSink note = [&](jobs::Job&& job) {
      files.jobs = path;
      first_record_ = std::min(first_record_, job.submit);
      unfinished.erase({job.submit, job.id});
    };
    io::read_job_file(path, options.read, note);
    std::set<std::int64_t> numbers;
    for (const auto& attempt : unfinished) numbers.insert(jobs::number_of_id(attempt.second));
    numbers.erase(jobs::kUnknown);
    if (!numbers.empty()) {
      io::ask_for_numbered_jobs(numbers, unfinished.begin()->first - kHour, dump);
      if (files.jobs.empty()) io::read_job_file(path, options.read, note);
    }
    if (!files.jobs.empty()) return;
    const std::string lack = fmt::format("Slurm has no jobs since {}", zone_.minute(from));
    if (!with_events) throw InputError(lack);
    context_.notice(lack);
  }

  void store_tables() {
    Micros first = std::max(from_, std::min(first_record_, asked_ ? asked_->first : now_));
    if (settings.events_kept_for) first = std::max(first, now_ - *settings.events_kept_for);
    events_.push_back(io::SlurmTable::observed_row(settings.cluster, {first, now_}));
    // The events come last, since they say that the period need not be asked about again.
    add_rows(io::SlurmTable::of_reservations(store_), reservations_);
    add_rows(io::SlurmTable::of_events(store_), events_);
  }

  io::SlurmSettings settings;
  FetchedFiles files;

 private:
  // A later --since would leave a hole, and in it the ends of what was still going on.
  Micros resuming(Micros last) const {
    last = std::min(last, now_ - kSecond);
    const Micros floor = asked_ ? std::min(last, asked_->first) : kLongAgo;
    return std::min(since_.value_or(kNever), std::max(last - kOverlap, floor));
  }

  void add_rows(io::SlurmTable table, const std::vector<io::SlurmRow>& rows) {
    table.add(rows, zone_);
    if (fs::exists(table.path())) files.tables.push_back(table.path());
  }

  const Context& context_;
  fs::path store_;
  io::TimeZone zone_{"UTC"};
  bool has_logs_ = false;
  Micros now_ = io::present_time() / kSecond * kSecond;
  std::optional<Micros> since_;
  // By earlier runs.
  std::optional<Period> asked_;
  Micros from_ = 0;
  Micros first_record_ = kNever;
  Micros no_jobs_before_ = kLongAgo;
  std::vector<io::SlurmRow> events_, reservations_;
};

void check_inputs(const IngestOptions* logs, const IngestJobsOptions* jobs) {
  if (jobs != nullptr) io::expand_inputs(jobs->inputs);
  if (logs == nullptr) return;
  io::expand_inputs(logs->logs);
  if (!logs->reading.time_format.empty() || !logs->reading.columns.empty()) {
    throw InputError(
        "--time-format and --column would also apply to what Slurm says. Put them in a profile, "
        "or add those logs with 'ingest --append'");
  }
}

}  // namespace

SlurmFetch::SlurmFetch(Context& context, const SlurmOptions& options, const fs::path& store,
                       IngestOptions* logs, IngestJobsOptions* jobs) {
  if (!options.asks) return;
  mpi::Communicator& comm = context.comm;
  const StageTimer timer(context, "ask slurm");
  std::string& timezone = logs != nullptr ? logs->reading.timezone : jobs->read.timezone;
  std::optional<SlurmQuery> query;
  if (comm.is_root()) {
    check_inputs(logs, jobs);
    io::note_private_input();
    const io::SlurmSettings& settings =
        query.emplace(context, store, options.since, timezone).settings;
    if (logs == nullptr && settings.hides_jobs) throw InputError(settings.describe_refusal());
    if (logs != nullptr && timezone.empty()) query->require_known_zone();
    const fs::path& folder = folder_.emplace(nearest_folder(store) / ".rasmine-").path();
    explaining_refusals(settings, [&] {
      if (logs != nullptr) query->ask_about_nodes();
      if (logs != nullptr && logs->nodes_file.empty()) query->ask_for_inventory(folder / "nodes");
      if (jobs != nullptr && !settings.hides_jobs)
        query->ask_for_jobs(folder / "sacct", *jobs, logs != nullptr);
    });
    if (jobs != nullptr && settings.hides_jobs) {
      context.notice("going on without jobs. " + settings.describe_refusal());
    } else if (!settings.private_data.empty()) {
      context.notice(settings.describe_exemption());
    }
  }
  comm.vote();

  lock_.emplace(comm, store);
  FetchedFiles files;
  if (query) {
    if (logs != nullptr) query->store_tables();
    files = query->files;
  }
  mpi::broadcast_object(comm, files);
  if (!files.timezone.empty()) timezone = files.timezone;
  if (logs != nullptr) {
    logs->logs.insert(logs->logs.end(), files.tables.begin(), files.tables.end());
    if (!files.inventory.empty()) logs->nodes_file = files.inventory;
    logs->append = !logs->force;
  }
  if (jobs != nullptr) {
    if (!files.jobs.empty()) jobs->inputs.push_back(files.jobs);
    jobs->append = !jobs->force;
  }
}

std::string fetch_recent_runs(const Context& context, const std::string& since) {
  const Micros from = io::parse_since(since, "local");
  const io::TemporaryFolder folder;
  const fs::path path = folder.path() / "sacct";
  io::File dump = io::File::create(path);
  io::ask_for_jobs(from, from, io::JobSteps::kWithout, dump);
  std::vector<jobs::Job> attempts;
  io::JobReadOptions options;
  options.timezone = "local";
  report_job_file(context, io::read_job_file(path, options, [&](jobs::Job&& job) {
                    attempts.push_back(std::move(job));
                  }));
  jobs::merge_attempts(attempts);
  jobs::settle_attempts(attempts);
  // A job that has not ended is no evidence, and one that ends far ahead has a wrong clock.
  const Micros latest = io::present_time() + kHour;
  std::erase_if(attempts, [&](const jobs::Job& job) { return job.end > latest; });
  return io::recent_runs_text(attempts);
}

}  // namespace rasmine::stages
