#include "io/logs/profile_upgrade.hpp"

#include <map>

#include "io/logs/file_details.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {
namespace {

// What `options` made of a built-in profile in the first release, whose stores keep only the
// options of their last ingest.
std::optional<std::uint64_t> first_release_fingerprint(const std::string& name,
                                                       const ReadOptions& options) {
  static const std::map<std::string, std::uint64_t> without_options{
      {"syslog", 0x4a6cb3bf2283cb6c},    {"journal", 0xded0176420998f6e},
      {"slurmctld", 0xd135196ea33dd4b8}, {"thunderbird", 0x05acd42f668756f3},
      {"csv", 0x7cf1729ceda9e004},       {"jsonl", 0x381d721e09aa281d},
  };
  if (!without_options.contains(name)) return std::nullopt;
  Profile profile;
  profile.fingerprint = without_options.at(name);
  apply_options(profile, options);
  return profile.fingerprint;
}

std::uint64_t users_fingerprint(const FileFormat& format) {
  return file_details_from_json(format.details).users_fingerprint;
}

void set_fingerprints(FileFormat& format, std::uint64_t whole, std::uint64_t users) {
  FileDetails details = file_details_from_json(format.details);
  details.users_fingerprint = users;
  format.details = to_json_text(details);
  format.profile_fingerprint = whole;
}

}  // namespace

bool ProfileUpgrade::only_built_ins_differ(const FileFormat& stored,
                                           const FileFormat& today) const {
  if (stored.profile_fingerprint == today.profile_fingerprint) return false;
  if (const std::uint64_t users = users_fingerprint(stored))
    return users == users_fingerprint(today);
  if (stored.profile_fingerprint == first_release_fingerprint(stored.profile, given_)) return true;
  try {
    return load_profile(stored.profile, kept_).fingerprint == today.profile_fingerprint;
  } catch (const InputError&) {
    return false;
  }
}

bool ProfileUpgrade::only_detection_differs(const FileFormat& stored,
                                            const FileFormat& today) const {
  if (stored.profile == today.profile || users_fingerprint(stored) != 0) return false;
  if (!given_.profile.empty() && !today.profile.starts_with(name_with_format(stored.profile, "")))
    return false;
  if (given_.profile.empty() && !kept_.profile.empty()) return false;
  try {
    return only_built_ins_differ(stored, with_given_options(stored));
  } catch (const InputError&) {
    return false;
  }
}

bool ProfileUpgrade::has_given_options(const FileFormat& stored) const {
  try {
    const FileFormat today = with_given_options(stored);
    return today.profile_fingerprint == stored.profile_fingerprint ||
           only_built_ins_differ(stored, today);
  } catch (const InputError&) {
    return false;
  }
}

FileFormat ProfileUpgrade::with_given_options(FileFormat format) const {
  const Profile profile = load_profile(format.profile, given_);
  set_fingerprints(format, profile.fingerprint, profile.users_fingerprint);
  return format;
}

void copy_fingerprints(const FileFormat& from, FileFormat& to) {
  set_fingerprints(to, from.profile_fingerprint, users_fingerprint(from));
}

}  // namespace rasmine::io
