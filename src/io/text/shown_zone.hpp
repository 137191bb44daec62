#pragma once

#include <span>
#include <string>

#include "io/text/stamp_survey.hpp"
#include "io/text/time_zone.hpp"

// An offset does not name a zone, nor say when the clocks will change. These find one that fits.
namespace rasmine::io {

// One zone for each set of rules that is common among sites, the likeliest first.
std::span<const TimeZone> usual_zones();

// "-06:00"
std::string offset_name(Micros offset);

// Whether both have the same offset all through the period, which may be empty.
bool zones_agree(const TimeZone& one, const TimeZone& other, Period period);

struct ShownZone {
  // Empty for UTC.
  std::string name;
  // If no zone fits the offsets well: which they are, for a message.
  std::string doubt{};
};

// The zone that fits most of the offsets. It is `known` unless another fits more.
ShownZone shown_zone(const StampSurvey& survey, const std::string& known);

}  // namespace rasmine::io
