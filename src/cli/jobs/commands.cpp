#include "cli/commands.hpp"

#include <fmt/core.h>

#include "cli/jobs/options.hpp"
#include "cli/jobs/summaries.hpp"
#include "cli/slurm_options.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "stages/jobs/predict_jobs.hpp"
#include "stages/nodes/victims.hpp"

namespace rasmine::cli {

void add_jobs_ingest(Command& program) {
  Command command = jobs_group(program).subcommand("ingest", "Read job accounting into a store");
  command.example("rasmine jobs ingest sacct.txt --store out");
  auto& options = command.keep<stages::IngestJobsOptions>();
  command.option("-o,--store", options.store, "The store's folder").value_name("DIR").required();
  add_job_ingest_options(command, options);
  const auto& slurm = add_slurm_options(command, "its jobs");
  command.on_run(Ranks::kAll, Summary::kJson, [&options, &slurm](Invocation& call) {
    require_input(slurm, options.inputs, "FILE");
    const stages::SlurmFetch fetch(call.context, slurm, options.store, nullptr, &options);
    call.show(stages::ingest_jobs(call.context, options), print);
    call.open_store(options.store);
    stages::join_if_possible(call.context, options.store);
  });
}

void add_jobs_recent(Command& program) {
  Command command = jobs_group(program).subcommand(
      "recent", "Ask Slurm how the latest jobs ended, in a form that names nothing");
  command.example("rasmine jobs recent --since 3h > recent-jobs.txt");
  auto& since = command.keep<std::string>();
  since = "3h";
  command.option("--since", since, "How far back to ask").value_name("TIME");
  command.on_run(Ranks::kOne, Summary::kNone, [&since](Invocation& call) {
    fmt::print("{}", stages::fetch_recent_runs(call.context, since));
  });
}

void add_jobs_evaluate(Command& program) {
  Command command = jobs_group(program).subcommand(
      "evaluate", "Score the models on each day, trained on the days before");
  command.example("mpirun -np 2 rasmine jobs evaluate out --models last-outcome,history");
  auto& options = command.keep<stages::EvaluateJobsOptions>();
  command.option("DIR", options.store, "The store").required();
  command.choice("--outcome", options.learning.settings.target, "What the models predict");
  const auto settle = add_job_evaluation_options(command, options);
  command.on_run(Ranks::kAll, Summary::kJson, [&options, settle](Invocation& call) {
    settle();
    call.open_store(options.store, Purpose::kAddResult);
    const stages::JobEvaluation evaluation = stages::evaluate_jobs(call.context, options);
    call.show(evaluation, print);
    call.close_store();
    if (evaluation.not_evaluated) throw InputError(*evaluation.not_evaluated);
  });
}

void add_jobs_train(Command& program) {
  Command command = jobs_group(program).subcommand("train", "Write a model for 'jobs predict'");
  command.example("rasmine jobs train out --model jobs.model");
  auto& options = command.keep<stages::TrainJobsOptions>();
  command.option("DIR", options.store, "The store").required();
  command.option("-o,--model", options.model_file, "The file to write")
      .value_name("FILE")
      .required();
  command
      .custom(
          "--method",
          [&options](const std::string& name) { options.method = parse_job_method(name); },
          "last-outcome, tree, forest or history")
      .value_name("MODEL")
      .shown_default("history");
  jobs::Target& outcome = command.keep<jobs::Target>();
  const Option named = command.choice("--outcome", outcome, "What to learn besides failures")
                           .shown_default("all that have 20 cases");
  add_job_learning_options(command, options.learning);
  command.time("--until", options.until, "Use only what was known before this time");
  command.flag("--force", options.force, "Replace a file that is not a model of this store");
  command.on_run(Ranks::kAll, Summary::kJson, [&options, &outcome, named](Invocation& call) {
    if (named.was_given()) options.outcome = outcome;
    call.open_store(options.store);
    const std::optional<stages::TrainedJobs> trained = stages::train_jobs(call.context, options);
    if (!trained) throw InputError(stages::kNoJobsToTrainOn);
    call.show(*trained, print);
  });
}

}  // namespace rasmine::cli
