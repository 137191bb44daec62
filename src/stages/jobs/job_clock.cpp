#include "stages/jobs/job_clock.hpp"

#include <fmt/core.h>

#include <map>
#include <tuple>

#include "io/text/shown_zone.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/hash.hpp"

namespace rasmine::stages {
namespace {

using io::ZoneSource;

constexpr Micros kOffsetStep = 15 * kMinute;
// More signatures of one job are its endless reruns.
constexpr std::size_t kMostSignaturesOfJob = 256;
// A job that ended alike in both files is proof, and so are three that one file has unfinished.
constexpr std::uint64_t kProof = 3;
// Clocks agree if they differ on fewer than one of this many shared jobs.
constexpr std::uint64_t kJobsPerMishap = 20;
constexpr std::uint64_t kDoubledJobsInAFile = 10;

// One job in two clocks.
struct SharedJob {
  JobSignature one;
  JobSignature other;

  std::uint64_t weight() const { return one.ending != 0 && other.ending != 0 ? kProof : 1; }
};

bool could_be_one_job(const JobSignature& one, const JobSignature& other) {
  return std::abs(one.submit - other.submit) <= kWidestOffset &&
         (one.ending == other.ending || one.ending == 0 || other.ending == 0);
}

// Pairs the signatures of one job with those that it has in its last clock.
void add_shared_jobs(std::span<const JobSignature> signatures, std::vector<SharedJob>& shared) {
  const auto is_in = [&](std::uint64_t clock, Micros submit) {
    return std::ranges::binary_search(
        signatures, std::pair(clock, submit), {},
        [](const JobSignature& signature) { return std::pair(signature.clock, signature.submit); });
  };
  const auto last = std::ranges::find(signatures, signatures.back().clock, &JobSignature::clock);
  for (const JobSignature& signature : std::span(signatures.begin(), last)) {
    const bool has_same_time = is_in(last->clock, signature.submit);
    const auto match = std::find_if(last, signatures.end(), [&](const JobSignature& other) {
      return has_same_time
                 ? other.submit == signature.submit
                 : could_be_one_job(signature, other) && !is_in(signature.clock, other.submit);
    });
    if (match != signatures.end()) shared.push_back({signature, *match});
  }
}

using SharedJobsByClocks = std::map<std::pair<std::size_t, std::size_t>, std::vector<SharedJob>>;

SharedJobsByClocks find_shared_jobs(std::vector<JobSignature> signatures,
                                    std::span<const JobClock> clocks) {
  const auto order = [](const JobSignature& signature) {
    return std::tuple(signature.hash, signature.clock, signature.submit, ~signature.ending);
  };
  std::ranges::sort(signatures, {}, order);
  std::vector<SharedJob> shared;
  std::map<std::pair<std::size_t, Micros>, std::uint64_t> doubled;
  for (auto begin = signatures.begin(); begin != signatures.end();) {
    const auto end =
        std::ranges::upper_bound(begin, signatures.end(), begin->hash, {}, &JobSignature::hash);
    const std::span<const JobSignature> job(std::exchange(begin, end), end);
    if (job.size() <= kMostSignaturesOfJob) add_shared_jobs(job, shared);
    if (job.size() != 2 || job[0].clock != job[1].clock || job[0].submit == job[1].submit ||
        job[0].ending == 0 || job[0].ending != job[1].ending || !could_be_one_job(job[0], job[1]) ||
        clocks[job[0].clock].is_store) {
      continue;
    }
    const Micros lead = job[1].submit - job[0].submit;
    if (++doubled[{job[0].clock, lead}] < kDoubledJobsInAFile) continue;
    throw InputError(fmt::format(
        "{} holds the same jobs twice, once {} the other. It joins dumps that were made in two "
        "time zones; give each as a file of its own",
        clocks[job[0].clock].name, describe_lead(lead)));
  }
  SharedJobsByClocks by_clocks;
  for (const SharedJob& job : shared) by_clocks[{job.one.clock, job.other.clock}].push_back(job);
  return by_clocks;
}

// How far the first clock is ahead of the second, or 0 if they agree. A local time cannot say in
// which pass of a repeated hour it lies, so that hour is left out.
Micros lead_of(std::span<const SharedJob> shared, const JobClock& one, const JobClock& other) {
  ZoneChange change_one = one.change();
  ZoneChange change_other = other.change();
  std::uint64_t all = 0;
  std::uint64_t apart = 0;
  std::map<Micros, std::uint64_t> leads;
  for (const SharedJob& job : shared) {
    const Micros first = change_one(job.one.submit);
    const Micros second = change_other(job.other.submit);
    const auto shows_alike = [&](const io::TimeZone& zone) {
      return first + zone.offset_at(first) == second + zone.offset_at(second);
    };
    all += job.weight();
    if (first == second || shows_alike(one.zone) || shows_alike(other.zone)) continue;
    apart += job.weight();
    ++leads[first - second];
  }
  if (apart < kProof || apart * kJobsPerMishap < all) return 0;
  return std::ranges::max_element(leads, {}, [](const auto& lead) { return lead.second; })->first;
}

class Aligner {
 public:
  Aligner(const io::TimeZone& site, std::span<JobClock> clocks) : site_(site), clocks_(clocks) {}

  // Returns whether the two agree already.
  bool join_if_agreed(std::size_t one, std::size_t other, std::span<const SharedJob> shared) {
    if (lead_of(shared, clocks_[one], clocks_[other]) != 0) return false;
    std::uint64_t weight = 0;
    for (const SharedJob& job : shared) {
      weight += job.one.submit == job.other.submit ? kProof : job.weight();
    }
    if (weight >= kProof) join(one, other);
    return true;
  }

  void reconcile(std::size_t one, std::size_t other, std::span<const SharedJob> shared) {
    if (join_if_agreed(one, other, shared)) return;
    const Micros lead = lead_of(shared, clocks_[one], clocks_[other]);
    // The zone that is less sure yields, and a file's before the store's.
    std::vector<std::size_t> movers{one, other};
    std::erase_if(movers, [&](std::size_t i) {
      return clocks_[one].group == clocks_[other].group || !can_move(clocks_, clocks_[i].group);
    });
    std::ranges::stable_sort(movers, {}, [&](std::size_t i) { return source_of(i); });
    std::vector<std::pair<std::size_t, io::TimeZone>> remedies;
    const auto try_zones = [&](std::size_t mover, std::span<const io::TimeZone> zones) {
      const auto fit = std::ranges::find_if(zones, [&](const io::TimeZone& zone) {
        JobClock moved = clocks_[mover];
        moved.zone = zone;
        return 0 == (mover == one ? lead_of(shared, moved, clocks_[other])
                                  : lead_of(shared, clocks_[one], moved));
      });
      if (fit != zones.end()) remedies.emplace_back(mover, *fit);
    };
    for (const std::size_t mover : movers) {
      const std::array zones{io::TimeZone(""), site_, clocks_[one + other - mover].zone};
      if (remedies.empty()) try_zones(mover, zones);
    }
    // Any other zone is a guess, which must leave no doubt of which clock is wrong.
    std::erase_if(movers, [&](std::size_t i) { return source_of(i) != ZoneSource::kAssumed; });
    if (remedies.empty() && site_.is_utc()) {
      for (const std::size_t mover : movers) try_zones(mover, io::usual_zones());
    }
    if (remedies.empty() && movers.size() == 1) {
      const std::size_t mover = movers[0];
      const Micros offset = clocks_[mover].zone.offset_at(shared[0].one.submit);
      const Micros ahead = offset + (mover == one ? lead : -lead);
      if (std::abs(ahead) <= kWidestOffset)
        try_zones(mover, std::array{io::TimeZone(io::offset_name(ahead))});
    }
    if (remedies.size() != 1) refuse(one, other, lead);
    move_group(clocks_, clocks_[remedies[0].first].group, remedies[0].second);
    join(one, other);
  }

 private:
  ZoneSource source_of(std::size_t clock) const {
    return surest_source(clocks_, clocks_[clock].group);
  }

  void join(std::size_t one, std::size_t other) {
    const std::size_t group = clocks_[one].group;
    for (JobClock& clock : clocks_) {
      if (clock.group == group) clock.group = clocks_[other].group;
    }
  }

  [[noreturn]] void refuse(std::size_t one, std::size_t other, Micros lead) const {
    throw InputError(fmt::format(
        "{} has the same jobs as {}, but with a clock {} it, so they would count twice. Ingest "
        "each file with the --timezone that it was dumped in: UTC, or the site's. If the stored "
        "jobs were read in the wrong zone, read all their files again, with --force",
        clocks_[one].name, clocks_[other].name, describe_lead(lead)));
  }

  const io::TimeZone& site_;
  std::span<JobClock> clocks_;
};

}  // namespace

std::string describe_lead(Micros lead) {
  return fmt::format("{:g} h {}", in_seconds(std::abs(lead)) / 3600,
                     lead > 0 ? "ahead of" : "behind");
}

std::uint64_t signature_hash(const jobs::Job& job) {
  return stable_hash(job.id, stable_hash(job.user, job.submit / kSecond % (kOffsetStep / kSecond)));
}

JobSignature signature_of(const jobs::Job& job, std::size_t clock) {
  JobSignature signature{signature_hash(job), 0, job.submit, clock};
  if (job.end == kNever) return signature;
  const Micros wait = job.start == kNever ? 0 : job.start - job.submit;
  signature.ending = stable_hash(job.state, combine_hashes(wait, job.end - job.submit));
  return signature;
}

void align_clocks(std::vector<JobSignature> signatures, const io::TimeZone& site,
                  std::span<JobClock> clocks) {
  const SharedJobsByClocks shared = find_shared_jobs(std::move(signatures), clocks);
  Aligner aligner(site, clocks);
  std::vector<SharedJobsByClocks::const_pointer> at_odds;
  for (const auto& pair : shared) {
    if (!aligner.join_if_agreed(pair.first.first, pair.first.second, pair.second))
      at_odds.push_back(&pair);
  }
  for (const auto* pair : at_odds) {
    aligner.reconcile(pair->first.first, pair->first.second, pair->second);
  }
}

bool can_move(std::span<const JobClock> clocks, std::size_t group) {
  const io::TimeZone& zone = std::ranges::find(clocks, group, &JobClock::group)->zone;
  return std::ranges::all_of(clocks, [&](const JobClock& clock) {
    return clock.group != group ||
           (clock.evidence.source != ZoneSource::kStated && clock.evidence.is_one_clock &&
            clock.zone.rules() == zone.rules());
  });
}

ZoneSource surest_source(std::span<const JobClock> clocks, std::size_t group) {
  ZoneSource surest = ZoneSource::kAssumed;
  for (const JobClock& clock : clocks) {
    if (clock.group == group) surest = std::max(surest, clock.evidence.source);
  }
  return surest;
}

void move_group(std::span<JobClock> clocks, std::size_t group, const io::TimeZone& zone) {
  for (JobClock& clock : clocks) {
    if (clock.group != group) continue;
    clock.zone = zone;
    clock.evidence.source = ZoneSource::kGiven;
    clock.evidence.follows_site = false;
  }
}

}  // namespace rasmine::stages
