#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "io/store/range_files.hpp"
#include "kernels/base/text.hpp"
#include "kernels/predict/periods.hpp"
#include "stages/inspect/store_summary.hpp"
#include "stages/report/incident_survey.hpp"
#include "stages/report/log_page.hpp"
#include "stages/report/prediction_part.hpp"
#include "stages/report/wording.hpp"

namespace rasmine::stages::report {
namespace {

using predict::Periods;

constexpr Micros kTimelineBins = 200;
constexpr Micros kHeatMapBins = 60;
constexpr std::size_t kMostCategories = 10;
constexpr std::size_t kMostCauses = 8;
constexpr std::size_t kMostHoles = 6;
constexpr std::size_t kMostRejected = 8;

Json timeline_figures(const io::Timeline& timeline, const Periods& observed, const TimeBins& bins) {
  std::vector<std::uint64_t> incidents(bins.size());
  for (const Incident& incident : timeline.incidents()) ++incidents[bins.index_of(incident.first)];
  const Periods unobserved = predict::subtract({timeline.period()}, observed);
  Json figures = axis_of(bins);
  figures["incidents"] = incidents;
  for (std::size_t bin = 0; bin < bins.size(); ++bin) {
    const Micros missing = predict::total_length(predict::intersect(unobserved, bins[bin]));
    figures["unobserved"].push_back(in_seconds(missing) / in_seconds(bins.step()));
  }
  return figures;
}

// Leaves out the gaps that span a hole or maintenance.
Json gap_figures(const std::vector<Incident>& incidents, const Periods& observed) {
  std::vector<double> gaps;
  auto period = observed.begin();
  for (std::size_t next = 1; next < incidents.size(); ++next) {
    while (period != observed.end() && period->last < incidents[next].first) ++period;
    if (period == observed.end() || incidents[next - 1].first < period->first) continue;
    gaps.push_back(in_seconds(incidents[next].first - incidents[next - 1].first));
  }
  std::ranges::sort(gaps);
  std::vector<double> edges;
  for (const Micros edge :
       {Micros{0}, 10 * kMinute, 20 * kMinute, 40 * kMinute, 90 * kMinute, 3 * kHour, 6 * kHour,
        12 * kHour, kDay, 2 * kDay, 4 * kDay, 8 * kDay, 16 * kDay, 32 * kDay}) {
    edges.push_back(in_seconds(edge));
  }
  std::vector<std::uint64_t> counts(edges.size());
  for (const double gap : gaps) ++counts[std::ranges::upper_bound(edges, gap) - edges.begin() - 1];
  const double median =
      gaps.empty() ? 0 : (gaps[(gaps.size() - 1) / 2] + gaps[gaps.size() / 2]) / 2;
  return {{"edges", edges}, {"counts", counts}, {"median_seconds", median}};
}

Json category_figures(const IncidentSurvey& survey, const io::Timeline& timeline,
                      PageNames& names) {
  std::map<std::string, std::uint64_t> incidents;
  for (const auto& [type, cause] : survey.causes)
    incidents[timeline.types()[type].category] += cause.incidents;
  return commonest(incidents, kMostCategories, "incidents",
                   std::bind_front(&PageNames::category, &names));
}

Json cause_figures(const IncidentSurvey& survey, const io::Timeline& timeline, PageNames& names) {
  std::vector<std::pair<std::uint32_t, OpeningType>> causes(survey.causes.begin(),
                                                            survey.causes.end());
  std::ranges::stable_sort(causes, std::greater(),
                           [](const auto& entry) { return entry.second.incidents; });
  causes.resize(std::min(causes.size(), kMostCauses));
  Json rows = Json::array();
  for (const auto& [index, cause] : causes) {
    const EventType& type = timeline.types()[index];
    rows.push_back({{"type", names.type(type.name)},
                    {"category", names.category(type.category)},
                    {"incidents", cause.incidents},
                    {"message", private_text(cause.first_message)}});
  }
  return rows;
}

Json place_figures(const IncidentSurvey& survey, const TimeBins& bins, PageNames& names) {
  Json figures = axis_of(bins);
  figures["levels"] = Json::array();
  for (const PlaceLevel& level : survey.levels) {
    if (level.places == 0) continue;
    const Phrase noun = names.level(level.name);
    Json worst = Json::array();
    for (const Place& place : level.worst) {
      worst.push_back({{"name", names.place(level.name, place.name)},
                       {"incidents", place.incidents},
                       {"cells", place.cells}});
    }
    figures["levels"].push_back({{"name", noun}, {"count", level.places}, {"worst", worst}});
  }
  return figures;
}

Json hole_figures(Periods holes) {
  Json figures{{"count", holes.size()},
               {"seconds", in_seconds(predict::total_length(holes))},
               {"longest", Json::array()}};
  std::ranges::stable_sort(holes, std::greater(),
                           [](Period hole) { return hole.last - hole.first; });
  holes.resize(std::min(holes.size(), kMostHoles));
  for (const Period hole : holes) {
    figures["longest"].push_back(
        {{"start", in_seconds(hole.first)}, {"end", in_seconds(hole.last)}});
  }
  return figures;
}

std::string file_name(const io::Source& source) {
  return excerpt(std::filesystem::path(source.path).filename().string());
}

Json first_rejected_lines(const std::filesystem::path& store, const io::Manifest& manifest) {
  Json rows = Json::array();
  io::for_each_rejected(
      {store}, manifest, [](const io::ReadRange&) { return true; },
      [&](const io::KeptLine& line) {
        rows.push_back({{"file", file_name(line.source)},
                        {"line", line.line_number},
                        {"reason", excerpt(line.reason)},
                        {"text", excerpt(line.text)}});
        return rows.size() < kMostRejected;
      });
  return rows;
}

Phrase describe_source(const LogPage& page) {
  const io::Manifest& manifest = page.timeline.manifest();
  const Phrase files = say_count(manifest.sources.size(), "file");
  return say("{} in {}, {}", say_count(manifest.line_counts().lines(), "line"),
             manifest.sources.size() == 1 ? Phrase(file_name(manifest.sources[0]), files) : files,
             page.zone.dates(page.timeline.period()));
}

// Sets the headline's first half too.
void judge_how_often(const io::Timeline& timeline, Micros observed, io::Verdict& verdict) {
  const std::size_t incidents = timeline.incidents().size();
  const Phrase span = duration_in_words(in_seconds(observed));
  io::Answer& answer =
      verdict.answers.emplace_back(io::Answer{"How often does the machine fail?", "", ""});
  if (incidents < 2) {
    verdict.headline =
        incidents == 0 ? Phrase("The log shows no failures") : "The log shows one failure";
    answer.answer = (incidents == 0 ? Phrase("Never in ") : "Once in ") + span;
    answer.explanation =
        "If the log holds failures that were not recognised, say which records are fatal with "
        "--fatal, and ingest the log again.";
    return;
  }
  const Phrase how_often = every(in_seconds(observed) / static_cast<double>(incidents));
  verdict.headline = "The machine has an incident " + how_often;
  answer.answer = "An incident " + how_often;
  answer.explanation = say("That is the mean of {}{} in {} of log.",
                           only_if(incidents < predict::kFewIncidents, "only "),
                           say_count(incidents, "incident"), span);
  const Micros unobserved = timeline.period().last - timeline.period().first - observed;
  if (unobserved >= kMinute) {
    answer.explanation += say(" Long holes and maintenance, {} in all, are left out.",
                              duration_in_words(in_seconds(unobserved)));
  }
  answer.explanation += say(
      " An incident is a burst of fatal records at most {} apart, on one node or on many. "
      "The time between failures of “rasmine outages” counts outages instead, so it can differ.",
      duration_in_words(in_seconds(timeline.thresholds().incident_gap)));
}

}  // namespace

io::Verdict describe_log(Context& context, LogPage& page, Json& figures) {
  const StageTimer timer(context, "report");
  const io::Timeline& timeline = page.timeline;
  const ReportOptions& options = page.options;
  const TimeBins heat_bins = page.zone.bins(timeline.period(), kHeatMapBins);
  const IncidentSurvey survey = survey_incidents(context, timeline, heat_bins);
  if (!context.comm.is_root()) return {};

  const Periods observed =
      predict::observed_periods({timeline.period()}, timeline.holes(), timeline.excluded());
  const Micros observed_length = predict::total_length(observed);
  const TimeBins bins = page.zone.bins(timeline.period(), kTimelineBins);
  PageNames& names = page.names;
  const StoreSummary store = summarise_store(options.store);
  figures["store"] = {{"lines", store.lines},        {"records", store.records},
                      {"rejected", store.rejected},  {"fatal_records", store.fatal_records},
                      {"runs", store.runs},          {"events", store.events},
                      {"incidents", store.incidents}};
  figures["mtbf_seconds"] =
      in_seconds(observed_length) / static_cast<double>(timeline.incidents().size());
  figures["timeline"] = timeline_figures(timeline, observed, bins);
  figures["gaps"] = gap_figures(timeline.incidents(), observed);
  figures["categories"] = category_figures(survey, timeline, names);
  figures["causes"] = cause_figures(survey, timeline, names);
  figures["places"] = place_figures(survey, heat_bins, names);
  figures["holes"] = hole_figures(timeline.holes());
  figures["rejected"] =
      options.anonymize ? Json::array() : first_rejected_lines(options.store, timeline.manifest());

  io::Verdict verdict{"ras",
                      "Incidents and their prediction, over the whole log",
                      "",
                      describe_source(page),
                      timeline.simulated(),
                      {}};
  judge_how_often(timeline, observed_length, verdict);
  describe_prediction({options.store, timeline, bins, names}, verdict, figures);
  return verdict;
}

}  // namespace rasmine::stages::report
