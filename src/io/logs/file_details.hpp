#pragma once

#include <string>
#include <vector>

#include "io/logs/profile.hpp"
#include "kernels/records/year_guide.hpp"

namespace rasmine::io {

struct StampSurvey;

inline constexpr int kNoColumn = -1;

// What detection learnt from one file: FileFormat::details, parsed.
struct FileDetails {
  // Lines end in a carriage return alone.
  bool carriage_returns = false;
  // Lines come in order from a pipe or a growing file, so each one's year follows from the last.
  bool stream = false;

  // Records are the objects of a JSON document, wherever its lines break.
  bool json_document = false;
  // The location of all records that name none.
  std::string host;
  bool host_is_from_path = false;

  char delimiter = ',';
  // Where each column ends, in a table that has fixed widths in place of delimiters.
  std::vector<std::size_t> column_ends;
  // Each row is a failure, though no column says so.
  bool lists_failures = false;
  std::vector<std::string> header;
  // For each field; empty unless the file is delimited.
  std::vector<int> column_of_field;
  // The lines above the first row, which come again where files were concatenated.
  std::vector<std::string> titles;

  // The zone that the name of its time column gives, if any.
  std::string zone;
  DateOrder date_order = DateOrder::kUnknown;
  std::vector<YearMark> years;
  // The first and last day of the stamps that have no year.
  Period yearless_days;
  // Offsets at which stamps of a repeated hour begin, and in turn cease, to be of its second pass.
  std::vector<std::uint64_t> second_passes;
  // The time that a stream had come to before it was opened again.
  Micros reached = kLongAgo;

  // The profile's, or zero in a store of the first release.
  std::uint64_t users_fingerprint = 0;

  // What was assumed of the file, for the user to check.
  std::vector<std::string> notices;

  // Where a parser notes the stamps that it reads, if anywhere. It is not saved.
  StampSurvey* stamps = nullptr;
};

// The user's order of day and month, or else the one that the file shows.
inline DateOrder date_order_of(const Profile& profile, const FileDetails& details) {
  return profile.date_order == DateOrder::kUnknown ? details.date_order : profile.date_order;
}

std::string to_json_text(const FileDetails& details);
FileDetails file_details_from_json(const std::string& text);

}  // namespace rasmine::io
