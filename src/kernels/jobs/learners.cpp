#include "kernels/jobs/learners.hpp"

#include <algorithm>

#include "kernels/base/hash.hpp"
#include "kernels/trees/bin_search.hpp"

namespace rasmine::jobs {
namespace {

// More failures, or later ones, never speak for success, nor a longer record against it. Otherwise
// the trees learn single job arrays by heart.
constexpr auto kHistoryDirections = [] {
  std::array<std::int8_t, kHistoryFeatures> directions{};
  for (std::size_t feature = 0; feature < kNodesAsked; ++feature) {
    const std::size_t kind = feature % kGroupFeatures;
    if (kind <= kStreak || kind == kFailedJobs) directions[feature] = 1;
    if (kind == kSinceFailure || kind == kScoredJobs) directions[feature] = -1;
  }
  return directions;
}();

// Nor does greater use of a limit.
constexpr auto kLimitDirections = [] {
  std::array<std::int8_t, kHistoryFeatures> directions = kHistoryDirections;
  for (std::size_t feature = kFirstUseFeature; feature < kNodesAsked; ++feature) {
    directions[feature] = (feature - kFirstUseFeature) % kUseFeatures == kChangeOfLimit ? 0 : 1;
  }
  return directions;
}();

// The 24 bits of a hash that a float holds exactly.
float feature_of_hash(std::uint64_t hash) {
  return static_cast<float>(hash >> 40);
}

template <class Visit>
void visit_paper_features(const LearnerJob& job, OptionalFields fields, Visit visit) {
  visit("weekday", static_cast<float>(weekday_of(job.submit)));
  visit("hour", static_cast<float>(hour_of(job.submit)));
  visit("user", job.user);
  if ((fields & kNodes) != 0) visit("nodes", job.nodes);
  if ((fields & kCpus) != 0) visit("cpus", job.cpus);
  if ((fields & kName) != 0) visit("name_group", job.name_group);
  if ((fields & kWorkdir) != 0) visit("path_group", job.path_group);
}

}  // namespace

LearnerJob learner_job(const EncodedJob& job) {
  return {.submit = job.submit,
          .end = job.end,
          .node_seconds = job.node_seconds(),
          .user = feature_of_hash(job.user),
          .nodes = static_cast<float>(job.nodes),
          .cpus = static_cast<float>(job.cpus),
          .name_group = feature_of_hash(job.name_group),
          .path_group = feature_of_hash(job.path_group),
          .outcome = job.outcome};
}

std::vector<std::string_view> paper_feature_names(OptionalFields fields) {
  std::vector<std::string_view> names;
  visit_paper_features({}, fields, [&](std::string_view name, float) { names.push_back(name); });
  return names;
}

void append_paper_sample(const LearnerJob& job, OptionalFields fields, std::vector<float>& values) {
  visit_paper_features(job, fields,
                       [&](std::string_view, float value) { values.push_back(value); });
}

std::size_t tree_count(Method method, const LearnerSettings& settings) {
  return method == Method::kForest || method == Method::kHistory ? settings.trees : 1;
}

trees::GrowOptions grow_options(Method method, const LearnerSettings& settings, Micros time) {
  const std::uint64_t seed = combine_hashes(settings.seed, time);
  if (method == Method::kHistory) {
    const bool is_limit = settings.target != FailureKind::kFailed;
    return {.features_per_split = 5,
            .max_depth = 30,
            .min_leaf_weight = 10,
            .max_draws = 4000,
            .seed = seed,
            .directions = is_limit ? kLimitDirections : kHistoryDirections};
  }
  if (method == Method::kForest) return {.oversample = true, .seed = seed};
  return {.features_per_split = SIZE_MAX, .bootstrap = false, .oversample = true, .seed = seed};
}

// For a calibrated probability, the share of failures is the cut that gives the greatest sum of
// sensitivity and specificity. Oversampling moves that share to one half.
double flag_threshold(Method method, std::uint64_t jobs, std::uint64_t failed) {
  if (method != Method::kHistory) return 0.5;
  return round_probability(static_cast<double>(failed + 1) / static_cast<double>(jobs + 2));
}

std::uint64_t training_bytes(Method method, std::uint64_t training, std::uint64_t tested) {
  if (method == Method::kHistory) return 550 * training + 600 * tested;
  if (method == Method::kLastOutcome) return 64 * (training + tested);
  return 180 * training + 100 * tested;
}

void RecentJobs::add(const LearnerJob& job, const HistorySample* sample) {
  jobs_.push_back(job);
  for (std::size_t feature = 0; sample != nullptr && feature < kHistoryFeatures; ++feature) {
    std::vector<float>& column = samples_[feature];
    // Growing step by step would leave the heap full of holes.
    if (column.empty()) column.reserve(2 * kHistoryJobs);
    column.push_back((*sample)[feature]);
  }
}

std::size_t RecentJobs::first_submitted_at(Micros time) const {
  return std::ranges::lower_bound(jobs_, time, {}, &LearnerJob::submit) - jobs_.begin();
}

void RecentJobs::forget_before(Micros time) {
  const std::size_t for_history = first_history_row(first_submitted_at(time));
  const auto stale =
      static_cast<std::ptrdiff_t>(for_history - std::min(for_history, first_sampled()));
  for (std::vector<float>& column : samples_) column.erase(column.begin(), column.begin() + stale);
  const std::size_t unused =
      keeps_train_window_ ? std::min(for_history, first_submitted_at(time - settings_.train_window))
                          : for_history;
  jobs_.erase(jobs_.begin(), jobs_.begin() + static_cast<std::ptrdiff_t>(unused));
}

std::vector<std::size_t> RecentJobs::training_jobs(Method method, Micros time) const {
  std::size_t position = method == Method::kHistory
                             ? first_history_row(first_submitted_at(time))
                             : first_submitted_at(time - settings_.train_window);
  std::vector<std::size_t> positions;
  for (auto job = jobs_.begin() + static_cast<std::ptrdiff_t>(position);
       job != jobs_.end() && job->submit < time; ++job, ++position) {
    if (job->is_known_at(time)) positions.push_back(position);
  }
  return positions;
}

std::vector<std::size_t> RecentJobs::scored_jobs_since(Micros time) const {
  std::vector<std::size_t> positions;
  for (std::size_t position = first_submitted_at(time); position < jobs_.size(); ++position) {
    if (jobs_[position].is_scored()) positions.push_back(position);
  }
  return positions;
}

std::size_t RecentJobs::failures_among(std::span<const std::size_t> positions) const {
  return std::ranges::count_if(positions, [&](std::size_t i) { return jobs_[i].failed(); });
}

trees::Matrix RecentJobs::samples(const Learner& learner,
                                  std::span<const std::size_t> positions) const {
  const bool of_history = learner.method == Method::kHistory;
  trees::Matrix matrix;
  matrix.columns =
      of_history ? std::size_t{kHistoryFeatures} : paper_feature_names(learner.fields).size();
  matrix.values.reserve(positions.size() * matrix.columns);
  for (const std::size_t position : positions) {
    if (of_history) {
      const std::size_t index = position - first_sampled();
      for (const std::vector<float>& column : samples_) matrix.values.push_back(column[index]);
    } else {
      append_paper_sample(jobs_[position], learner.fields, matrix.values);
    }
  }
  return matrix;
}

trees::TrainingSet RecentJobs::training_set(const Learner& learner,
                                            std::span<const std::size_t> training) const {
  std::vector<std::uint8_t> labels;
  labels.reserve(training.size());
  for (const std::size_t position : training) labels.push_back(jobs_[position].failed() ? 1 : 0);
  std::vector<trees::BinnedFeature> features;
  if (learner.method == Method::kLastOutcome) return {std::move(features), labels};
  if (learner.method != Method::kHistory) {
    return {samples(learner, training), labels, trees::kMostBins};
  }
  const std::size_t first = first_sampled();
  features.reserve(samples_.size());
  for (const std::vector<float>& column : samples_) {
    std::vector<float> values;
    values.reserve(training.size() + trees::kBinSearchPadding);
    for (const std::size_t position : training) values.push_back(column[position - first]);
    features.push_back(trees::bin_feature(std::move(values), kHistoryBins));
  }
  return {std::move(features), labels};
}

}  // namespace rasmine::jobs
