#include "kernels/jobs/predictor.hpp"

#include "kernels/jobs/features.hpp"
#include "kernels/jobs/reasons.hpp"

namespace rasmine::jobs {
namespace {

// From whole votes, so that it is the very figure of the evaluation.
double limit_probability(const trees::Forest& forest, const HistorySample& sample) {
  const std::size_t count = forest.trees.size();
  const std::uint64_t votes =
      std::llround(forest.probability(sample) * static_cast<double>(count * trees::kFullVote));
  return round_probability(
      trees::mean_vote(with_votes_of_rates(votes, count, sample), kLimitVotesPerTree * count));
}

}  // namespace

bool JobModel::is_valid() const {
  const std::size_t features = method == Method::kHistory
                                   ? std::size_t{kHistoryFeatures}
                                   : paper_feature_names(encoding.fields).size();
  const auto fits = [&](const trees::Forest& trees) {
    return trees.trees.empty() == (method == Method::kLastOutcome) && trees.is_valid(features);
  };
  const auto is_valid_limit = [&](const LimitModel& limit) {
    return (limit.target == FailureKind::kTimeout || limit.target == FailureKind::kOutOfMemory) &&
           fits(limit.forest);
  };
  return method <= Method::kHistory && fits(forest) && history.is_valid() &&
         std::ranges::all_of(limits, is_valid_limit) && runs.is_valid() &&
         (advice_precisions.empty() || advice_precisions.size() == kAdviceKinds);
}

FailureRisk JobPredictor::predict(const Job& job) {
  const EncodedJob encoded = encode_job(job, model_.encoding);
  const GroupHistories groups = history_.look_up(grouped(encoded));
  if (model_.method == Method::kLastOutcome) {
    const bool failed = groups[kUser].last_failed();
    return {failed ? 1.0 : 0.0, failed, {last_outcome_reason(groups[kUser])}};
  }
  std::vector<float> sample;
  if (model_.method == Method::kHistory) {
    const HistorySample values = history_sample(encoded, groups);
    sample.assign(values.begin(), values.end());
  } else {
    append_paper_sample(learner_job(encoded), model_.encoding.fields, sample);
  }
  const double probability = round_probability(model_.forest.probability(sample));
  const bool flagged = probability > model_.threshold;
  const std::vector<double> contributions = model_.forest.explain(sample).contributions;
  return {probability, flagged,
          model_.method == Method::kHistory
              ? history_reasons(encoded, groups, contributions, flagged)
              : paper_reasons(paper_feature_names(model_.encoding.fields), contributions, flagged)};
}

std::optional<double> JobPredictor::predict_limit(const Job& job, FailureKind target) {
  const auto limit = std::ranges::find(model_.limits, target, &LimitModel::target);
  if (limit == model_.limits.end()) return std::nullopt;
  const EncodedJob encoded = encode_job(job, model_.encoding);
  const RunRecords records = runs_.look_up(grouped_by_runs(encoded));
  if (model_.method == Method::kLastOutcome) {
    return records[kSameUser].history_of(target).last_failed() ? 1 : 0;
  }
  if (model_.method == Method::kHistory) {
    return limit_probability(limit->forest, limit_sample(encoded, records, target));
  }
  std::vector<float> sample;
  append_paper_sample(learner_job(encoded), model_.encoding.fields, sample);
  return round_probability(limit->forest.probability(sample));
}

std::optional<Advice> JobPredictor::advise(const Job& job, std::uint64_t tasks) {
  // The model would quote jobs that had not ended by then.
  if (job.submit < model_.history.until) return std::nullopt;
  const EncodedJob encoded = encode_job(job, model_.encoding);
  const std::optional<Precedent> precedent =
      find_precedent(encoded, fresh_runs_.look_up(grouped_by_runs(encoded)));
  if (!precedent) return std::nullopt;
  const std::size_t kind = kind_of(*precedent);
  const double precision = model_.advice_precisions.empty() ? presumed_precisions()[kind]
                                                            : model_.advice_precisions[kind];
  return Advice{precedent->target, advice_in_words(*precedent, job, model_.encoding, tasks),
                precision, precision >= model_.min_precision};
}

std::int64_t JobPredictor::usual_time_limit(const Job& job) {
  const RunRecords records = fresh_runs_.look_up(grouped_by_runs(encode_job(job, model_.encoding)));
  const JobRun& last = records[kSameName].runs[0];
  return (last.end == RunEnd::kNone ? records[kSameUser].runs[0] : last).limit_minutes;
}

void JobPredictor::observe(const Job& job) {
  const EncodedJob encoded = encode_job(job, model_.encoding);
  history_.add(grouped(encoded));
  const GroupedJob by_runs = grouped_by_runs(encoded);
  if (!model_.limits.empty()) runs_.add(by_runs);
  fresh_runs_.add(by_runs);
}

}  // namespace rasmine::jobs
