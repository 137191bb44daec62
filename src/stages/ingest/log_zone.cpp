#include "stages/ingest/log_zone.hpp"

#include <fmt/core.h>

#include <set>

#include "io/logs/first_stamps.hpp"
#include "io/logs/profile.hpp"
#include "io/logs/profile_upgrade.hpp"
#include "io/store/manifest_file.hpp"
#include "io/store/site_zone.hpp"
#include "io/text/shown_zone.hpp"
#include "kernels/base/error.hpp"
#include "kernels/runs/periods.hpp"
#include "mpi/serialize.hpp"

namespace rasmine::stages {
namespace {

struct ZoneChoice {
  std::string timezone;
  std::string site_zone;
  bool is_given = false;
  std::string stored_zone;
  bool has_local_exclusions = false;

  RASMINE_FIELDS(timezone, site_zone, is_given, stored_zone, has_local_exclusions)
};

// Whether some log of the store has this --timezone in its profile's fingerprint.
bool some_log_has_option(const io::Manifest& stored, io::ReadOptions reading,
                         const std::string& timezone) {
  const io::ReadOptions kept = io::read_options_from_json(stored.read_options_json);
  reading.timezone = timezone;
  reading.profile_files.insert(kept.profile_files.begin(), kept.profile_files.end());
  const io::ProfileUpgrade upgrade(kept, reading);
  std::set<std::uint64_t> tried;
  return std::ranges::any_of(stored.sources, [&](const io::Source& source) {
    return !source.format.profile.empty() &&
           tried.insert(source.format.profile_fingerprint).second &&
           upgrade.has_given_options(source.format);
  });
}

// The zone that the user gave the store, if any. Before format 3 only the last option was kept,
// and a log that was ingested without it was read in UTC.
std::string given_site_zone(const io::Manifest& stored) {
  const io::ReadOptions kept = io::read_options_from_json(stored.read_options_json);
  if (kept.site_zone_is_given) return kept.site_zone;
  if (kept.timezone.empty() || !kept.site_zone.empty()) return "";
  return some_log_has_option(stored, kept, "") ? "UTC" : kept.timezone;
}

std::string zone_of_profile(io::ReadOptions reading) {
  if (reading.profile.empty()) return "";
  reading.timezone.clear();
  reading.site_zone.clear();
  const io::Profile profile = io::load_profile(reading.profile, reading);
  return profile.has_own_zone ? profile.timezone : "";
}

// The site zone is no part of a profile's fingerprint. --timezone stays an option of the profile
// only where it names another zone, or where a store of format 2 has it so.
ZoneChoice choose_zone(const IngestOptions& options, const io::Manifest& stored,
                       const std::vector<Input>& listed) {
  const io::ReadOptions& reading = options.reading;
  const bool has_logs = !stored.blocks.empty();
  const bool builds_on_logs = has_logs && !options.force;
  const std::string own_zone = zone_of_profile(reading);
  const std::string& asked = reading.timezone;
  ZoneChoice choice{"", reading.site_zone, reading.site_zone_is_given,
                    io::readable_site_zone(options.store, stored),
                    io::stamp_survey_from_json(stored.stamps_json).has_local_exclusions};
  if (has_logs || !choice.stored_zone.empty()) choice.site_zone = choice.stored_zone;
  if (const std::string given = has_logs ? given_site_zone(stored) : ""; !given.empty()) {
    choice.site_zone = choice.stored_zone = given;
    choice.is_given = true;
  }
  const auto is_in_use = [&](const std::string& timezone) {
    return builds_on_logs && some_log_has_option(stored, reading, timezone);
  };
  const auto adopt = [&](const std::string& zone) {
    choice.site_zone = io::TimeZone(zone).name();
    choice.is_given = true;
  };
  if (!asked.empty()) {
    const bool is_site_zone = io::TimeZone(asked).name() == io::TimeZone(choice.site_zone).name();
    if (is_in_use(asked) || (builds_on_logs && choice.is_given && !is_site_zone)) {
      choice.timezone = asked;
      return choice;
    }
    if (!builds_on_logs || !choice.is_given) adopt(asked);
    if (!own_zone.empty()) choice.timezone = asked;
  } else if (!own_zone.empty() && !has_logs) {
    adopt(own_zone);
  }
  if (choice.is_given && own_zone.empty() && is_in_use(choice.site_zone)) {
    choice.timezone = choice.site_zone;
  }
  // A store of format 2 kept no offsets, and its logs may have no new line to show them.
  if (!choice.is_given && (!builds_on_logs || stored.stamps_json.empty())) {
    io::ReadOptions guess = reading;
    guess.site_zone = choice.site_zone;
    std::vector<std::string> paths;
    paths.reserve(listed.size());
    for (const Input& input : listed) paths.push_back(input.path);
    choice.site_zone = io::with_shown_zone(guess, paths).site_zone;
  }
  return choice;
}

bool are_all_logs_given(const StartingPoint& start) {
  std::set<std::uint64_t> given;
  for (const Input& input : start.inputs) {
    if (input.source < start.base.sources.size() && !input.is_shorter_copy)
      given.insert(input.source);
  }
  return given.size() == start.base.sources.size();
}

}  // namespace

LogZone::LogZone(Context& context, IngestOptions& options, const std::vector<Input>& listed,
                 bool store_is_new)
    : context_(context), options_(options) {
  ZoneChoice choice;
  if (context.comm.is_root()) {
    io::Manifest stored;
    if (!store_is_new) {
      stored = options.force ? io::try_read_manifest(io::StorePaths{options.store}.manifest())
                                   .value_or(io::Manifest())
                             : io::read_store_manifest(options.store);
    }
    choice = choose_zone(options, stored, listed);
  }
  mpi::broadcast_object(context.comm, choice);
  options.reading.timezone = choice.timezone;
  options.reading.site_zone = choice.site_zone;
  options.reading.site_zone_is_given = choice.is_given;
  stored_zone_ = choice.stored_zone;
  has_local_exclusions_ = choice.has_local_exclusions;
}

bool LogZone::confirm(StartingPoint& start) {
  io::ReadOptions& reading = options_.reading;
  const Period stored_local = io::stamps_of(start.base).local();
  io::StampSurvey all = io::stamp_survey_from_json(start.manifest.stamps_json);
  if (stored_local.first <= stored_local.last) {
    all.add_local(stored_local.first);
    all.add_local(stored_local.last);
  }
  const io::ShownZone shown = reading.site_zone_is_given ? io::ShownZone{reading.site_zone}
                                                         : io::shown_zone(all, reading.site_zone);
  if (!shown.doubt.empty() && all.has_local()) {
    throw InputError(fmt::format(
        "some time stamps name no zone, and the offsets of the others ({}) fit no one zone; say "
        "which it is with --timezone, such as --timezone Europe/Berlin",
        shown.doubt));
  }
  const io::TimeZone used(std::exchange(reading.site_zone, shown.name));
  const io::TimeZone zone(shown.name);
  const io::TimeZone stored(stored_zone_);
  if (!io::zones_agree(stored, zone, stored_local)) {
    if (are_all_logs_given(start)) {
      context_.notice(fmt::format("reading all logs again, in {}", zone.label()));
      options_.force = true;
      return false;
    }
    throw InputError(fmt::format(
        "the time stamps without a zone in {} were read in {}, but {} {}. Give all of the store's "
        "logs to this command, and they are read again. If the stored times are right, give "
        "--timezone {}",
        options_.store.string(), stored.label(),
        reading.site_zone_is_given ? "--timezone is" : "the offsets in these logs fit",
        zone.label(), stored.name()));
  }
  if (!io::zones_agree(used, zone, all.local())) return false;

  const bool is_news = zone.name() != stored.name() ||
                       io::stamp_survey_from_json(start.base.stamps_json).first_local == kNever;
  if (!reading.site_zone_is_given && !zone.is_utc() && all.has_local() && is_news) {
    context_.notice(fmt::format(
        "time stamps without a zone are read in {}, going by the others (--timezone changes that)",
        zone.label()));
  }
  io::ReadOptions kept = io::read_options_from_json(start.manifest.read_options_json);
  if (kept.site_zone != reading.site_zone) {
    kept.site_zone = reading.site_zone;
    start.manifest.read_options_json = io::to_json_text(kept);
  }
  all.has_local_exclusions = has_local_exclusions_;
  start.manifest.stamps_json = io::to_json_text(all);
  return true;
}

void LogZone::place_exclusions(const std::optional<io::PeriodList>& given,
                               io::Manifest& manifest) const {
  const io::ReadOptions& reading = options_.reading;
  io::TimeZone zone(reading.timezone.empty() ? reading.site_zone : reading.timezone);
  if (given) {
    set_exclusions(*given, zone, manifest);
    return;
  }
  const io::TimeZone stored(stored_zone_);
  if (!has_local_exclusions_ || io::TimeZone(reading.site_zone).rules() == stored.rules()) return;
  for (Period& period : manifest.excluded) {
    period = {zone.to_utc(period.first + stored.offset_at(period.first)),
              zone.to_utc(period.last + stored.offset_at(period.last))};
  }
  manifest.excluded = join_periods(std::move(manifest.excluded));
}

void set_exclusions(const io::PeriodList& periods, const io::TimeZone& zone,
                    io::Manifest& manifest) {
  manifest.excluded = periods.in(zone);
  io::StampSurvey stamps = io::stamps_of(manifest);
  stamps.has_local_exclusions = periods.is_local();
  manifest.stamps_json = io::to_json_text(stamps);
}

}  // namespace rasmine::stages
