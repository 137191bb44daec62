#include "stages/jobs/predict_jobs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "io/files/file.hpp"
#include "io/jobs/job_values.hpp"
#include "io/jobs/recent_runs.hpp"
#include "io/model/job_model.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "kernels/jobs/attempts.hpp"
#include "kernels/jobs/job_times.hpp"
#include "stages/jobs/ingest_jobs.hpp"

namespace rasmine::stages {
namespace {

using jobs::Job;

struct InputJob {
  Job job;
  bool is_asked = false;
};

void read_rows(const Context& context, const std::vector<std::string>& paths,
               io::JobReadOptions options, bool is_asked, std::vector<InputJob>& rows) {
  options.needs_outcomes = !is_asked;
  for (const std::string& file : io::expand_inputs(paths)) {
    report_job_file(context, io::read_job_file(file, options, [&](Job&& job) {
                      rows.push_back({std::move(job), is_asked});
                    }));
  }
}

// Each attempt once, in its latest state.
std::vector<InputJob> merge_rows(std::vector<InputJob> rows) {
  std::set<std::pair<Micros, std::string>> asked;
  std::vector<Job> attempts;
  for (InputJob& row : rows) {
    if (row.is_asked) asked.emplace(row.job.submit, row.job.id);
    attempts.push_back(std::move(row.job));
  }
  jobs::merge_attempts(attempts);
  jobs::join_fragments(attempts);
  jobs::merge_attempts(attempts);
  jobs::settle_attempts(attempts);
  rows.clear();
  for (Job& job : attempts) {
    const bool is_asked = asked.contains({job.submit, job.id});
    rows.push_back({std::move(job), is_asked});
  }
  return rows;
}

// A recent job that a wrong clock has put in the future would move the present there.
void drop_future_outliers(const Context& context, const jobs::JobModel& model,
                          std::vector<InputJob>& rows) {
  jobs::JobBursts own;
  for (const auto& [job, is_asked] : rows) jobs::add_times({job.submit, job.start, job.end}, own);
  // It stands for the trace that the model has learnt, and the time since.
  constexpr std::uint64_t kWeight = 1'000'000;
  const Micros now = std::time(nullptr) * kSecond;
  std::vector<Burst> bursts{
      {std::min(now, model.history.until), std::max(now, model.history.until), kWeight}};
  bursts.insert(bursts.end(), own.begin(), own.end());
  const Micros last = believable_period(std::move(bursts)).period.last;
  const auto is_outlier = [&](const InputJob& row) {
    return !row.is_asked && (row.job.end == kNever ? row.job.submit : row.job.end) > last;
  };
  const auto first = std::ranges::find_if(rows, is_outlier);
  if (first == rows.end()) return;
  const std::string id = abbreviated(first->job.id, 60);
  context.notice(fmt::format("{} dated far ahead, as by a wrong clock: left out. The first is {}",
                             counted(std::erase_if(rows, is_outlier), "recent job"), id));
}

// The clock, unless it is behind what is already known.
Micros present_time(const jobs::JobModel& model, const std::vector<InputJob>& rows) {
  Micros now = std::max<Micros>(std::time(nullptr) * kSecond, model.history.until);
  for (const auto& [job, is_asked] : rows) {
    now = std::max(now, job.end == kNever ? job.submit : job.end + kSecond);
  }
  return now;
}

// The time of the model's latest news.
Micros known_until(const jobs::JobModel& model) {
  Micros until = model.history.until;
  for (const jobs::JobEvent& event : model.history.events) until = std::max(until, event.time);
  return until;
}

JobPrediction predict_one(const PredictJobsOptions& options, const jobs::JobModel& model,
                          jobs::JobPredictor& predictor, Job job) {
  auto [probability, flagged, reasons] = predictor.predict(job);
  JobPrediction prediction{job.id,      job.user,        job.name, {job.submit},
                           probability, model.threshold, flagged,  std::move(reasons)};
  if (model.advice_precisions.empty() && !options.advice_only) return prediction;
  if (options.inputs.empty() && !options.submission.has_time_limit) {
    job.time_limit_minutes = predictor.usual_time_limit(job);
  }
  if (const auto risk = predictor.predict_limit(job, jobs::FailureKind::kTimeout)) {
    prediction.timeout_probability = *risk;
  }
  if (const auto risk = predictor.predict_limit(job, jobs::FailureKind::kOutOfMemory)) {
    prediction.out_of_memory_probability = *risk;
  }
  std::optional<jobs::Advice> advice = predictor.advise(job, options.submission.tasks);
  if (!advice) return prediction;
  // Other jobs may have ended since, so that these are no longer the last.
  if (options.inputs.empty() && options.recent.empty() && job.submit > known_until(model) + kHour) {
    advice->text +=
        fmt::format(" (As of {}.)",
                    io::TimeZone(model.timezone).format(known_until(model) / kSecond * kSecond));
  }
  prediction.advice = std::move(*advice);
  return prediction;
}

}  // namespace

Micros parse_job_time(const std::string& text, const io::JobReadOptions& options) {
  const std::optional<Micros> time = io::JobTimeParser(options).parse(trim(text));
  if (time && *time != kNever) return *time;
  throw InputError(fmt::format("'{}' is not a time such as 2025-03-04T12:00:00", text));
}

void predict_jobs(const Context& context, PredictJobsOptions options,
                  const std::function<void(const JobPrediction&)>& sink) {
  jobs::JobModel model = io::read_job_model(options.model_file);
  model.min_precision = options.min_precision.value_or(model.min_precision);
  io::JobReadOptions read = options.read;
  if (read.timezone.empty()) read.timezone = model.timezone;
  std::vector<InputJob> rows;
  jobs::JobPredictor predictor(model);
  Micros last_run_end = 0;
  std::vector<std::string> tables;
  for (const std::string& file : options.recent) {
    if (!io::is_recent_runs_file(file)) {
      tables.push_back(file);
      continue;
    }
    for (const jobs::GroupedJob& run : io::read_recent_runs(file)) {
      predictor.observe_run(run);
      last_run_end = std::max(last_run_end, run.end);
    }
  }
  read_rows(context, tables, read, false, rows);
  read_rows(context, options.inputs, read, true, rows);
  rows = merge_rows(std::move(rows));
  drop_future_outliers(context, model, rows);
  if (options.inputs.empty()) {
    fill_in_defaults(options.submission, options.partitions_file);
    Job job = options.submission.job;
    job.submit = options.submit.empty()
                     ? std::max(present_time(model, rows), last_run_end + kSecond)
                     : parse_job_time(options.submit, read);
    std::erase_if(rows, [&](const InputJob& row) { return row.job.submit > job.submit; });
    rows.push_back({std::move(job), true});
  }
  const auto old = std::ranges::count_if(rows, [&](const InputJob& row) {
    return row.is_asked && row.job.submit < model.history.until;
  });
  if (old > 0) {
    context.notice(
        fmt::format("{} of the jobs were submitted before the model's history ends, at {}, so it "
                    "may know their "
                    "outcomes; 'jobs evaluate' gives fair scores for past jobs",
                    format_count(old), io::TimeZone(model.timezone).format(model.history.until)));
  }
  for (const auto& [job, is_asked] : rows) {
    if (is_asked) sink(predict_one(options, model, predictor, job));
    predictor.observe(job);
  }
}

}  // namespace rasmine::stages
