#pragma once

#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "io/report/html_page.hpp"
#include "stages/report/report.hpp"
#include "stages/report/time_bins.hpp"

// Each part of the report returns its verdict, and puts the figures that the page's scripts draw
// into `figures`. Their size does not grow with the input. Text goes in as a Phrase: PageNames
// makes one of a user's name, and an anonymous page hides any plain string (io::page_data).
namespace rasmine::stages::report {

using Json = nlohmann::ordered_json;

class DisplayZone;

io::Verdict describe_jobs(const ReportOptions& options, const DisplayZone& zone,
                          WrittenReport& written, Json& figures);

inline constexpr char kHowWell[] = "How well can that be predicted?";
inline constexpr char kWorthIt[] = "Are the warnings worth acting on?";

// Answers those two questions where nothing has been tested.
void leave_open(io::Verdict& verdict, const Phrase& reason);

// Of a score less its baseline's.
Phrase describe_gain(Interval interval);

Json axis_of(const TimeBins& bins);

using Naming = std::function<Phrase(std::string_view)>;

// Makes a phrase of the string under `key` in each row.
void name_column(Json& rows, const char* key, const Naming& naming);

// At most `most` rows of a "name" and its count under `key`, the last standing for all the rest.
Json commonest(const std::map<std::string, std::uint64_t>& counts, std::size_t most,
               const char* key, const Naming& naming);

}  // namespace rasmine::stages::report
