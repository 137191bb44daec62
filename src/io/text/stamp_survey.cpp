#include "io/text/stamp_survey.hpp"

#include <fmt/core.h>

#include "io/results/json.hpp"
#include "kernels/base/error.hpp"

namespace rasmine::io {

void StampSurvey::add(const OffsetDay& more) {
  const auto key = [](const OffsetDay& day) {
    return std::pair(floor_divide(day.first, kDay), day.offset);
  };
  if (last_added_ >= offsets.size() || key(offsets[last_added_]) != key(more)) {
    const auto place = std::ranges::lower_bound(offsets, key(more), {}, key);
    last_added_ = place - offsets.begin();
    if (place == offsets.end() || key(*place) != key(more)) {
      offsets.insert(place, more);
      return;
    }
  }
  OffsetDay& day = offsets[last_added_];
  day.first = std::min(day.first, more.first);
  day.last = std::max(day.last, more.last);
  day.stamps += more.stamps;
}

void StampSurvey::merge(const StampSurvey& other) {
  for (const OffsetDay& day : other.offsets) add(day);
  first_local = std::min(first_local, other.first_local);
  last_local = std::max(last_local, other.last_local);
  has_stated = has_stated || other.has_stated;
}

std::string to_json_text(const StampSurvey& survey) {
  return dump_json(io::to_json(survey));
}

StampSurvey stamp_survey_from_json(const std::string& text) {
  StampSurvey survey;
  try {
    if (!text.empty()) read_json(Json::parse(text), survey);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("the saved offsets of the logs are damaged: {}", error.what()));
  }
  return survey;
}

}  // namespace rasmine::io
