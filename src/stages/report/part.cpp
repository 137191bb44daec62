#include "stages/report/part.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace rasmine::stages::report {

void leave_open(io::Verdict& verdict, const Phrase& reason) {
  verdict.answers.push_back({kHowWell, "Not known", reason});
  verdict.answers.push_back({kWorthIt, "Not known", "There are no tested predictions to judge."});
}

Phrase describe_gain(Interval interval) {
  return say("The difference likely lies between {:+.3f} and {:+.3f}, and matters from {:g} on.",
             interval.front(), interval.back(), kScoreMargin);
}

Json axis_of(const TimeBins& bins) {
  return {{"start", in_seconds(bins.start())},
          {"step", in_seconds(bins.step())},
          {"bins", bins.size()}};
}

void name_column(Json& rows, const char* key, const Naming& naming) {
  for (Json& row : rows) row[key] = naming(row[key].get<std::string>());
}

Json commonest(const std::map<std::string, std::uint64_t>& counts, std::size_t most,
               const char* key, const Naming& naming) {
  std::vector<std::pair<std::string, std::uint64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.second; });
  const bool has_rest = sorted.size() > most;
  for (; sorted.size() > most; sorted.pop_back()) sorted[most - 1].second += sorted.back().second;
  Json rows = Json::array();
  for (const auto& [name, count] : sorted) {
    const bool is_rest = has_rest && rows.size() + 1 == most;
    rows.push_back({{"name", is_rest ? "all others" : naming(name)}, {key, count}});
  }
  return rows;
}

}  // namespace rasmine::stages::report
