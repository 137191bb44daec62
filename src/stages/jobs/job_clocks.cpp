#include "stages/jobs/job_clocks.hpp"

#include <absl/container/flat_hash_set.h>
#include <absl/time/clock.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <map>
#include <set>

#include "io/store/manifest_file.hpp"
#include "io/store/segment_folder.hpp"
#include "io/store/site_zone.hpp"
#include "io/text/shown_zone.hpp"
#include "kernels/base/text.hpp"
#include "mpi/dataflow.hpp"

namespace rasmine::stages {
namespace {

using io::ZoneSource;

constexpr std::size_t kMostSignatures = 1 << 15;

std::string name_unless_utc(const io::TimeZone& zone) {
  return zone.is_utc() ? "" : zone.name();
}

// A pipe is being written now.
Micros last_written(const std::string& file) {
  struct stat status {};
  const bool is_file = ::stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode);
  return is_file ? status.st_mtime * kSecond : absl::ToUnixMicros(absl::Now());
}

// A job that came once shows nothing of the clocks.
std::vector<JobSignature> those_seen_twice(std::span<JobSignature> signatures) {
  std::ranges::sort(signatures, {}, &JobSignature::hash);
  std::vector<JobSignature> repeated;
  dist::for_each_group<JobSignature>(signatures, &JobSignature::hash, [&](auto job) {
    if (job.size() > 1) repeated.insert(repeated.end(), job.begin(), job.end());
  });
  return repeated;
}

}  // namespace

JobClocks::JobClocks(Context& context, Options options, const std::vector<std::string>& files)
    : context_(context), options_(std::move(options)) {
  std::string site;
  if (context.comm.is_root()) {
    const io::Manifest logs = io::has_log_store(options_.store)
                                  ? io::read_store_manifest(options_.store)
                                  : io::Manifest();
    site = io::readable_site_zone(options_.store, logs);
    has_log_ = !logs.blocks.empty();
  }
  has_log_ = context.comm.any(has_log_);
  context.comm.broadcast(site);
  site_ = io::TimeZone(site);

  const io::JobStoreInfo* before = options_.before;
  const bool has_own_zone =
      before != nullptr && before->zone.source != ZoneSource::kStated && !before->zone.follows_site;
  const io::TimeZone zone(!options_.given.empty() ? options_.given
                          : has_own_zone          ? before->timezone
                                                  : site);
  const io::ZoneEvidence evidence{
      options_.given.empty() ? ZoneSource::kAssumed : ZoneSource::kGiven,
      options_.given.empty() && !has_own_zone};
  for (const std::string& file : files) {
    clocks_.push_back(
        {file == "-" ? "standard input" : file, zone, zone, evidence, false, clocks_.size()});
  }
  if (options_.kept != nullptr) {
    const io::JobStoreInfo& info = options_.kept->info();
    const io::TimeZone stored(info.timezone);
    clocks_.push_back(
        {"the store " + options_.store.string(), stored, stored, info.zone, true, clocks_.size()});
  }
  start_again();
}

io::TimeZone JobClocks::local_zone() const {
  const auto local =
      std::ranges::find_if(clocks_, [](const JobClock& clock) { return !clock.zone.is_utc(); });
  return local == clocks_.end() ? site_ : local->zone;
}

void JobClocks::add(std::size_t file, const jobs::Job& job) {
  if (job.submit == kNever) return;
  if (signatures_->wants(signature_hash(job))) signatures_->add(signature_of(job, file));
  if (has_log_) log_check_.add(file, job);
}

void JobClocks::start_again() {
  signatures_.emplace(kMostSignatures);
  log_check_ = {};
}

// Notes which files state their zone, and puts the times that follow the site zone into it.
void JobClocks::take_in(const std::vector<IngestedFile>& files) {
  io::StampSurvey stamps;
  for (std::size_t i = 0; i < files.size(); ++i) {
    stamps.merge(files[i].summary.stamps);
    if (!files[i].summary.stamps.has_local()) clocks_[i].evidence = {ZoneSource::kStated};
  }
  if (site_.is_utc() && options_.given.empty()) shown_ = io::shown_zone(stamps, "").name;
  if (!shown_.empty() && has_log_) {
    const io::Manifest logs = io::read_store_manifest(context_.comm, options_.store);
    if (io::read_options_from_json(logs.read_options_json).site_zone_is_given) {
      shown_.clear();
    } else if (!io::zones_agree(site_, io::TimeZone(shown_), io::stamps_of(logs).local())) {
      throw InputError(fmt::format(
          "the logs' time stamps without a zone were read in UTC, but the offsets of these jobs "
          "fit {0}. Ingest all logs of {1} again, with --timezone {0}, or with --timezone UTC if "
          "that is right",
          shown_, options_.store.string()));
    }
  }
  if (!shown_.empty()) site_ = io::TimeZone(shown_);
  for (JobClock& clock : clocks_) {
    if (clock.evidence.follows_site && clock.evidence.source == ZoneSource::kAssumed)
      clock.zone = site_;
  }
}

// Reads only the blocks near the signatures, which an append mostly writes anew anyway.
void JobClocks::add_stored_signatures(std::vector<JobSignature>& signatures) {
  mpi::Communicator& comm = context_.comm;
  const io::JobStore& store = *options_.kept;
  std::vector<std::uint64_t> hashes;
  std::vector<std::uint64_t> near(store.index().blocks.size());
  for (const JobSignature& job : signatures) {
    hashes.push_back(job.hash);
    const std::size_t last = store.index().block_at(job.submit + kWidestOffset);
    for (std::size_t i = store.index().block_at(job.submit - kWidestOffset); i <= last; ++i) {
      near[i] = 1;
    }
  }
  comm.sum_each(near);
  hashes = dist::concatenate(comm, std::move(hashes));
  const absl::flat_hash_set<std::uint64_t> wanted(hashes.begin(), hashes.end());
  dist::HashSample<JobSignature> stored(4 * kMostSignatures);
  for (std::size_t block = 0; block < near.size(); ++block) {
    if (near[block] == 0) continue;
    const mpi::Share share = dist::share_of(comm, store.index().blocks[block].jobs);
    const std::uint64_t first = store.first_row_of(block);
    store.scan(first + share.begin, first + share.end, [&](jobs::Job&& job) {
      const std::uint64_t hash = signature_hash(job);
      if (wanted.contains(hash) && stored.wants(hash))
        stored.add(signature_of(job, clocks_.size() - 1));
    });
  }
  std::ranges::copy(stored.finish(comm), std::back_inserter(signatures));
}

// West of Greenwich, a fresh dump in UTC seems to have jobs that were submitted after it was made.
void JobClocks::move_dumps_from_future(std::span<const JobSignature> own) {
  mpi::Communicator& comm = context_.comm;
  std::vector<Micros> latest(clocks_.size(), kLongAgo);
  for (const JobSignature& job : own) latest[job.clock] = std::max(latest[job.clock], job.submit);
  latest = dist::all_reduce(comm, std::move(latest), [](auto& kept, const auto& more) {
    std::ranges::transform(kept, more, kept.begin(), std::ranges::max);
  });
  std::vector<Micros> written(clocks_.size());
  if (comm.is_root())
    std::ranges::transform(clocks_, written.begin(), last_written, &JobClock::name);
  comm.broadcast(written);
  const io::TimeZone utc("");
  for (std::size_t i = 0; i < clocks_.size(); ++i) {
    const JobClock& clock = clocks_[i];
    if (clock.is_store || latest[i] == kLongAgo || !can_move(clocks_, clock.group) ||
        surest_source(clocks_, clock.group) != ZoneSource::kAssumed) {
      continue;
    }
    const Micros bound = written[i] + 15 * kMinute;
    if (clock.change()(latest[i]) > bound && ZoneChange(clock.read_in, utc)(latest[i]) <= bound)
      move_group(clocks_, clock.group, utc);
  }
}

void JobClocks::add_stored_jobs(LogClockCheck& check) const {
  dist::scan(context_.comm, *options_.kept, options_.kept->info().jobs,
             [&](jobs::Job&& job) { check.add(clocks_.size() - 1, job); });
}

// If a file proves not to be in the zone that was assumed, earlier dumps may not have been either.
void JobClocks::doubt_stored_jobs() {
  const JobClock& stored = clocks_.back();
  const auto moved = std::ranges::find_if(clocks_, [&](const JobClock& clock) {
    return clock.has_moved() && clock.zone.rules() != stored.zone.rules() &&
           clock.read_in.rules() == stored.zone.rules();
  });
  if (moved == clocks_.end() || surest_source(clocks_, stored.group) != ZoneSource::kAssumed)
    return;
  LogClockCheck check;
  add_stored_jobs(check);
  const std::vector<std::vector<std::size_t>> groups{{stored.group}};
  const std::string fault = check.correct(context_, options_.store, site_, clocks_, groups, true);
  if (!fault.empty()) throw InputError(fault);
  if (check.has_match() || stored.zone.rules() == moved->zone.rules()) return;
  throw InputError(fmt::format(
      "the times in {0} are in {1}, but the jobs in {2} were read in {3}, and nothing bears that "
      "out. If they are in {1} too, read all job files again with --timezone {4} --force, and "
      "without --append. If not, add only --timezone {4}",
      moved->name, moved->zone.label(), options_.store.string(), stored.zone.label(),
      moved->zone.is_utc() ? "UTC" : moved->zone.name()));
}

// A file in UTC or in the site zone is usual. Any other --timezone may as well mean that the stored
// jobs were read wrongly.
void JobClocks::refuse_unproven_zone() const {
  if (options_.kept == nullptr || options_.force) return;
  const JobClock& stored = clocks_.back();
  const JobClock& file = clocks_.front();
  const auto is_linked = [&](const JobClock& clock) {
    return !clock.is_store && clock.group == stored.group;
  };
  if (file.evidence.source != ZoneSource::kGiven || options_.given.empty() || file.zone.is_utc() ||
      file.zone.rules() == site_.rules() || file.zone.rules() == stored.zone.rules() ||
      stored.evidence.source == ZoneSource::kStated || std::ranges::any_of(clocks_, is_linked)) {
    return;
  }
  throw InputError(fmt::format(
      "the jobs in {} were read with the time zone {}, and not {}. Leave --timezone out, or add "
      "--force if only the new files are in that zone. If all are, read them all again, with "
      "--force and without --append",
      options_.store.string(), stored.zone.label(), file.zone.label()));
}

// Files that nothing tells apart are checked together, and those that agree with the stored jobs
// only if those are in doubt.
std::vector<std::vector<std::size_t>> JobClocks::groups_to_check(bool checks_store) const {
  std::map<std::pair<std::string, ZoneSource>, std::vector<std::size_t>> alike;
  std::set<std::size_t> seen;
  for (auto clock = clocks_.rbegin(); clock != clocks_.rend(); ++clock) {
    if (!seen.insert(clock->group).second || (clock->is_store && !checks_store)) continue;
    alike[{clock->zone.name(), surest_source(clocks_, clock->group)}].push_back(clock->group);
  }
  std::vector<std::vector<std::size_t>> groups;
  groups.reserve(alike.size());
  for (auto& [kind, together] : alike) groups.push_back(std::move(together));
  return groups;
}

void JobClocks::settle(const std::vector<IngestedFile>& files) {
  mpi::Communicator& comm = context_.comm;
  std::vector<JobSignature> own = signatures_->finish(comm);
  if (options_.kept != nullptr && !files.empty()) add_stored_signatures(own);
  take_in(files);
  align_clocks(dist::concatenate(comm, those_seen_twice(own)), site_, clocks_);
  move_dumps_from_future(own);
  refuse_unproven_zone();
  const bool checks_store =
      has_log_ && options_.kept != nullptr && (files.empty() || clocks_.back().has_moved());
  if (checks_store) add_stored_jobs(log_check_);
  if (has_log_) {
    const std::string fault =
        log_check_.correct(context_, options_.store, site_, clocks_, groups_to_check(checks_store),
                           options_.before != nullptr);
    // With no files there is nothing to refuse, and the join will stop instead.
    if (!fault.empty() && !files.empty()) throw InputError(fault);
    if (options_.kept != nullptr && !files.empty()) doubt_stored_jobs();
  }
}

void JobClocks::tell_changes() const {
  std::map<std::pair<bool, std::string>, std::vector<const JobClock*>> moved;
  for (const JobClock& clock : clocks_) {
    if (clock.has_moved()) moved[{clock.is_store, clock.zone.name()}].push_back(&clock);
  }
  for (const auto& [kind, alike] : moved) {
    const JobClock& first = *alike.front();
    context_.notice(fmt::format(
        "the times of the jobs in {}{} are taken to be in {} and not in {}, {}", first.name,
        alike.size() > 1 ? " and " + counted(alike.size() - 1, "other file") : "",
        first.zone.label(), first.read_in.label(),
        first.evidence.follows_site
            ? "since that is the site's zone"
            : "since they then agree with the log, the other jobs or the file's age"));
  }
}

void JobClocks::describe(io::JobStoreInfo& info) const {
  const JobClock& main = options_.kept != nullptr ? clocks_.back() : clocks_.front();
  const auto is_local = [](const JobClock& clock) {
    return clock.evidence.source != ZoneSource::kStated;
  };
  const auto local = std::ranges::find_if(clocks_, is_local);
  const io::TimeZone& zone = is_local(main) || local == clocks_.end() ? main.zone : local->zone;
  if (options_.kept == nullptr || zone.rules() != main.read_in.rules()) {
    info.timezone = options_.given.empty() ? name_unless_utc(zone) : zone.name();
  }
  info.zone = {};
  for (const JobClock& clock : clocks_) {
    const ZoneSource source = surest_source(clocks_, clock.group);
    info.zone.source = std::max(info.zone.source, source);
    info.zone.follows_site |= clock.evidence.follows_site && source == clock.evidence.source;
    info.zone.is_one_clock &= clock.evidence.is_one_clock && clock.group == main.group;
  }
  if (options_.before != nullptr) {
    info.site_zone = options_.before->site_zone;
  } else if (!has_log_ && options_.given.empty()) {
    info.site_zone = name_unless_utc(site_);
  }
  if (!io::TimeZone(info.site_zone).is_utc()) return;
  const io::TimeZone given(options_.given);
  if (!given.is_utc()) info.site_zone = given.name();
  if (!shown_.empty()) info.site_zone = shown_;
}

}  // namespace rasmine::stages
