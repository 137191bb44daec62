#include <cmath>
#include <functional>

#include "io/jobs/job_store.hpp"
#include "kernels/base/text.hpp"
#include "kernels/predict/periods.hpp"
#include "stages/report/log_page.hpp"

namespace rasmine::stages::report {
namespace {

// Two periods are not compared where the log or the jobs cover less than this of either.
constexpr double kLeastCoverage = 0.9;
// A smaller change is neither better nor worse.
constexpr double kLeastChange = 0.1;
// Amounts that differ by more are not about the same, even where chance could explain it.
constexpr double kMostSimilarRatio = 4;

// What a figure rests on, which tells how much of a change chance explains.
struct Sample {
  // Less is better.
  double badness = 0;
  std::uint64_t events = 0;
  // The time, or the number of cases, that the figure is an average over.
  double exposure = 0;
  // Otherwise the events differ in size, which doubles the variance.
  bool is_count = false;
};

// A figure of one period, with no sample where it is not known.
struct Reading {
  Phrase text;
  std::optional<Sample> sample{};
};

Micros length_of(const OutageSummary& summary) {
  return summary.until.micros - summary.since.micros;
}

double seconds_of(const OutageSummary& summary) {
  return in_seconds(std::max(length_of(summary), kSecond));
}

// Months differ in length, so amounts are compared by the day.
Reading hours(const OutageSummary& of, double total, std::uint64_t events) {
  return {tenths(total), Sample{total / seconds_of(of), events, seconds_of(of)}};
}

Reading count(const OutageSummary& of, std::uint64_t number) {
  return {say("{}", number),
          Sample{static_cast<double>(number) / seconds_of(of), number, seconds_of(of), true}};
}

// A mass failure is one event, however many nodes it takes down.
std::uint64_t failures_of(const OutageSummary& of) {
  return of.outages - of.outages_in_mass_failures + of.mass_failures;
}

// The nodes of a mass failure come back together, so their repairs weigh much and tell little.
// This is Kish's effective sample size.
double independent_repairs(const OutageSummary& of) {
  const auto all = static_cast<double>(of.outages);
  const auto in_mass = static_cast<double>(of.outages_in_mass_failures);
  const double squares =
      all - in_mass + in_mass * in_mass / std::max(static_cast<double>(of.mass_failures), 1.0);
  const auto ended = static_cast<double>(of.outages - of.outages_without_end);
  return std::max(ended * all / std::max(squares, 1.0), 1.0);
}

Reading time_to_repair(const OutageSummary& of) {
  const std::optional<double> median = of.median_hours_to_repair;
  if (!median) return {of.outages > 0 ? Phrase("Not known") : "No repairs"};
  const double repairs = independent_repairs(of);
  return {*median < 1 ? about(*median * 60) + " min" : tenths(*median) + " h",
          Sample{*median, static_cast<std::uint64_t>(std::llround(repairs)), repairs}};
}

// Takes the events of both periods for one Poisson process, with a continuity correction.
std::optional<Standing> trend(const Sample& now, const Sample& before) {
  if (now.badness == before.badness) return Standing::kAboutTheSame;
  const double exposure = now.exposure + before.exposure;
  const double pooled = (now.badness * now.exposure + before.badness * before.exposure) / exposure;
  const auto events = static_cast<double>(std::max<std::uint64_t>(now.events + before.events, 1));
  const double variance = exposure / events * (1 / now.exposure + 1 / before.exposure);
  const double by_chance =
      pooled * (1.96 * std::sqrt(variance * (now.is_count ? 1 : 2)) + variance / 2);
  const double gain = before.badness - now.badness;
  const auto [less, more] = std::minmax(now.badness, before.badness);
  const Standing standing =
      standing_of(gain, {gain - by_chance, gain + by_chance}, kLeastChange * more);
  const bool is_far = !now.is_count && more > kMostSimilarRatio * less;
  return standing == Standing::kAboutTheSame && is_far ? std::nullopt : std::optional(standing);
}

bool is_unobserved(const OutageSummary& summary) {
  return summary.observed_hours == 0 && summary.outages == 0 && length_of(summary) > 0;
}

class PeriodJudge {
 public:
  PeriodJudge(LogPage& page, const ReportPeriod& period, const PeriodSummaries& summaries)
      : page_(page), period_(period), all_(summaries), now_(summaries.period) {
    if (now_.jobs) submitted_ = io::JobStore(page.options.store).info().submitted;
  }

  Phrase headline() const {
    if (is_unobserved(now_)) return "The log has a gap for the whole period";
    const Phrase outages = now_.outages == 0 ? "no outage" : say_count(now_.outages, "outage");
    Phrase text = say("There {} {}", now_.outages > 1 ? Phrase("were") : "was", outages);
    if (now_.availability) {
      text = say("Availability was {}{:.3f}%, with {}",
                 only_if(now_.outages_without_length > 0, "at most "), 100 * *now_.availability,
                 outages);
    }
    if (now_.knows_victims() && **now_.victims > 0)
      return text + " and " + say_count(**now_.victims, "job") + " killed";
    if (2 * now_.outages_in_mass_failures > now_.outages) {
      return text + ", mostly in " + say_count(now_.mass_failures, "mass failure");
    }
    return now_.outages > 0 ? text + " on " + say_count(now_.failed_nodes, "node") : text;
  }

  Phrase source() const {
    const bool is_usual = period_.since && !page_.options.since && !page_.options.until;
    const Phrase name =
        period_.is_whole_log() ? "The whole log, " : only_if(is_usual, "The log's last 30 days, ");
    return say(
        "{}{} ({}). {}", name, span(now_), page_.zone.name(),
        all_.before ? "Before: " + span(*all_.before) + "." : "The log holds no period before.");
  }

  // Where the log lacks ends or the store lacks jobs, what is known takes their place.
  std::vector<io::Answer> answers() const {
    using Of = const OutageSummary&;
    const bool has_ends = all_.whole_log.availability.has_value();
    bool is_fair = all_.before && is_watched(now_) && is_watched(*all_.before);
    std::vector<io::Answer> all;
    const auto add = [&](const Phrase& name, const std::function<Reading(Of)>& read) {
      all.push_back(compare(name, is_fair, read));
    };
    if (has_ends) add("Availability", [&](Of of) { return availability(of); });
    add("Outages", [](Of of) {
      return Reading{say("{}", of.outages), count(of, failures_of(of)).sample};
    });
    if (has_ends) add("Median time to repair", time_to_repair);
    if (has_ends && !now_.victims) {
      add("Node-hours down", [&](Of of) {
        if (!of.availability) return Reading{"Not known"};
        return Reading{tenths(of.down_hours), availability(of).sample};
      });
    }
    if (!has_ends || !now_.victims) {
      add("Mass failures", [](Of of) { return count(of, of.mass_failures); });
    }
    if (!has_ends) {
      add("Other outages",
          [](Of of) { return count(of, of.outages - of.outages_in_mass_failures); });
    }
    if (!now_.victims) return all;
    is_fair = is_fair && has_all_jobs(now_) && has_all_jobs(*all_.before);
    add("Jobs killed",
        [](Of of) { return of.knows_victims() ? count(of, **of.victims) : Reading{"No jobs"}; });
    add("Node-hours lost", [](Of of) {
      if (!of.knows_victims()) return Reading{"No jobs"};
      return hours(of, **of.node_hours_lost, **of.victims);
    });
    return all;
  }

  std::vector<Phrase> caveats() const {
    std::vector<Phrase> said;
    const auto add = [&](bool applies, const Phrase& text) {
      if (applies) said.push_back(text);
    };
    const bool is_known = now_.availability.has_value();
    add(!is_known && !is_unobserved(now_),
        "Availability and time to repair are not known, since the log does not tell when "
        "nodes came back.");
    add(is_known && now_.outages_without_length > 0,
        say("The log gives no end for {}, so the downtime may be longer.",
            say_count(now_.outages_without_length, "outage")));
    add(is_known, now_.has_inventory
                      ? say("The inventory has {}.", say_count(now_.nodes, "node"))
                      : say("Availability is of the {} in the log; --nodes adds the rest.",
                            say_count(now_.nodes, "node")));
    add(now_.still_down > 0,
        say("The log ends with {} still down.", say_count(now_.still_down, "node")));
    if (const auto& most = now_.most_downtime) {
      said.push_back(say("{:.0f}% of the downtime was on {} alone.",
                         100 * most->down_hours / now_.down_hours, page_.names.node(most->node)));
    }
    add(now_.mass_failures > 0, say("{} of the outages lay in {}.", now_.outages_in_mass_failures,
                                    say_count(now_.mass_failures, "mass failure")));
    add(all_.before && now_.mass_failures + all_.before->mass_failures > 0,
        "When the periods' outages are compared, a mass failure counts as one.");
    const double apart = now_.planned_hours + now_.excluded_hours;
    add(apart > 0,
        say("Planned or excluded downtime, {} node-hours, is not counted.", about(apart)));
    const auto add_if_unwatched = [&](const OutageSummary& of, const Phrase& name) {
      add(!is_watched(of), say("The log covers only {} of {}, without holes and maintenance.",
                               duration_in_words(in_seconds(watched(of))), name));
    };
    add_if_unwatched(now_, "the period");
    if (all_.before) add_if_unwatched(*all_.before, "the period before");
    add(!now_.jobs,
        "To count the jobs killed and node-hours lost, add jobs that name their nodes (--jobs).");
    if (!now_.jobs) return said;
    const double by_chance = now_.victims_by_chance->value_or(0);
    add(now_.victims->value_or(0) > 0 && by_chance > 0,
        say("By chance, {} jobs would have ended near a failure.", about(by_chance)));
    add(!has_all_jobs(now_) || (all_.before && !has_all_jobs(*all_.before)),
        say("The store has only the jobs of {}.", page_.zone.dates(submitted_)));
    add(now_.jobs->clock_offset_hours.has_value(),
        say("The jobs' clock seems to be {:g} h off the log's, so killed jobs are missed.",
            std::abs(now_.jobs->clock_offset_hours.value_or(0))));
    return said;
  }

 private:
  Phrase span(const OutageSummary& of) const {
    return page_.zone.span(of.since.micros, of.until.micros);
  }

  bool is_enough(const OutageSummary& of, Micros covered) const {
    const Micros whole =
        &of == &now_ ? length_of(now_) : period_.covered.first - period_.start_before;
    return in_seconds(covered) >= kLeastCoverage * in_seconds(whole);
  }
  Micros watched(const OutageSummary& of) const {
    return predict::total_length(predict::observed_periods(
        {{of.since.micros, of.until.micros}}, page_.timeline.holes(), page_.timeline.excluded()));
  }
  bool is_watched(const OutageSummary& of) const { return is_enough(of, watched(of)); }
  bool has_all_jobs(const OutageSummary& of) const {
    return is_enough(of, std::min(of.until.micros, submitted_.last) -
                             std::max(of.since.micros, submitted_.first));
  }

  Reading availability(const OutageSummary& of) const {
    if (!of.availability) return {"Not known"};
    Reading reading{
        say("{}{:.3f}%", only_if(of.outages_without_length > 0, "≤ "), 100 * *of.availability)};
    if (2 * of.outages_without_length <= of.outages) {
      reading.sample = Sample{1 - *of.availability, failures_of(of), seconds_of(of)};
    }
    return reading;
  }

  io::Answer compare(const Phrase& name, bool is_fair,
                     const std::function<Reading(const OutageSummary&)>& figure) const {
    const auto read = [&](const OutageSummary& of) {
      return is_unobserved(of) ? Reading{"Not known"} : figure(of);
    };
    const Reading now = read(now_);
    io::Answer answer{name, now.text, ""};
    if (all_.before) {
      const Reading before = read(*all_.before);
      answer.explanation = "Before: " + before.text + "\n";
      if (is_fair && now.sample && before.sample) {
        answer.trend =
            now.text == before.text ? Standing::kAboutTheSame : trend(*now.sample, *before.sample);
      }
    }
    if (!period_.is_whole_log()) {
      answer.explanation += "Whole log: " + read(all_.whole_log).text;
    }
    return answer;
  }

  LogPage& page_;
  const ReportPeriod& period_;
  const PeriodSummaries& all_;
  const OutageSummary& now_;
  Period submitted_;
};

}  // namespace

void judge_period(LogPage& page, const ReportPeriod& period, const PeriodSummaries& summaries,
                  io::Verdict& verdict) {
  const PeriodJudge judge(page, period, summaries);
  verdict.headline = judge.headline();
  verdict.source = judge.source();
  verdict.answers = judge.answers();
  verdict.caveats = judge.caveats();
}

}  // namespace rasmine::stages::report
