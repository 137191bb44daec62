#include "cli/jobs/summaries.hpp"

#include <fmt/core.h>

#include <cmath>

#include "cli/print_text.hpp"
#include "cli/table.hpp"
#include "io/text/time_zone.hpp"
#include "kernels/base/text.hpp"

namespace rasmine::cli {
namespace {

using Cells = std::vector<std::string>;

constexpr std::size_t kApplicationsShown = 5;

std::string rounded_count(double value) {
  return format_count(std::llround(value));
}

// As in "of which 12 timed out".
std::string_view verb_of(jobs::Target target) {
  return std::array{"failed", "timed out", "ran out of memory"}[static_cast<std::size_t>(target)];
}

jobs::Target target_of(const stages::JobEvaluation& evaluation) {
  return evaluation.options.outcome.value_or(jobs::Target::kFailed);
}

Cells with_scores(Cells cells, std::initializer_list<double> scores) {
  for (const double score : scores) {
    cells.push_back(std::isnan(score) ? "-" : fmt::format("{:.3f}", score));
  }
  return cells;
}

Cells with_failures(Cells cells, const jobs::FailureRate& row) {
  cells.insert(cells.end(), {format_count(row.jobs), format_count(row.failed),
                             percent(row.failure_rate), rounded_count(row.failed_node_hours)});
  return cells;
}

Table failure_table(Cells names, jobs::Target target) {
  names.insert(names.end(), {"jobs", std::string(verb_of(target)), "rate", "node-hours lost"});
  return Table(std::move(names));
}

void print_titled(std::string_view title, const Table& table) {
  print_text("\n{}\n", title);
  table.print();
}

void print_workload(const jobs::WorkloadTables& workload, jobs::Target target) {
  Table table = failure_table({"submitted"}, target);
  for (const auto& day : workload.weekday) table.add_row(with_failures({day.weekday}, day));
  for (const auto& hour : workload.hour) {
    table.add_row(with_failures({fmt::format("{:02}h", hour.hour)}, hour));
  }
  table.add_row(with_failures({"single-node"}, workload.single_node));
  table.add_row(with_failures({"multi-node"}, workload.multi_node));
  print_titled(fmt::format("Completed and failed jobs by weekday, hour ({}) and size",
                           io::TimeZone(workload.timezone.value_or("")).label()),
               table);

  if (const auto& lost = workload.lost_node_hours) {
    Table causes({"machine", "time limit", "memory", "the rest", "of that, failed"});
    causes.add_row({rounded_count(lost->machine), rounded_count(lost->time_limit),
                    rounded_count(lost->memory), rounded_count(lost->other),
                    rounded_count(lost->other_failed)});
    print_titled("Node-hours of the jobs that did not complete, by cause", causes);
  }

  if (workload.applications.empty()) return;
  Table wasteful = failure_table({"name group", "path group", "user"}, target);
  const auto text = [](const std::string& whole) { return abbreviated(whole, 40); };
  for (std::size_t i = 0; i < std::min(kApplicationsShown, workload.applications.size()); ++i) {
    const auto& row = workload.applications[i];
    wasteful.add_row(
        with_failures({text(row.name_group), text(row.path_group), text(row.user)}, row));
  }
  print_titled("Applications that lose the most node-hours", wasteful);
}

void print_ablation(const stages::JobEvaluation& evaluation) {
  if (evaluation.ablation.empty()) return;
  Table table({"model", "features", "accuracy", "specificity", "sensitivity", "S1", "S2", "AUC"});
  for (const auto& row : evaluation.ablation) {
    table.add_row(
        with_scores({std::string(name_of(row.model)), row.features},
                    {row.accuracy, row.specificity, row.sensitivity, row.s1, row.s2, row.auc}));
  }
  print_titled("What names and paths add", table);
}

void print_trade_off(const jobs::MethodScores& history, double failed_node_hours) {
  Table table({"flag above", "precision", "sensitivity", "specificity", "S1",
               "node-hours: failed, flagged", "completed, flagged"});
  const auto add = [&](const std::string& name, const jobs::FlagScores& row) {
    Cells cells = with_scores({name}, {row.precision, row.sensitivity, row.specificity, row.s1});
    cells.push_back(rounded_count(row.flagged_failed_node_hours));
    cells.push_back(rounded_count(row.flagged_successful_node_hours));
    table.add_row(std::move(cells));
  };
  add("(default)", history);
  for (const auto& row : history.thresholds) add(fmt::format("{:.2f}", row.threshold), row);
  print_titled(fmt::format("Thresholds for 'history' (the failed jobs took {} node-hours)",
                           rounded_count(failed_node_hours)),
               table);
}

void print_advice(const jobs::AdviceScores& advice) {
  Table table({"about", "messages", "right", "precision", "node-hours covered", "of all wasted"});
  const auto add = [&](const std::string& name, const jobs::MessageScores& row) {
    table.add_row({name, format_count(row.messages), format_count(row.right),
                   row.messages == 0 ? "-" : fmt::format("{:.3f}", row.precision),
                   rounded_count(row.covered_node_hours), percent(row.covered_share)});
  };
  for (const auto& [name, row] : advice.outcomes) add(name, row);
  add("all", advice);
  print_titled(fmt::format("Advice at sbatch on {}, with --min-precision {:g}%",
                           counted(advice.submissions, "submission"), 100 * advice.min_precision),
               table);
}

void print_gain(const stages::ModelGain& gain) {
  print_text("Against last-outcome, the S1 of {} is {:+.3f}", name_of(gain.model), gain.s1);
  if (!gain.s1_interval) return print_text(", on too few windows to judge.\n");
  print_text(" (95%: {:+.3f} to {:+.3f}), which is {}.\n", gain.s1_interval->front(),
             gain.s1_interval->back(), name_of(gain.standing));
}

void print_models(const stages::JobEvaluation& evaluation) {
  Table table({"model", "accuracy", "specificity", "sensitivity", "S1", "S2", "precision", "F1",
               "AUC", "avg. precision"});
  for (const auto& [name, row] : evaluation.models) {
    table.add_row(
        with_scores({name}, {row.accuracy, row.specificity, row.sensitivity, row.s1, row.s2,
                             row.precision, row.f1, row.auc, row.average_precision}));
  }
  print_titled(
      fmt::format("Tested on {} {}jobs, of which {} {}, in {} windows of {}",
                  format_count(evaluation.tested_jobs), evaluation.simulated ? "simulated " : "",
                  format_count(evaluation.tested_failed), verb_of(target_of(evaluation)),
                  evaluation.days.size(), evaluation.options.test_window),
      table);
}

}  // namespace

void print(const stages::JobStoreSummary& store) {
  const io::TimeZone zone(store.timezone.value_or(""));
  print_text("{} {}jobs submitted from {} to {}; {} rows rejected\n", format_count(store.jobs),
             store.simulated ? "simulated " : "", zone.format(store.first_submit.micros),
             zone.format(store.last_submit.micros), format_count(store.rejected));
  if (store.strays) print_text("{} dated far outside that period\n", counted(*store.strays, "job"));
  Table table({"state", "jobs"});
  for (const auto& [state, jobs] : store.states) table.add_row({state, format_count(jobs)});
  table.print();
}

// The scores come last, where a terminal leaves them in view.
void print(const stages::JobEvaluation& evaluation) {
  print_workload(evaluation.workload, target_of(evaluation));
  if (evaluation.models.empty()) return;
  print_ablation(evaluation);
  if (const auto* history = evaluation.models.find(name_of(jobs::Method::kHistory))) {
    print_trade_off(*history, evaluation.tested_failed_node_hours);
  }
  if (evaluation.advice) print_advice(*evaluation.advice);
  print_models(evaluation);
  if (evaluation.over_baseline) print_gain(*evaluation.over_baseline);
}

void print(const stages::LimitEvaluations& limits) {
  if (limits.outcomes.empty()) return;
  Table table({"outcome", "tested", "cases", "model", "S1", "precision", "AUC", "avg. precision"});
  for (const auto& [outcome, tested] : limits.outcomes) {
    for (const auto& [model, row] : tested.models) {
      table.add_row(with_scores(
          {outcome, format_count(tested.tested_jobs), format_count(tested.tested_failed), model},
          {row.s1, row.precision, row.auc, row.average_precision}));
    }
  }
  print_titled("Other outcomes, on the same days", table);
}

void print(const stages::TrainedJobs& trained) {
  print_text("Trained '{}' on {} {}jobs, of which {} failed: {}\n", name_of(trained.method),
             format_count(trained.jobs), trained.simulated ? "simulated " : "",
             format_count(trained.failed), printable(trained.model));
  for (const auto& [outcome, count] : trained.outcomes) {
    print_text("  and on {}, of which {} {}\n", counted(count.jobs, "job"),
               format_count(count.failed), verb_of(value_named<jobs::Target>(outcome).value()));
  }
}

void print(const stages::JobPrediction& prediction) {
  print_text("Failure risk: {:.0f}% ({})\n", 100 * prediction.probability,
             prediction.flagged ? "high" : "low");
  for (const std::string& reason : prediction.reasons) print_text("  - {}\n", reason);
  if (const auto& risk = prediction.timeout_probability)
    print_text("Timeout risk: {:.0f}%\n", 100 * *risk);
  if (const auto& risk = prediction.out_of_memory_probability)
    print_text("Out-of-memory risk: {:.0f}%\n", 100 * *risk);
  if (prediction.advice) print_text("Advice: {}\n", prediction.advice->text);
}

void print_shown_advice(const stages::JobPrediction& prediction) {
  if (prediction.advice && prediction.advice->shown)
    print_text("Advice: {}\n", prediction.advice->text);
}

}  // namespace rasmine::cli
