#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/fields.hpp"
#include "kernels/base/time.hpp"

namespace rasmine::io {

// The stamps of one day of UTC that state one offset.
struct OffsetDay {
  Micros offset = 0;
  Micros first = 0;
  Micros last = 0;
  std::uint64_t stamps = 0;

  RASMINE_FIELDS(offset, first, last, stamps)
};

// What time stamps say of their zone. It does not depend on the order in which they are added.
struct StampSurvey {
  // By day and offset.
  std::vector<OffsetDay> offsets;
  // The span of the stamps that were read in the site zone.
  Micros first_local = kNever;
  Micros last_local = kLongAgo;
  // Some stamp names its zone, if only as UTC.
  bool has_stated = false;
  // The store's maintenance periods were written without a zone.
  bool has_local_exclusions = false;

  // `text` is the stamp. A Z or UTC in it is a program's habit, and says nothing of the site.
  static bool tells_offset(Micros offset, std::string_view text) {
    return offset != 0 || text.find('+') != text.npos;
  }
  void add_stated(Micros time, Micros offset, std::string_view text) {
    add_stated(time, offset, tells_offset(offset, text));
  }
  void add_stated(Micros time, Micros offset, bool is_told) {
    has_stated = true;
    if (!is_told) return;
    // Most stamps follow one of the same day and offset.
    OffsetDay* const day = last_added_ < offsets.size() ? &offsets[last_added_] : nullptr;
    if (day == nullptr || day->offset != offset || time < day->first ||
        floor_divide(time, kDay) != floor_divide(day->first, kDay)) {
      return add({offset, time, time, 1});
    }
    day->last = std::max(day->last, time);
    ++day->stamps;
  }
  void add_local(Micros time) {
    first_local = std::min(first_local, time);
    last_local = std::max(last_local, time);
  }
  void merge(const StampSurvey& other);

  bool has_local() const { return first_local <= last_local; }
  Period local() const { return {first_local, last_local}; }

  RASMINE_FIELDS(offsets, first_local, last_local, has_stated, has_local_exclusions)

 private:
  void add(const OffsetDay& more);

  std::size_t last_added_ = 0;
};

std::string to_json_text(const StampSurvey& survey);
// An empty text is an empty survey.
StampSurvey stamp_survey_from_json(const std::string& text);

}  // namespace rasmine::io
