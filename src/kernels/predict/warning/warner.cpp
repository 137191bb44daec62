#include "kernels/predict/warning/warner.hpp"

#include <algorithm>

namespace rasmine::predict {
namespace {

std::optional<Trigger> trigger_of(const Rule* rule) {
  if (rule == nullptr) return std::nullopt;
  return Trigger{PredictorKind::kRules, rule->confidence, rule};
}

std::optional<Trigger> trigger_of(const Statistical::Match& match) {
  if (match.sequel == nullptr) return std::nullopt;
  return Trigger{PredictorKind::kStatistical, match.confidence(), nullptr, match};
}

// The paper's three cases. With non-fatal events alone in the window only a rule can match, and
// with fatal ones alone only an earlier failure. With both, the more confident speaks.
std::optional<Trigger> judge_meta(const RuleSet::Matches& rules,
                                  const Statistical::Matches& sequels) {
  if (rules.arriving == nullptr && sequels.opening.sequel == nullptr) return std::nullopt;
  const bool rule_wins =
      rules.standing != nullptr && rules.standing->confidence >= sequels.standing.confidence();
  return rule_wins ? trigger_of(rules.standing) : trigger_of(sequels.standing);
}

}  // namespace

Warner::Warner(std::vector<WarningSeries> all_series, std::vector<const Fitted*> models,
               Periods excluded)
    : series_(std::move(all_series)), models_(std::move(models)), excluded_(std::move(excluded)) {
  for (std::size_t index = 0; index < series_.size(); ++index) {
    const WarningSeries& series = series_[index];
    horizons_.push_back(models_[series.model]->bases[series.window].horizon);
    every_series_.push_back(index);
    if (is_baseline(series.kind)) baseline_series_.push_back(index);
  }
  for (const Fitted* model : models_) {
    opinions_.push_back({trees::FlatForest(model->stacked.forest),
                         std::vector<float>(model->stacked.features.size())});
    opinions_.back().windows.resize(model->bases.size());
  }
}

std::vector<std::uint32_t> Warner::needed_types() const {
  std::vector<std::uint32_t> types;
  for (const Fitted* model : models_) {
    std::ranges::copy(model->stacked.features.types, std::back_inserter(types));
    for (const BaseModel& base : model->bases) {
      for (const Rule& rule : base.rules.rules())
        std::ranges::copy(rule.body, std::back_inserter(types));
      for (const auto& [type, sequel] : base.statistical.by_type) {
        if (sequel.warns) types.push_back(type);
      }
    }
  }
  return types;
}

void Warner::consider(const Snapshot& snapshot, const Sink& sink) {
  const Micros now = snapshot.time;
  if (now >= next_sweep_) {
    expire(now);
    next_sweep_ = now + kHour;
  }
  std::vector<Micros>& raised =
      open_.raised.try_emplace(snapshot.place, series_.size(), kLongAgo).first->second;
  for (std::size_t series = 0; snapshot.has_failure && series < series_.size(); ++series) {
    if (horizons_[series].covers(raised[series], now)) raised[series] = kLongAgo;
  }
  if (!snapshot.has_event) return;
  for (std::size_t model = 0; snapshot.salient && model < opinions_.size(); ++model) {
    opinions_[model].score.reset();
    std::ranges::fill(opinions_[model].windows, Opinion::AtWindow());
  }
  for (const std::size_t series : snapshot.salient ? every_series_ : baseline_series_) {
    const Horizon horizon = horizons_[series];
    if (now < raised[series] + horizon.reach()) continue;
    const std::optional<Trigger> trigger = judge(series_[series], snapshot);
    if (!trigger || (!excluded_.empty() && overlaps(excluded_, {now, now + horizon.reach()})))
      continue;
    raised[series] = now;
    sink(series, snapshot, *trigger);
  }
}

void Warner::expire(Micros time) {
  for (auto& [place, raised] : open_.raised) {
    for (std::size_t series = 0; series < series_.size(); ++series) {
      if (time >= raised[series] + horizons_[series].reach()) raised[series] = kLongAgo;
    }
  }
  open_.drop_idle_places();
}

std::optional<Trigger> Warner::judge(const WarningSeries& series, const Snapshot& snapshot) {
  const BaseModel& base = models_[series.model]->bases[series.window];
  Opinion::AtWindow& said = opinions_[series.model].windows[series.window];
  const auto rules = [&]() -> const RuleSet::Matches& {
    return said.rules ? *said.rules : said.rules.emplace(base.rules.match(snapshot));
  };
  const auto sequels = [&]() -> const Statistical::Matches& {
    return said.sequels ? *said.sequels : said.sequels.emplace(base.statistical.match(snapshot));
  };
  switch (series.kind) {
    case PredictorKind::kAfterAnyFatal:
      if (!snapshot.has_fatal_event) return std::nullopt;
      return Trigger{series.kind, base.statistical.overall.confidence()};
    case PredictorKind::kAlways:
      return Trigger{series.kind, base.chance};
    case PredictorKind::kStatistical:
      return trigger_of(sequels().opening);
    case PredictorKind::kRules:
      return trigger_of(rules().arriving);
    case PredictorKind::kMeta:
      return judge_meta(rules(), sequels());
    case PredictorKind::kStacked:
      return judge_stacked(series, snapshot);
  }
  return std::nullopt;
}

std::optional<Trigger> Warner::judge_stacked(const WarningSeries& series,
                                             const Snapshot& snapshot) {
  const Fitted& model = *models_[series.model];
  if (model.stacked.forest.trees.empty()) return std::nullopt;
  Opinion& opinion = opinions_[series.model];
  if (!opinion.score) {
    model.stacked.features.compute(snapshot, model.main(), opinion.features);
    opinion.score = model.stacked.score(opinion.forest.probability(opinion.features),
                                        FeatureSet::base_confidence(opinion.features));
  }
  const Cutoff& cutoff = model.stacked.cutoffs[series.window];
  if (!series.min_probability && *opinion.score < cutoff.threshold) return std::nullopt;
  std::optional<double>& probability = opinion.windows[series.window].probability;
  if (!probability) probability = cutoff.probability(*opinion.score);
  if (*probability < series.min_probability.value_or(0)) return std::nullopt;
  return Trigger{PredictorKind::kStacked, *probability};
}

}  // namespace rasmine::predict
