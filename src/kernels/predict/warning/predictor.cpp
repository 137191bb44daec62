#include "kernels/predict/warning/predictor.hpp"

#include <algorithm>

namespace rasmine::predict {
namespace {

PredictorVariant variant_of(const Model& model) {
  return {model.predictor, 0, model.fitted.main_window};
}

bool all_below(const std::vector<std::uint32_t>& ids, std::size_t limit) {
  return std::ranges::all_of(ids, [&](std::uint32_t id) { return id < limit; });
}

}  // namespace

bool Model::is_valid() const {
  if (predictor > PredictorKind::kStacked || settings.target > Target::kJobLoss) return false;
  if (fitted.main_window >= fitted.bases.size()) return false;
  const StackedModel& stacked = fitted.stacked;
  const auto known = [&](const Rule& rule) {
    return all_below(rule.body, vocabulary.size()) && all_below(rule.head, vocabulary.size());
  };
  if (!std::ranges::all_of(fitted.main().rules.rules(), known)) return false;
  if (!std::ranges::all_of(stacked.cutoffs, &Cutoff::is_valid)) return false;
  return stacked.forest.trees.empty() ||
         (stacked.cutoffs.size() == fitted.bases.size() &&
          all_below(stacked.features.types, vocabulary.size()) &&
          all_below(stacked.features.categories, vocabulary.categories().size()) &&
          stacked.forest.is_valid(stacked.features.size()));
}

Predictor::Predictor(Model model, Periods excluded, Sink sink)
    : model_(std::move(model)),
      tracker_({model_.settings, model_.thresholds.incident_gap, excluded, model_.hierarchy}),
      warner_({variant_of(model_)}, {&model_.fitted}, std::move(excluded)),
      on_trigger_([this, sink = std::move(sink)](std::size_t /*variant*/, const Snapshot& snapshot,
                                                 const Trigger& trigger) {
        sink(explain(variant_of(model_), snapshot, trigger, model_.fitted, model_.vocabulary,
                     tracker_));
      }),
      on_snapshot_([this](const Snapshot& snapshot) { warner_.consider(snapshot, on_trigger_); }) {
  index_types();
  tracker_.need_types(warner_.needed_types());
}

void Predictor::index_types() {
  ids_.clear();
  const Vocabulary& vocabulary = model_.vocabulary;
  for (std::uint32_t id = 0; id < vocabulary.size(); ++id) {
    ids_.try_emplace({vocabulary.name(id), vocabulary.traits(id).fatal}, id);
  }
}

std::uint32_t Predictor::type_id(const EventType& type) {
  const auto [entry, is_new] = ids_.try_emplace({type.name, type.fatal}, 0);
  if (is_new) entry->second = model_.vocabulary.add(type);
  return entry->second;
}

bool Predictor::replace_model(Model model) {
  const Settings& now = model_.settings;
  if (model.settings.scope != now.scope || model.settings.target != now.target ||
      model.settings.look_back() != now.look_back() || model.thresholds != model_.thresholds ||
      model.hierarchy != model_.hierarchy) {
    return false;
  }
  const Vocabulary old = std::exchange(model_, std::move(model)).vocabulary;
  index_types();
  std::vector<std::uint32_t> new_ids;
  for (std::uint32_t id = 0; id < old.size(); ++id) new_ids.push_back(type_id(old.type(id)));
  tracker_.rename_types(new_ids, model_.vocabulary);
  OpenWarnings open = std::move(warner_.open());
  warner_ = Warner({variant_of(model_)}, {&model_.fitted}, tracker_.options().excluded);
  warner_.open() = std::move(open);
  tracker_.need_types(warner_.needed_types());
  return true;
}

}  // namespace rasmine::predict
