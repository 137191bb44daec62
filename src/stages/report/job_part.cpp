#include <algorithm>
#include <cmath>
#include <map>

#include "io/jobs/believed_jobs.hpp"
#include "kernels/base/text.hpp"
#include "stages/jobs/evaluate_jobs.hpp"
#include "stages/jobs/model_gain.hpp"
#include "stages/report/display_zone.hpp"
#include "stages/report/page_names.hpp"
#include "stages/report/part.hpp"
#include "stages/report/wording.hpp"

namespace rasmine::stages::report {
namespace {

constexpr std::size_t kMostStates = 8;
constexpr std::size_t kMostDays = 400;

constexpr char kHowOften[] = "How often do jobs fail?";

struct PooledDays {
  Timestamp start;
  std::uint64_t jobs = 0, failed = 0;
  // By model.
  std::map<std::string, double> auc{}, s1{};
  RASMINE_FIELDS(start, jobs, failed, auc, s1)
};

// What the page draws of an evaluation.
struct JobFigures : JobEvaluation {
  std::vector<PooledDays> days;
  RASMINE_FIELDS(first_test, tested_jobs, models, ablation, importance, workload, days, advice)
};

// Over the days that have the score; NaN if none has.
double mean_score(std::span<const JobTestDay> days, const std::string& model,
                  double jobs::WindowScores::*score) {
  double sum = 0;
  int count = 0;
  for (const JobTestDay& day : days) {
    const double value = day.models.at(model).*score;
    if (std::isnan(value)) continue;
    sum += value;
    ++count;
  }
  return count == 0 ? NAN : sum / count;
}

// In a long history, each point is the mean of several days.
std::vector<PooledDays> pooled_days(std::span<const JobTestDay> days) {
  const std::size_t step = days.size() / kMostDays + 1;
  std::vector<PooledDays> points;
  for (std::size_t first = 0; first < days.size(); first += step) {
    const auto pool = days.subspan(first, std::min(step, days.size() - first));
    PooledDays& point = points.emplace_back(PooledDays{pool[0].start});
    for (const JobTestDay& day : pool) {
      point.jobs += day.jobs;
      point.failed += day.failed;
    }
    for (const auto& [model, scores] : pool[0].models) {
      point.auc[model] = mean_score(pool, model, &jobs::WindowScores::auc);
      point.s1[model] = mean_score(pool, model, &jobs::WindowScores::s1);
    }
  }
  return points;
}

// The evaluations for time-outs and memory kills, of those that have been made.
LimitEvaluations limit_evaluations(const std::filesystem::path& store,
                                   const io::JobStoreInfo& info) {
  LimitEvaluations all;
  for (const jobs::Target target : {jobs::Target::kTimeout, jobs::Target::kOutOfMemory}) {
    const auto found = job_evaluation_file(store, info, target).find<JobEvaluation>();
    if (!found || found->models.empty()) continue;
    LimitEvaluation& shown =
        all.outcomes.add(name_of(target), {found->tested_jobs, found->tested_failed, {}});
    for (const auto& [name, scores] : found->models) shown.models.add(name, scores);
  }
  return all;
}

Json evaluation_figures(const JobEvaluation& evaluation, PageNames& names) {
  Json figures = io::to_json(JobFigures{evaluation, pooled_days(evaluation.days)});
  const auto hide = [&](const char* key, const Phrase& noun) {
    name_column(figures["workload"]["applications"], key,
                std::bind_front(&PageNames::alias, &names, noun));
  };
  hide("name_group", "application");
  hide("path_group", "directory");
  hide("user", "user");
  // An evaluation may be older than the store's zone.
  figures["workload"]["timezone"] = DisplayZone(evaluation.workload.timezone.value_or("")).name();
  name_column(figures["workload"]["weekday"], "weekday", Phrase::own);
  name_column(figures["ablation"], "features", Phrase::own);
  name_column(figures["importance"], "feature", Phrase::own);
  return figures;
}

io::Answer how_often(const jobs::WorkloadTables& workload) {
  const std::uint64_t jobs = workload.jobs;
  if (jobs == 0) return {kHowOften, "Not known", "No job has completed or failed."};
  return {kHowOften, percent(workload.failure_rate) + " of jobs",
          say("Of {} that ran to success or failure, {} failed. Those used {} node-hours.",
              say_count(jobs, "job"), workload.failed, about(workload.failed_node_hours))};
}

io::Answer how_well(const JobEvaluation& evaluation, jobs::Method featured) {
  const jobs::MethodScores& model = evaluation.models.at(name_of(featured));
  io::Answer answer{
      kHowWell, "No baseline was run",
      say("At submission, the {} model flagged {} of the jobs that failed and passed {} of "
          "those that succeeded.",
          Phrase::own(name_of(featured)), percent(model.sensitivity), percent(model.specificity))};
  if (featured == jobs::Method::kLastOutcome) answer.answer = "Only the baseline was run";
  const std::optional<ModelGain> gain = gain_over_baseline(evaluation);
  if (!gain) return answer;
  const std::array<Phrase, 3> answers{"Better than the baseline", "About as well as the baseline",
                                      "Worse than the baseline"};
  answer.answer = gain->s1_interval ? answers.at(static_cast<std::size_t>(gain->standing))
                                    : "Too few days to tell";
  answer.explanation += say(
      " Its S1 score is {:.2f}, against {:.2f} for guessing that a job ends as its user's last one "
      "did.",
      model.s1, model.s1 - gain->s1);
  if (gain->s1_interval) answer.explanation += " " + describe_gain(*gain->s1_interval);
  return answer;
}

double tested_failure_rate(const JobEvaluation& evaluation) {
  return static_cast<double>(evaluation.tested_failed) / evaluation.tested_jobs;
}

// Whether so many claims were right more often than `rate`, by more than chance. It has a
// continuity correction, since the claims may be few.
bool is_surely_above(double rate, double precision, std::uint64_t claims) {
  const auto number = static_cast<double>(claims);
  return (precision - rate) * number - 0.5 > 1.96 * std::sqrt(number * rate * (1 - rate));
}

// Whether being right so often is well above the risk of any job.
bool is_informative(const JobEvaluation& evaluation, double precision, std::uint64_t claims) {
  const double usual = tested_failure_rate(evaluation);
  return precision >= std::min(1.5 * usual, (1 + usual) / 2) &&
         is_surely_above(usual, precision, claims);
}

// Users see the advice at sbatch and not the model's flags, so the advice is what is judged.
io::Answer worth_it(const JobEvaluation& evaluation) {
  if (!evaluation.advice) {
    return {kWorthIt, "Not known", "The advice at sbatch is tested only with the history model."};
  }
  const jobs::AdviceScores& advice = *evaluation.advice;
  if (advice.messages == 0) {
    return {kWorthIt, "No",
            say("No advice was sure enough to be shown at any of {}.",
                say_count(advice.submissions, "submission"))};
  }
  const bool is_mostly_right = is_surely_above(0.5, advice.precision, advice.messages);
  return {kWorthIt,
          !is_informative(evaluation, advice.precision, advice.messages) ? "No"
          : is_mostly_right ? Phrase("Yes, as advice to users")
                            : "Only as a hint",
          say("The advice at sbatch was right in {} of {}, while {} of all tested jobs failed. It "
              "warned of {} of the wasted node-hours.",
              percent(advice.precision), say_count(advice.messages, "message"),
              percent(tested_failure_rate(evaluation)), percent(advice.covered_share))};
}

void judge(const JobEvaluation& evaluation, io::Verdict& verdict, Json& figures) {
  const jobs::WorkloadTables& workload = evaluation.workload;
  verdict.answers.push_back(how_often(workload));
  verdict.headline =
      workload.failed == 0 ? "No job failed" : percent(workload.failure_rate) + " of jobs fail";
  if (evaluation.not_evaluated) {
    return leave_open(verdict, Phrase::own(as_sentence(*evaluation.not_evaluated)));
  }
  if (evaluation.tested_failed == 0 || evaluation.tested_failed == evaluation.tested_jobs) {
    return leave_open(verdict, "All the tested jobs ended alike, so there was nothing to predict.");
  }
  const jobs::Method featured = featured_model(evaluation);
  const jobs::MethodScores& model = evaluation.models.at(name_of(featured));
  figures["featured"] = name_of(featured);
  verdict.headline +=
      is_informative(evaluation, model.precision, model.tp + model.fp)
          ? say(", and {} of those can be flagged at submission", percent(model.sensitivity))
          : ", and little at submission tells which";
  verdict.answers.push_back(how_well(evaluation, featured));
  verdict.answers.push_back(worth_it(evaluation));
}

}  // namespace

io::Verdict describe_jobs(const ReportOptions& options, const DisplayZone& zone,
                          WrittenReport& written, Json& figures) {
  const io::JobStore store(options.store);
  const io::JobStoreInfo& info = store.info();
  io::Verdict verdict{"jobs",
                      "Job failure report",
                      "",
                      say("All {} of the store, submitted {}", say_count(info.jobs, "job"),
                          zone.dates(io::BelievedJobs(store).info().submitted)),
                      info.simulated,
                      {}};
  PageNames names;
  figures = {{"jobs", info.jobs},
             {"states", commonest(info.states, kMostStates, "jobs",
                                  std::bind_front(&PageNames::job_state, &names))}};
  const LimitEvaluations limits = limit_evaluations(options.store, info);
  if (!limits.outcomes.empty()) figures["limits"] = io::to_json(limits.outcomes);
  const auto evaluation = job_evaluation_file(options.store, info).find<JobEvaluation>();
  if (!evaluation) {
    verdict.headline = "These jobs have not been evaluated yet";
    verdict.answers.push_back({kHowOften, "See below", "The chart shows how the jobs ended."});
    leave_open(verdict, "Run “rasmine jobs evaluate” on the store, and make the report again.");
    return verdict;
  }
  written.jobs = jobs::FailureRate(evaluation->workload);
  written.lost_node_hours = evaluation->workload.lost_node_hours;
  figures.update(evaluation_figures(*evaluation, names));
  judge(*evaluation, verdict, figures);
  return verdict;
}

}  // namespace rasmine::stages::report
