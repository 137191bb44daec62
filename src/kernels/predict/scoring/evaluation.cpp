#include "kernels/predict/scoring/evaluation.hpp"

#include <algorithm>
#include <map>

namespace rasmine::predict {
namespace {

constexpr Micros kLeadTimeBins = 12;

// What every figure below is drawn from.
struct TestedLog {
  const TrainingFacts& facts;
  const CrossValidation& plan;
  const WarningCounts& counts;
  std::span<const Failure> failures = facts.failures.within(plan.tested);
  Micros observed = length_within(facts.observed, plan.tested);
  double days = static_cast<double>(std::max<Micros>(observed, 1)) / kDay;

  Period block_of(std::size_t fold) const { return facts.blocks[plan.first_block + fold]; }
  WarningTally pooled(std::size_t variant) const {
    WarningTally sum;
    for (const WarningTally& tally : counts.tallies[variant]) sum += tally;
    return sum;
  }
  Score score(std::size_t variant) const {
    const WarningTally sum = pooled(variant);
    return {sum.warnings, sum.true_warnings, failures.size()};
  }
  std::uint64_t in_mass_failures(std::span<const Failure> some) const {
    return std::ranges::count_if(some, [&](const Failure& one) { return facts.is_mass(one); });
  }
};

VariantScore score_variant(const TestedLog& log, std::size_t variant) {
  const WarningTally sum = log.pooled(variant);
  const double open_days = static_cast<double>(sum.open_milliseconds) * 1000 / kDay;
  return {shown(log.score(variant)), open_days / log.days / static_cast<double>(log.facts.places),
          static_cast<double>(sum.warnings - sum.true_warnings) / log.days};
}

// A headline variant's scores in each of the resampled parts.
using ScoresByPart = std::vector<Score>;

Score sum_of(const ScoresByPart& parts) {
  Score sum;
  for (const Score& part : parts) sum += part;
  return sum;
}

// The variant with the best F1, and the simpler one on a tie.
std::size_t best_variant(std::span<const ScoresByPart> scores, bool among_baselines) {
  std::optional<std::size_t> best;
  for (std::size_t variant = 0; variant < kHeadlineVariants; ++variant) {
    if (is_baseline(kPredictorKinds[variant]) != among_baselines) continue;
    if (!best || sum_of(scores[variant]).f1() > sum_of(scores[*best]).f1()) best = variant;
  }
  return *best;
}

// By headline variant.
std::vector<ScoresByPart> scores_to_resample(const TestedLog& log, bool with_mass_failures) {
  std::vector<ScoresByPart> scores(kHeadlineVariants);
  for (std::size_t part = 0; part < log.plan.resampled_parts.size(); ++part) {
    const bool is_last = part + 1 == log.plan.resampled_parts.size();
    const std::span<const Failure> failures = log.facts.failures.within(
        {log.plan.resampled_parts[part],
         is_last ? log.plan.tested.last : log.plan.resampled_parts[part + 1] - 1});
    const std::uint64_t counted =
        failures.size() - (with_mass_failures ? 0 : log.in_mass_failures(failures));
    for (std::size_t variant = 0; variant < kHeadlineVariants; ++variant) {
      const WarningCounts::Headline& headline = log.counts.headlines[variant];
      const std::uint64_t left_out = with_mass_failures ? 0 : headline.mass_by_resampled_part[part];
      scores[variant].push_back({headline.by_resampled_part[part] - left_out,
                                 headline.true_by_resampled_part[part] - left_out, counted});
    }
  }
  return scores;
}

GainOverBaseline gain_of(const ScoresByPart& parts, const ScoresByPart& baseline) {
  const Score own = sum_of(parts);
  const Score base = sum_of(baseline);
  return {{own.precision() - base.precision(), own.recall() - base.recall(), own.f1() - base.f1()},
          bootstrap_difference(parts, baseline)};
}

void score_apart(const TestedLog& log, std::span<const ScoresByPart> own, std::size_t baseline,
                 Evaluation& result) {
  const std::uint64_t in_mass = log.in_mass_failures(log.failures);
  result.own_outages = OwnFailures{log.failures.size() - in_mass};
  result.mass_failures = MassFailures{in_mass};
  for (std::size_t variant = 0; variant < kHeadlineVariants; ++variant) {
    const std::string_view name = name_of(kPredictorKinds[variant]);
    const Score score = sum_of(own[variant]);
    result.own_outages->predictors.add(
        name, {shown(score), bootstrap(own[variant]), gain_of(own[variant], own[baseline])});
    const std::uint64_t foreseen = log.score(variant).true_warnings - score.true_warnings;
    result.mass_failures->predictors.add(name, {foreseen, share(foreseen, in_mass)});
  }
}

std::optional<LeadTimes> lead_times_of(std::vector<Micros> times, Horizon horizon) {
  if (times.empty()) return std::nullopt;
  std::ranges::sort(times);
  const auto decile = [&](std::size_t nth) {
    return in_seconds(times[(times.size() - 1) * nth / 10]);
  };
  LeadTimes result{decile(1), decile(5), decile(9)};
  for (Micros bin = 0; bin < kLeadTimeBins; ++bin) {
    const Micros from = horizon.lead + horizon.window * bin / kLeadTimeBins;
    const Micros to = horizon.lead + horizon.window * (bin + 1) / kLeadTimeBins;
    result.histogram.push_back(
        {in_seconds(from), in_seconds(to),
         std::ranges::upper_bound(times, to) - std::ranges::upper_bound(times, from)});
  }
  return result;
}

std::vector<CategoryRecall> recall_by_category(const TestedLog& log,
                                               std::span<const std::uint64_t> foreseen) {
  const Vocabulary& vocabulary = log.facts.vocabulary;
  std::vector<std::uint64_t> failures(foreseen.size());
  for (const Failure& failure : log.failures)
    ++failures[vocabulary.traits(failure.first_type).category];
  std::vector<CategoryRecall> rows;
  for (std::size_t category = 0; category < failures.size(); ++category) {
    if (failures[category] == 0) continue;
    rows.push_back({vocabulary.categories()[category], failures[category], foreseen[category],
                    share(foreseen[category], failures[category])});
  }
  std::ranges::sort(rows, {}, &CategoryRecall::category);
  return rows;
}

std::vector<LocationAccuracy> accuracy_by_level(const LocationHierarchy& hierarchy,
                                                const WarningCounts::Headline& counts) {
  std::vector<LocationAccuracy> rows;
  const std::uint64_t all = counts.lead_times.size();
  for (std::size_t level = 0; level < std::min(hierarchy.levels().size(), kPlaceLevels); ++level) {
    rows.push_back({hierarchy.levels()[level].name, share(counts.at_first[level], all),
                    share(counts.at_any[level], all), share(counts.at_last_failed[level], all)});
  }
  return rows;
}

HeadlineScore score_headline(const TestedLog& log, std::size_t variant, const ScoresByPart& parts,
                             const ScoresByPart& baseline) {
  const Score own = log.score(variant);
  const WarningCounts::Headline& counts = log.counts.headlines[variant];
  return {score_variant(log, variant),
          share(log.pooled(variant).confidence_millionths, own.warnings) / 1e6,
          bootstrap(parts),
          gain_of(parts, baseline),
          lead_times_of(counts.lead_times, log.facts.settings.horizon),
          recall_by_category(log, counts.by_category),
          log.facts.settings.scoped() ? std::vector<LocationAccuracy>()
                                      : accuracy_by_level(log.facts.hierarchy, counts)};
}

FoldScores score_fold(const TestedLog& log, std::size_t fold) {
  const Fitted& model = log.plan.fitted[fold];
  const Period block = log.block_of(fold);
  FoldScores row{log.plan.first_block + fold + 1,
                 {block.first},
                 {block.last},
                 log.facts.failures.count(log.plan.sets[fold].periods),
                 in_seconds(model.main().rules.window()),
                 model.main().rules.rules().size(),
                 model.max_body,
                 shown(model.stacked.cutoffs[model.main_window])};
  const std::uint64_t failures = log.facts.failures.within(block).size();
  for (std::size_t variant = 0; variant < kHeadlineVariants; ++variant) {
    const WarningTally& tally = log.counts.tallies[variant][fold];
    row.predictors.add(name_of(kPredictorKinds[variant]),
                       shown(Score{tally.warnings, tally.true_warnings, failures}));
  }
  return row;
}

// Each variant belongs to the curve, to the sliding window, or to one prediction window.
void score_other_variants(const TestedLog& log, Evaluation& result) {
  for (const Micros window : log.facts.windows()) result.windows.push_back({in_seconds(window)});
  if (log.plan.scheme == Scheme::kForward) result.sliding.emplace();
  for (std::size_t index = 0; index < log.plan.variants.size(); ++index) {
    const PredictorVariant& variant = log.plan.variants[index];
    const VariantScore score = score_variant(log, index);
    if (variant.min_probability) {
      result.precision_recall_curve.push_back({score, *variant.min_probability});
      const WarningTally& step = log.counts.least_sure[index];
      result.reliability.push_back({*variant.min_probability, step.warnings,
                                    share(step.confidence_millionths, step.warnings) / 1e6,
                                    share(step.true_warnings, step.warnings)});
    } else if (variant.model == kSlidingModel) {
      result.sliding->predictors.add(name_of(variant.kind), score);
    } else {
      result.windows[variant.window].predictors.add(name_of(variant.kind), score);
    }
  }
}

CheckpointLosses score_checkpoints(const TestedLog& log, CheckpointCosts costs) {
  std::vector<Micros> failures;
  for (const Failure& failure : log.facts.failures.all()) failures.push_back(failure.time);
  // Each fold takes its interval from the failure rate in its training data.
  const auto interval_of = [&](std::size_t fold) {
    const Periods& training = log.plan.sets[fold].periods;
    const Micros count = std::max<std::uint64_t>(log.facts.failures.count(training), 1);
    return checkpoint_interval(total_length(training) / count, costs.checkpoint);
  };
  const auto time_lost = [&](std::span<const Micros> warnings) {
    TimeLost lost;
    for (std::size_t fold = 0; fold < log.plan.folds; ++fold) {
      for (const Period& period : intersect(log.facts.observed, log.block_of(fold))) {
        lost += replay_checkpoints(period, failures, warnings, interval_of(fold), costs);
      }
    }
    return lost;
  };
  const auto in_hours = [&](const TimeLost& lost) {
    const auto hours = [](Micros time) { return static_cast<double>(time) / kHour; };
    return HoursLost{hours(lost.total()), share(lost.total(), log.observed),
                     hours(lost.checkpointing), hours(lost.rework), hours(lost.restarting)};
  };

  const TimeLost periodic = time_lost({});
  CheckpointLosses losses{in_seconds(costs.checkpoint), in_seconds(costs.restart),
                          in_seconds(interval_of(log.plan.folds - 1)), in_hours(periodic)};
  for (std::size_t variant = 0; variant < kHeadlineVariants; ++variant) {
    const TimeLost lost = time_lost(log.counts.headlines[variant].times);
    losses.predictors.add(name_of(kPredictorKinds[variant]), in_hours(lost)).saving =
        periodic.total() == 0 ? 0 : 1 - share(lost.total(), periodic.total());
  }
  return losses;
}

}  // namespace

Validation Evaluation::validation() const {
  Validation result{best_predictor, best_baseline, beats_baselines, clearly_beats_baselines};
  for (const auto& [name, score] : predictors) {
    result.predictors.add(name, {score.precision, score.recall, score.f1});
  }
  if (!has_mass_failures()) return result;
  result.own_outages.emplace();
  for (const auto& [name, score] : own_outages->predictors) {
    result.own_outages->add(name, {score.precision, score.recall, score.f1});
  }
  return result;
}

Evaluation score_evaluation(const TrainingFacts& facts, const CrossValidation& plan,
                            const WarningCounts& counts, CheckpointCosts costs) {
  const TestedLog log{facts, plan, counts};
  Evaluation result;
  static_cast<PredictionTask&>(result) = task_of(facts);
  result.cv = plan.scheme;
  result.tested = {{{plan.tested.first}, {plan.tested.last}}, log.days};
  result.incidents = log.failures.size();
  result.places = facts.places;
  result.chance = facts.failures.chance(intersect(facts.observed, plan.tested), facts.places,
                                        facts.settings.horizon);

  const std::vector<ScoresByPart> all = scores_to_resample(log, true);
  const std::vector<ScoresByPart> own = scores_to_resample(log, false);
  const std::size_t baseline = best_variant(own, true);
  const std::size_t best = best_variant(own, false);
  for (std::size_t variant = 0; variant < kHeadlineVariants; ++variant) {
    result.predictors.add(name_of(kPredictorKinds[variant]),
                          score_headline(log, variant, all[variant], all[baseline]));
  }
  if (!facts.in_mass_failure.empty()) score_apart(log, own, baseline, result);
  result.best_baseline = kPredictorKinds[baseline];
  result.best_predictor = kPredictorKinds[best];
  result.beats_baselines = result.judged_gain().standing() == Standing::kBetter;
  result.clearly_beats_baselines = result.beats_baselines;

  for (std::size_t fold = 0; fold < plan.folds; ++fold)
    result.folds.push_back(score_fold(log, fold));
  score_other_variants(log, result);
  if (!facts.settings.scoped()) result.checkpoints = score_checkpoints(log, costs);
  return result;
}

}  // namespace rasmine::predict
