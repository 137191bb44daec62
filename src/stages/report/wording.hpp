#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "kernels/base/phrase.hpp"
#include "kernels/base/time.hpp"

// Figures and text as the report says them.
namespace rasmine::stages::report {

// Two significant digits below 10, and a whole number from there on.
Phrase about(double value);
// "1,234.5"
Phrase tenths(double value);
Phrase percent(double share);
// "40 minutes", "7.5 hours", "12 days"
Phrase duration_in_words(double seconds);
// "every 40 minutes", "every day"
Phrase every(double seconds);
// "2004-01-16 to 2006-04-27"
std::string dates_of(Period period);

// A message for a terminal, with a capital and a full stop.
std::string as_sentence(std::string text);

// Text from the input: valid, visible and of bounded length.
std::string excerpt(std::string_view text);

}  // namespace rasmine::stages::report
