#pragma once

#include <variant>

#include <optional>

#include "io/store/store_lock.hpp"
#include "stages/ingest/ingest.hpp"
#include "stages/inspect/store_summary.hpp"
#include "stages/jobs/evaluate_jobs.hpp"
#include "stages/jobs/ingest_jobs.hpp"
#include "stages/nodes/outage_summary.hpp"
#include "stages/nodes/victims.hpp"
#include "stages/predict/mine.hpp"
#include "stages/predict/train.hpp"
#include "stages/ranking/rank_nodes.hpp"

namespace rasmine::stages {

// The stores and models in the stages' own options are filled in from the run's.
struct RunOptions {
  struct Logs {
    IngestOptions ingest;
    predict::Settings settings;
    EvaluateOptions evaluate;
    TrainOptions train;
  };
  struct Jobs {
    IngestJobsOptions ingest;
    EvaluateJobsOptions evaluate;
    TrainJobsOptions train;
  };
  std::string store;
  std::optional<Logs> logs;
  std::optional<Jobs> jobs;
  bool anonymize = false;
};

// Stands for the result of a stage that had too little data.
struct Skipped {
  std::string skipped;
  RASMINE_FIELDS(skipped)
};

// Collective. Fills in the stages' options, and refuses now what would fail after hours of work.
RunOptions prepare_run(Context& context, RunOptions options);

// Collective. Runs every stage that the inputs allow, and calls show(key, result) after each. The
// key is null for a result whose fields stand at the top of the summary. A new stage is one `step`.
template <class Show>
void run_pipeline(Context& context, const RunOptions& given, Show show, const auto& write_report) {
  const RunOptions options = prepare_run(context, given);
  const std::filesystem::path store = options.store;
  const auto step = [&](const char* key, const auto& stage) {
    try {
      show(key, stage());
    } catch (const TooLittleData& shortage) {
      context.notice(shortage.what());
      show(key, Skipped{shortage.what()});
    }
  };
  // Beside a log's results, those of the jobs have keys of their own.
  const auto key_of_jobs = [&](const char* key) { return options.logs ? key : nullptr; };

  // A mistyped input must not leave a store behind, so the lock follows the first ingest.
  std::optional<io::StoreLock> lock;
  if (const auto& logs = options.logs) {
    ingest(context, logs->ingest);
    lock.emplace(context.comm, store);
    if (context.comm.is_root()) show(nullptr, summarise_store(store));
  }
  if (const auto& jobs = options.jobs) {
    step(key_of_jobs("job_store"), [&] { return ingest_jobs(context, jobs->ingest); });
    if (!lock) lock.emplace(context.comm, store);
  }
  if (const auto& logs = options.logs) {
    step("outages", [&] { return summarise_outages(context, store, {}); });
    step("nodes", [&] { return rank_nodes(context, store, {.needs_outages = true}); });
    // The evaluation comes first, since it learns the rules and the model on its way.
    std::variant<predict::Evaluation, Skipped> evaluation;
    try {
      evaluation = evaluate(context, store, logs->settings, logs->evaluate);
    } catch (const TooLittleData& shortage) {
      evaluation = Skipped{shortage.what()};
    }
    step("mine", [&] { return mine(context, store, logs->settings); });
    step("evaluate", [&] {
      if (const auto* lack = std::get_if<Skipped>(&evaluation)) throw TooLittleData(lack->skipped);
      return std::get<predict::Evaluation>(evaluation);
    });
    step("train", [&] { return train(context, store, logs->settings, logs->train); });
  }
  if (const auto& jobs = options.jobs) {
    if (!options.logs) join_if_possible(context, store);
    SharedReplay replay;
    step(key_of_jobs("job_evaluation"), [&] {
      JobEvaluation evaluation = evaluate_jobs(context, jobs->evaluate, &replay);
      if (evaluation.not_evaluated) context.notice(*evaluation.not_evaluated);
      return evaluation;
    });
    step(options.logs ? "job_limits" : nullptr,
         [&] { return evaluate_limits(context, jobs->evaluate, replay); });
    step(options.logs ? "job_train" : "train", [&] {
      std::optional<TrainedJobs> trained = train_jobs(context, jobs->train, std::move(replay));
      if (!trained) context.notice(kNoJobsToTrainOn);
      return trained;
    });
  }
  step(nullptr, write_report);
}

}  // namespace rasmine::stages
