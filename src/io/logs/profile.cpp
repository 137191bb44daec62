#include "io/logs/profile.hpp"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "io/files/file.hpp"
#include "io/logs/layout.hpp"
#include "io/logs/time_reader.hpp"
#include "io/text/month_names.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/hash.hpp"

namespace rasmine::io {
namespace {

// Raise this when a change to the code gives the same profile other records or types.
constexpr std::uint64_t kReaderVersion = 1;

void add_fatal_rule(Profile& profile, std::string TaxonomyRule::*field,
                    const std::string& pattern) {
  if (pattern.empty()) throw InputError("an empty pattern would make every record fatal");
  TaxonomyRule rule;
  rule.*field = Pattern(pattern).text();
  rule.fatal = true;
  profile.taxonomy.rules.insert(profile.taxonomy.rules.begin(), rule);
}

void add_fatal_pattern(Profile& profile, const std::string& pattern) {
  add_fatal_rule(profile, &TaxonomyRule::message, pattern);
}

void add_fatal_severity(Profile& profile, const std::string& severity) {
  add_fatal_rule(profile, &TaxonomyRule::severity, fmt::format("(?i)^\\Q{}\\E$", severity));
}

void set_column(Profile& profile, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals + 1 == assignment.size()) {
    throw InputError(fmt::format("'{}' is not FIELD=COLUMN, such as time=Logged", assignment));
  }
  const LogField field = parse_field(std::string_view(assignment).substr(0, equals));
  profile.columns[field] = {assignment.substr(equals + 1)};
  profile.column_required[field] = profile.columns[field].front() != "-";
  if (!profile.column_required[field]) profile.columns[field].clear();
}

void apply_option(Profile& profile, std::string_view flag, const std::string& value,
                  void (*set)(Profile&, const std::string&)) {
  try {
    set(profile, value);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", flag, error.what()));
  }
  profile.fingerprint = stable_hash(value, stable_hash(flag, profile.fingerprint));
  profile.users_fingerprint = stable_hash(value, stable_hash(flag, profile.users_fingerprint));
}

// The first group, or else the whole match.
std::string_view host_found(const std::optional<Pattern>& pattern, std::string_view subject) {
  std::array<std::string_view, 2> groups;
  if (!pattern || !pattern->search(subject, 0, groups)) return {};
  return groups[1].data() != nullptr ? groups[1] : groups[0];
}

}  // namespace

std::string host_in_path(const Profile& profile, const std::string& path) {
  // The copy of a pipe has no path of the user's.
  if (!profile.host_from_path || path.ends_with(kTemporarySuffix)) return {};
  const std::string whole = std::filesystem::absolute(path).lexically_normal();
  RewrittenTexts scratch;
  return std::string(host_found(profile.host_from_path, scratch.repaired(whole)));
}

std::string_view host_in_line(const Profile& profile, std::string_view line) {
  return host_found(profile.host_line, line);
}

void apply_options(Profile& profile, const ReadOptions& options) {
  for (const std::string& pattern : options.fatal_patterns) {
    apply_option(profile, "--fatal", pattern, add_fatal_pattern);
  }
  for (const std::string& severity : options.fatal_severities) {
    apply_option(profile, "--fatal-severity", severity, add_fatal_severity);
  }
  for (const std::string& column : options.columns)
    apply_option(profile, "--column", column, set_column);
  if (!options.timezone.empty())
    apply_option(profile, "--timezone", options.timezone, set_timezone);
  if (!profile.has_own_zone && !options.site_zone.empty()) {
    profile.timezone = options.site_zone;
    // This tells it from the default.
    profile.has_own_zone = options.site_zone_is_given && options.site_zone == "UTC";
  }
  if (!options.time_format.empty()) {
    apply_option(profile, "--time-format", options.time_format, set_time_format);
  }
  if (!options.date_order.empty()) {
    apply_option(profile, "--date-order", options.date_order, set_date_order);
  }
  if (!options.language.empty())
    apply_option(profile, "--language", options.language, set_language);
  if (!options.host_from_path.empty())
    apply_option(profile, "--host-from-path", options.host_from_path, set_host_from_path);
  if (options.year && (*options.year < 1970 || *options.year > 2200)) {
    throw InputError(fmt::format("--year: {} is not a year from 1970 to 2200", *options.year));
  }
}

FieldPattern::FieldPattern(const std::string& text) : pattern(text) {
  for (const std::string& name : pattern.group_names()) {
    field_of_group.push_back(name.empty() ? std::nullopt : std::optional(parse_field(name)));
  }
}

bool FieldPattern::fill(std::string_view subject, FieldTexts& fields) const {
  std::array<std::string_view, Pattern::kMostGroups> groups;
  if (!pattern.search(subject, 0, std::span(groups).first(field_of_group.size()))) return false;
  for (std::size_t i = 0; i < field_of_group.size(); ++i) {
    if (field_of_group[i] && groups[i].data() != nullptr) fields[*field_of_group[i]] = groups[i];
  }
  return true;
}

LogField parse_field(std::string_view name) {
  if (const std::optional<LogField> field = field_named(name)) return *field;
  throw InputError(fmt::format(
      "there is no field '{}'; the fields are {}", name,
      absl::StrJoin(std::vector<std::string>(kFieldNames.begin(), kFieldNames.end()), ", ")));
}

void set_timezone(Profile& profile, const std::string& zone) {
  const TimeZone checked(zone);
  profile.timezone = zone;
  profile.has_own_zone = true;
}

void set_time_format(Profile& profile, const std::string& format) {
  check_time_format(format);
  profile.time_format = format;
}

void set_date_order(Profile& profile, const std::string& order) {
  profile.date_order = parse_date_order(order);
  if (profile.date_order == DateOrder::kUnknown) {
    throw InputError(fmt::format("'{}' is neither dmy (day first) nor mdy (month first)", order));
  }
}

void set_language(Profile& profile, const std::string& language) {
  check_language(language);
  profile.language = language;
}

void set_host_from_path(Profile& profile, const std::string& pattern) {
  profile.host_from_path.emplace(pattern);
}

Profile load_profile(const std::string& name, const ReadOptions& options) {
  // Most stages of a run ask for the same built-in profiles, on every rank.
  static std::map<std::string, Profile> built_ins;
  Profile profile;
  if (const auto known = built_ins.find(name); known != built_ins.end()) {
    profile = known->second;
  } else {
    profile.fingerprint = kReaderVersion;
    read_profile_toml(name, options, profile);
    if (profile.files.empty()) built_ins[name] = profile;
  }
  apply_options(profile, options);
  return profile;
}

}  // namespace rasmine::io
