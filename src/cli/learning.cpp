#include "cli/learning.hpp"

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "stages/ingest/ingest.hpp"

namespace rasmine::cli {
namespace {

using predict::Settings;

struct StoreOptions {
  std::string store;
  std::string exclude_file;
  Settings settings;

  void open(Invocation& call, Purpose purpose) const {
    if (!exclude_file.empty()) stages::set_excluded_periods(call.context, store, exclude_file);
    call.open_store(store, purpose);
  }
};

StoreOptions& add_store_options(Command& command) {
  auto& options = command.keep<StoreOptions>();
  command.option("DIR", options.store, "The store").required();
  add_rule_options(command, options.settings);
  command
      .option("--exclude", options.exclude_file,
              "Maintenance periods, one 'START END' a line; the store keeps them")
      .value_name("FILE");
  return options;
}

}  // namespace

void add_rule_options(Command& command, Settings& settings) {
  command.duration("--lead", settings.horizon.lead, "How long after a warning its cover begins");
  command.duration("--window", settings.horizon.window, "How long a warning's cover lasts",
                   kSecond);
  command.choice("--target", settings.target,
                 "Predict incidents, each fatal event as the paper does, the nodes' own outages, "
                 "or the incidents that kill a job");
  command
      .custom(
          "--scope",
          [&settings](const std::string& level) {
            settings.scope = level == "machine" ? "" : level;
          },
          "Train and score per place, at this level of the profile's hierarchy")
      .value_name("LEVEL")
      .shown_default("machine");
  command.share("--min-support", settings.min_support, "A rule's least share of the event-sets");
  command.share("--min-confidence", settings.min_confidence, "A rule's least confidence");
  command.choice(
      "--confidence", settings.confidence,

      "Count confidence over all sightings of a body, or within event-sets as the paper does");
  command.option("--max-body", settings.max_body, "The most types in a rule's body").within(1, 16);
  command
      .option("--max-bodies", settings.max_bodies,
              "Past this many frequent bodies, shorter ones are mined")
      .within(1, 1e7);
  command.duration(
      "--rule-window", settings.rule_window,
      "The rule-generation window; by default the best of 5m to 1h on the training data", kSecond);
}

void add_threshold_options(Command& command, Settings& settings) {
  command.share("--min-precision", settings.min_precision,
                "Set the stacked predictor's threshold for at least this precision");
  command
      .option("--max-warnings-per-day", settings.max_warnings_per_day,
              "Set the stacked predictor's threshold for at most this many; 0 for no limit")
      .within(0, 1e9);
}

void add_evaluate_options(Command& command, stages::EvaluateOptions& options) {
  using predict::Scheme;
  command.choice("--cv", options.scheme, {{"forward", Scheme::kForward}, {"kfold", Scheme::kKfold}},
                 "Train each fold on its past, or on all other folds as the paper does");
  command.duration("--checkpoint-cost", options.costs.checkpoint, "How long a checkpoint takes",
                   kSecond);
  command.duration("--restart-cost", options.costs.restart, "How long a restart takes");
}

void add_train_options(Command& command, stages::TrainOptions& options) {
  std::vector<std::pair<std::string, std::optional<predict::PredictorKind>>> kinds = {
      {"best", std::nullopt}};
  for (const predict::PredictorKind kind : predict::kPredictorKinds)
    kinds.emplace_back(name_of(kind), kind);
  command.choice("--predictor", options.predictor, kinds, "The predictor that the model applies");
  command.duration("--recent", options.recent, "Train on only this much of the log's end", kSecond);
  command
      .option("--previous", options.previous,
              "List rule changes since this model, not the one replaced")
      .value_name("FILE");
}

void add_mine(Command& program) {
  Command command =
      program.subcommand("mine", "Find the rules and statistics that foretell failures");
  command.example("mpirun -np 8 rasmine mine history --min-support 2%");
  const StoreOptions& options = add_store_options(command);
  command.on_run(Ranks::kAll, Summary::kJson, [&options](Invocation& call) {
    options.open(call, Purpose::kAddResult);
    call.show(stages::mine(call.context, options.store, options.settings), print);
  });
}

void add_evaluate(Command& program) {
  Command command = program.subcommand("evaluate", "Score the predictors against two baselines");
  command.example("mpirun -np 8 rasmine evaluate history --lead 10m --scope midplane");
  StoreOptions& options = add_store_options(command);
  add_threshold_options(command, options.settings);
  auto& evaluating = command.keep<stages::EvaluateOptions>();
  add_evaluate_options(command, evaluating);
  command.on_run(Ranks::kAll, Summary::kJson, [&options, &evaluating](Invocation& call) {
    options.open(call, Purpose::kAddResult);
    call.show(stages::evaluate(call.context, options.store, options.settings, evaluating), print);
  });
}

void add_train(Command& program) {
  Command command =
      program.subcommand("train", "Write a model with the predictor that validates best");
  command.example("mpirun -np 8 rasmine train history --model ras.model --min-precision 0.5");
  StoreOptions& options = add_store_options(command);
  add_threshold_options(command, options.settings);
  auto& training = command.keep<stages::TrainOptions>();
  command
      .custom(
          "-o,--model", [&training](const std::string& path) { training.model = path; },
          "The model to write")
      .value_name("FILE")
      .required();
  add_train_options(command, training);
  command.flag("--force", training.force, "Replace a file that is no model of this store");
  command.on_run(Ranks::kAll, Summary::kJson, [&options, &training](Invocation& call) {
    options.open(call, Purpose::kRead);
    call.show(stages::train(call.context, options.store, options.settings, training), print);
  });
}

}  // namespace rasmine::cli
