#include "stages/predict/final_model.hpp"

#include "io/model/ras_model.hpp"

namespace rasmine::stages {
namespace {

struct KeptFindings {
  predict::MinedRules rules;
  Training training;
  std::uint32_t model_version = io::kRasModelVersion;
  RASMINE_FIELDS(rules, training, model_version)
};

Period trained_period(const predict::TrainingFacts& facts, Micros recent) {
  const Period whole = facts.period;
  return {recent > 0 ? std::max(whole.first, whole.last - recent) : whole.first, whole.last};
}

// Gives use(file, findings).
template <class Use>
auto use_kept(const LearningStore& store, const predict::Settings& settings, Use use)
    -> std::optional<std::invoke_result_t<Use, const io::ColumnReader&, KeptFindings&>> {
  const io::ResultFile result = store.result(kEvaluationResult);
  try {
    const io::ColumnReader file = result.open();
    if (!file.has("final/findings") || !result.is_by_todays_method()) return std::nullopt;
    KeptFindings findings;
    io::read_json(io::Json::parse(file.read_text("final/findings")), findings);
    if (findings.training.settings != shown(settings)) return std::nullopt;
    return use(file, findings);
  } catch (const InputError&) {
    // With none, or a damaged one, the caller does the work itself.
    return std::nullopt;
  }
}

}  // namespace

predict::TrainingPeriods final_training_set(const predict::TrainingFacts& facts, Micros recent) {
  return {facts.trainable({trained_period(facts, recent)}), {facts.settings.horizon.window}};
}

FinalModel make_final_model(const SlicedLog& log, Micros recent, predict::Fitted fitted) {
  const predict::TrainingFacts& facts = log.facts();
  const io::Timeline& timeline = log.timeline();
  const Period period = trained_period(facts, recent);
  const predict::RuleSet& rules = fitted.main().rules;
  Training training{task_of(facts),
                    {},
                    {{period.first}, {period.last}},
                    facts.failures.count(final_training_set(facts, recent).periods),
                    rules.rules().size(),
                    in_seconds(rules.window()),
                    facts.has_folds() ? shown(fitted.stacked.cutoffs[0]) : std::nullopt,
                    std::nullopt};
  return {{timeline.read_options_json(), timeline.profiles(), timeline.thresholds(),
           facts.hierarchy, facts.settings, facts.vocabulary, std::move(fitted)},
          std::move(training)};
}

void keep_final_model(io::ColumnWriter& writer, const SlicedLog& log, predict::Fitted fitted,
                      const predict::Validation& validation) {
  std::string findings;
  std::string model;
  if (log.context().comm.is_root()) {
    predict::MinedRules rules = describe_rules(log.facts(), fitted);
    FinalModel made = make_final_model(log, 0, std::move(fitted));
    made.training.validation = validation;
    findings = io::to_json(KeptFindings{std::move(rules), made.training}).dump();
    model = io::encode_ras_model(made.model);
  }
  writer.write_text("final/findings", findings);
  writer.write_text("final/model", model);
}

std::optional<Training> kept_training(const LearningStore& store,
                                      const predict::Settings& settings) {
  return use_kept(store, settings,
                  [](const auto& /*file*/, KeptFindings& kept) { return kept.training; });
}

std::optional<predict::MinedRules> kept_rules(const LearningStore& store,
                                              const predict::Settings& settings) {
  return use_kept(store, settings,
                  [](const auto& /*file*/, KeptFindings& kept) { return std::move(kept.rules); });
}

std::optional<FinalModel> kept_final_model(const LearningStore& store,
                                           const predict::Settings& settings) {
  return use_kept(store, settings, [](const io::ColumnReader& file, KeptFindings& kept) {
    const std::string bytes = file.read_text("final/model");
    std::string_view payload = bytes;
    return FinalModel{io::decode_ras_model(payload, kept.model_version, "the evaluation's model"),
                      kept.training};
  });
}

}  // namespace rasmine::stages
