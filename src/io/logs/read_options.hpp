#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rasmine::io {

// How the user wants logs read.
struct ReadOptions {
  // A built-in profile's name or a TOML file; empty to detect it from each file's content.
  std::string profile;
  std::vector<std::string> fatal_patterns;
  std::string timezone;
  // Of the first record, in a log whose time stamps have no year.
  std::optional<int> year;
  std::vector<std::string> fatal_severities{};
  // Each is FIELD=COLUMN.
  std::vector<std::string> columns{};
  std::string time_format{};
  std::string date_order{};
  // Of month names.
  std::string language{};
  // A pattern that finds the host in the path of a file that names none.
  std::string host_from_path{};
  // The text of profile files by path, which is read in place of the files themselves.
  std::map<std::string, std::string> profile_files{};
  // The store's zone, for stamps that neither `timezone` nor their profile gives one. It is no part
  // of a profile's fingerprint, and empty while nothing tells it.
  std::string site_zone{};
  // The user named it, so no offset changes it.
  bool site_zone_is_given = false;
};

// The options as self-contained JSON, with the text of a user's profile inside, so that a store or
// a model reads later logs the same way after that file is gone.
std::string to_json_text(const ReadOptions& options);
ReadOptions read_options_from_json(const std::string& text);

}  // namespace rasmine::io
