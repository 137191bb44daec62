#include "stages/predict/train.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/model/model_file.hpp"
#include "io/model/ras_model.hpp"
#include "stages/predict/learning.hpp"
#include "stages/predict/learning_store.hpp"

namespace rasmine::stages {
namespace {

using predict::PredictorKind;
using predict::Validation;

// Only the root gets the figures.
std::optional<Validation> validation_of(SlicedLog& log, const LearningStore& store) {
  if (!log.facts().has_folds()) return std::nullopt;
  mpi::Communicator& comm = log.context().comm;
  const auto kept = comm.is_root() ? kept_training(store, log.settings()) : std::nullopt;
  if (!comm.any(kept.has_value())) return validate(log);
  return kept ? kept->validation : Validation();
}

PredictorKind choose_predictor(const FinalModel& made, const TrainOptions& options) {
  const predict::Settings& settings = made.model.settings;
  const std::optional<Validation>& validation = made.training.validation;
  // Only the stacked predictor has a threshold that can meet a limit.
  const bool limited = settings.min_precision > 0 || settings.max_warnings_per_day > 0;
  if (!options.predictor && !limited) {
    // The end of a log may hold too little to grow a forest on, which would then never warn.
    const bool cannot_warn = validation && validation->best_predictor == PredictorKind::kStacked &&
                             made.model.fitted.stacked.forest.trees.empty();
    return validation && !cannot_warn ? validation->best_predictor : PredictorKind::kMeta;
  }
  const PredictorKind kind = options.predictor.value_or(PredictorKind::kStacked);
  if (kind == PredictorKind::kStacked && !validation) {
    throw TooLittleData(fmt::format(
        "too few incidents for the stacked predictor: at least {} are needed", predict::kFolds));
  }
  return kind;
}

FinalModel fit(SlicedLog& log, const LearningStore& store, const TrainOptions& options) {
  const predict::TrainingPeriods set = final_training_set(log.facts(), options.recent);
  if (log.facts().failures.count(set.periods) == 0) {
    throw TooLittleData(fmt::format("too few {} to train: there are none, and at least 1 is needed",
                                    plural_of(log.settings().target)));
  }
  const std::optional<Validation> validation = validation_of(log, store);
  if (options.recent > 0 && validation) {
    log.context().notice("the validation trains on each fold's whole past, not on --recent alone");
  }
  FinalModel made = make_final_model(log, options.recent, std::move(learn(log, {set})[0]));
  made.training.validation = validation;
  return made;
}

std::optional<predict::Model> previous_model(const TrainOptions& options) {
  if (!options.previous.empty()) return io::read_ras_model(options.previous);
  if (!std::filesystem::is_regular_file(options.model)) return std::nullopt;
  try {
    return io::read_ras_model(options.model);
  } catch (const InputError&) {
    // What --force replaces need be no model.
    return std::nullopt;
  }
}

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
  const io::ResultFile result = store.result(io::kEvaluateStage);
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

WrittenModel train(Context& context, const std::filesystem::path& store,
                   const predict::Settings& settings, const TrainOptions& options) {
  StageTimer timer(context, "train");
  const LearningStore opened(context, store, settings.target);
  const io::Timeline& timeline = opened.timeline();
  std::optional<predict::Model> previous;
  if (context.comm.is_root()) {
    io::check_model_replaceable(options.model, io::kRasModelKind, timeline.origin(), options.force);
    previous = previous_model(options);
  }
  note_other_settings(context, opened, settings, Earlier::kEvaluateOrElseMine);

  const io::ResultFile file = opened.result(io::kTrainStage);
  const io::Json inputs{io::to_json(shown(settings)), io::to_json(options.predictor),
                        options.recent, io::kRasModelVersion};
  file.refresh(context.comm, inputs, [&](io::ResultFile::Output& output) {
    std::optional<FinalModel> made;
    if (context.comm.is_root() && options.recent == 0) made = kept_final_model(opened, settings);
    if (!context.comm.any(made && made->training.incidents > 0)) {
      SlicedLog log(context, timeline, settings);
      made = fit(log, opened, options);
      timer.add_work(log.pieces_played());
    }
    if (made) {
      made->model.predictor = made->training.predictor = choose_predictor(*made, options);
    }
    output.file().write_text("model",
                             context.comm.is_root() ? io::encode_ras_model(made->model) : "");
    return made ? made->training : Training();
  });
  if (!context.comm.is_root()) return {};

  io::write_model_file(options.model, {std::string(io::kRasModelKind), io::kRasModelVersion,
                                       timeline.origin(), file.open().read_text("model")});
  WrittenModel written{file.read<Training>(), options.model.string(), std::nullopt};
  if (previous) written.rule_changes = compare_rules(*previous, io::read_ras_model(options.model));
  return written;
}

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
