#include "kernels/predict/learning/statistical.hpp"

#include <cmath>
#include <tuple>
#include <vector>

namespace rasmine::predict {
namespace {

constexpr std::uint64_t kFewestTypeSamples = 10;

void keep_better(Statistical::Match& best, Statistical::Match match) {
  if (best.recurrence == nullptr || std::tuple(match.confidence(), -match.failure->age) >
                                        std::tuple(best.confidence(), -best.failure->age)) {
    best = match;
  }
}

}  // namespace

Statistical::Matches Statistical::match(const Snapshot& snapshot) const {
  Matches matches;
  for (const RecentType& seen : snapshot.recent) {
    if (!seen.fatal) continue;
    auto found = by_type.find(seen.type);
    if (found == by_type.end()) {
      found = by_category.find(seen.category);
      if (found == by_category.end()) continue;
    }
    if (!found->second.warns) continue;
    keep_better(matches.best, {&seen, &found->second});
    if (seen.first_in_failure) keep_better(matches.best_sighted, {&seen, &found->second});
  }
  return matches;
}

Statistical learn_statistical(std::span<const FollowCounts> evidence, const Vocabulary& vocabulary,
                              double chance) {
  Statistical model;
  for (std::uint32_t type = 0; type < evidence.size(); ++type) {
    const FollowCounts& counts = evidence[type];
    if (counts.seen == 0 || !vocabulary.traits(type).fatal) continue;
    if (counts.seen >= kFewestTypeSamples) model.by_type[type].evidence = counts;
    model.by_category[vocabulary.traits(type).category].evidence += counts;
    model.overall += counts;
  }
  const std::size_t candidates = model.by_type.size() + model.by_category.size();
  for (auto* recurrences : {&model.by_type, &model.by_category}) {
    for (auto& entry : *recurrences)
      entry.second.warns = entry.second.evidence.beats(chance, candidates);
  }
  return model;
}

double Weibull::hazard(double from, double to) const {
  if (!(scale_seconds > 0)) return 0;
  return -std::expm1(std::pow(from / scale_seconds, shape) - std::pow(to / scale_seconds, shape));
}

Weibull fit_weibull(std::span<const Micros> gaps) {
  std::vector<double> logs;
  double mean_log = 0;
  for (const Micros gap : gaps) {
    if (gap > 0) mean_log += logs.emplace_back(std::log(static_cast<double>(gap) / kSecond));
  }
  if (logs.empty()) return {};
  const auto count = static_cast<double>(logs.size());
  mean_log /= count;
  // The likelihood's slope in the shape rises steadily, so bisect for its zero.
  double low = 0.05;
  double high = 10;
  Weibull fit;
  for (int step = 0; step < 24; ++step) {
    fit.shape = std::sqrt(low * high);
    double powers = 0;
    double weighted = 0;
    for (const double log : logs) {
      const double power = std::exp(fit.shape * (log - mean_log));
      powers += power;
      weighted += power * (log - mean_log);
    }
    (weighted / powers > 1 / fit.shape ? high : low) = fit.shape;
    fit.scale_seconds = std::exp(mean_log + std::log(powers / count) / fit.shape);
  }
  return fit;
}

}  // namespace rasmine::predict
