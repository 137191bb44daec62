#include "cli/jobs/options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "kernels/base/error.hpp"
#include "kernels/records/delimited_record.hpp"

namespace rasmine::cli {
namespace {

// Sorted and without repeats, so that the order of a list changes no result.
template <class Parse>
auto parse_list(const std::string& list, Parse parse) {
  std::vector<Cell> words;
  split_cells(list, ",", words);
  std::vector<decltype(parse(""))> values;
  for (const Cell& word : words) values.push_back(parse(word.text()));
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

std::string parse_failed_state(std::string_view word) {
  std::string state = jobs::normalize_state(word);
  if (state.empty() || state == "COMPLETED" || jobs::is_active_state(state)) {
    throw InputError(fmt::format("'{}' is not a state in which a job can have failed", word));
  }
  return state;
}

}  // namespace

Command jobs_group(Command& program) {
  return program.group("jobs", "Predict job failures at submission, from Slurm accounting");
}

jobs::Method parse_job_method(std::string_view name) {
  if (const auto method = value_named<jobs::Method>(name)) return *method;
  throw InputError(fmt::format("'{}' is not one of last-outcome, tree, forest and history", name));
}

void add_job_read_options(Command& command, io::JobReadOptions& options) {
  command
      .option("--columns", options.columns,
              "The columns of a table with no header or an unknown one, as for sacct -o")
      .value_name("LIST");
  command
      .option("--timezone", options.timezone,
              "The zone of times that state none, such as Europe/Berlin or local; else the store's")
      .value_name("ZONE");
  command
      .option("--date-order", options.date_order, "Whether 03/04/2025 has its day or month first")
      .value_name("dmy|mdy");
  command.share("--max-rejected", options.max_rejected,
                "Refuse a file with a greater share of unreadable rows");
}

void add_job_ingest_options(Command& command, stages::IngestJobsOptions& options) {
  command.option("FILE", options.inputs,
                 "Accounting of Slurm, PBS, LSF or Grid Engine, CSV or SWF; plain or compressed, "
                 "folders, or -");
  command.flag("--append", options.append, "Add to the jobs that the store holds");
  command.flag("--force", options.force, "Read all of the store's job files again");
  add_job_read_options(command, options.read);
}

void add_job_learning_options(Command& command, stages::JobLearning& learning) {
  jobs::LearnerSettings& settings = learning.settings;
  command.option("--trees", settings.trees, "Trees in a forest").within(1, 10'000);
  command.duration("--train-window", settings.train_window,
                   "How far back 'tree' and 'forest' train, and how long before the first test",
                   kSecond);
  command.duration("--history-delay", settings.history_delay,
                   "How stale the news of other jobs is when a job is submitted");
  const auto set_states = [&learning](const std::string& list) {
    learning.failed_states = parse_list("FAILED," + list, parse_failed_state);
  };
  command
      .custom("--failed-states", set_states,
              "States that count as failures besides FAILED, such as TIMEOUT,OUT_OF_MEMORY")
      .value_name("LIST");
  command.share("--min-precision", learning.min_precision,
                "Show advice at sbatch only of a kind that has been right this often");
  command.option("--seed", settings.seed, "Seeds the trees");
}

std::function<void()> add_job_evaluation_options(Command& command,
                                                 stages::EvaluateJobsOptions& options) {
  const auto set_models = [&options](const std::string& list) {
    options.models = parse_list(list, parse_job_method);
  };
  const Option models = command.custom("--models", set_models, "The models to score")
                            .value_name("LIST")
                            .shown_default("last-outcome,tree,forest,history");
  add_job_learning_options(command, options.learning);
  command.duration("--test-window", options.test_window, "How often the models are retrained",
                   kSecond);
  bool& with = command.keep<bool>();
  bool& without = command.keep<bool>();
  const Option asked = command.flag(
      "--ablation", with,
      "Also score 'tree' and 'forest' without names and paths; the default without --models");
  command.flag("--no-ablation", without, "Leave that out").excludes(asked);
  return [&options, &with, &without, models] {
    options.ablation = with || !(without || models.was_given());
  };
}

}  // namespace rasmine::cli
