#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "io/jobs/job_file.hpp"
#include "kernels/jobs/learners.hpp"
#include "stages/jobs/ingest_jobs.hpp"
#include "stages/jobs/train_jobs.hpp"
#include "stages/simulate/simulate.hpp"
#include "support/scratch_folder.hpp"

namespace rasmine {
namespace {

constexpr jobs::SimulationOptions kMonth{.jobs = 40'000, .days = 30};

const std::vector<jobs::EncodedJob>& month_of_jobs() {
  static const std::vector<jobs::EncodedJob> encoded = [] {
    std::vector<jobs::EncodedJob> all;
    simulate_jobs(kMonth, [&](const jobs::Job& job) { all.push_back(encode_job(job, {})); });
    return all;
  }();
  return encoded;
}

// The month but for its last day, which is the test.
struct Window {
  explicit Window(jobs::Method method) : learner{method, ~jobs::OptionalFields{0}} {
    jobs::History history;
    for (const jobs::EncodedJob& job : month_of_jobs()) {
      const jobs::HistorySample sample = history_sample(job, history.look_up(grouped(job)));
      history.add(grouped(job));
      recent.add(learner_job(job), &sample);
    }
    training = recent.training_jobs(method, start);
  }

  jobs::Learner learner;
  Micros start = month_of_jobs().back().submit / kDay * kDay;
  trees::GrowOptions options = grow_options(learner.method, {}, start);
  jobs::RecentJobs recent{{}, true};
  std::vector<std::size_t> training;
};

void read_sacct(benchmark::State& state) {
  const testing::ScratchFolder folder;
  stages::write_simulated_jobs({kMonth, folder.path("jobs")});
  for (auto _ : state) {
    io::read_job_file(folder.path("jobs"), {},
                      [](jobs::Job&& job) { benchmark::DoNotOptimize(job); });
  }
  state.SetItemsProcessed(state.iterations() * kMonth.jobs);
}
BENCHMARK(read_sacct)->Unit(benchmark::kMillisecond);

void replay_job_history(benchmark::State& state) {
  for (auto _ : state) {
    jobs::History history;
    for (const jobs::EncodedJob& job : month_of_jobs()) {
      benchmark::DoNotOptimize(history_sample(job, history.look_up(grouped(job))));
      history.add(grouped(job));
    }
  }
  state.SetItemsProcessed(state.iterations() * kMonth.jobs);
}
BENCHMARK(replay_job_history)->Unit(benchmark::kMillisecond);

void bin_training_set(benchmark::State& state, jobs::Method method) {
  const Window window(method);
  for (auto _ : state) {
    benchmark::DoNotOptimize(window.recent.training_set(window.learner, window.training));
  }
}
BENCHMARK_CAPTURE(bin_training_set, forest, jobs::Method::kForest)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(bin_training_set, history, jobs::Method::kHistory)->Unit(benchmark::kMillisecond);

void grow_tree(benchmark::State& state, jobs::Method method) {
  const Window window(method);
  const trees::TrainingSet set = window.recent.training_set(window.learner, window.training);
  std::size_t number = 0;
  for (auto _ : state) benchmark::DoNotOptimize(grow_forest(set, window.options, {number++, 1}));
}
BENCHMARK_CAPTURE(grow_tree, forest, jobs::Method::kForest)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(grow_tree, history, jobs::Method::kHistory)->Unit(benchmark::kMillisecond);

void grow_tree_for_one_day(benchmark::State& state) {
  const Window window(jobs::Method::kForest);
  const trees::TrainingSet set = window.recent.training_set(window.learner, window.training);
  const trees::Matrix queries =
      window.recent.samples(window.learner, window.recent.scored_jobs_since(window.start));
  std::vector<std::uint64_t> votes(queries.rows());
  std::size_t number = 0;
  for (auto _ : state) add_votes(set, window.options, {number++, 1}, queries, votes);
}
BENCHMARK(grow_tree_for_one_day)->Unit(benchmark::kMillisecond);

// What sbatch waits for: the whole process, with a model of a year of jobs.
void predict_one_job(benchmark::State& state) {
  const testing::ScratchFolder folder;
  mpi::Communicator alone;
  stages::Context context{alone};
  stages::write_simulated_jobs({{}, folder.path("jobs")});
  stages::ingest_jobs(context, {{folder.path("jobs")}, folder.path("store"), {}});
  stages::train_jobs(context,
                     {folder.path("store"), folder.path("model"), jobs::Method::kHistory, {}, {}});
  const auto program = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../rasmine";
  const std::string model = "--model=" + folder.path("model");
  const std::array<const char*, 6> arguments{"rasmine", "jobs", "predict", model.c_str(),
                                             "--user=user001"};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  for (auto _ : state) {
    pid_t child = 0;
    int status = 0;
    if (posix_spawn(&child, program.c_str(), &actions, nullptr,
                    const_cast<char**>(arguments.data()), environ) != 0 ||
        waitpid(child, &status, 0) != child || status != 0) {
      state.SkipWithError("rasmine jobs predict failed; is the program built?");
      break;
    }
  }
  posix_spawn_file_actions_destroy(&actions);
}
BENCHMARK(predict_one_job)->Unit(benchmark::kMillisecond)->UseRealTime()->Iterations(40);

}  // namespace
}  // namespace rasmine
