#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/jobs/options.hpp"
#include "cli/jobs/summaries.hpp"
#include "io/jobs/job_memory_sizes.hpp"
#include "io/jobs/job_values.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/text.hpp"
#include "stages/jobs/predict_jobs.hpp"

namespace rasmine::cli {
namespace {

void add_job_flags(Command& command, stages::PredictJobsOptions& options, const Option& files) {
  const auto text = [&](const std::string& name, std::string& field, const std::string& help) {
    const auto set = [&field](const std::string& value) { field = to_utf8(trim(value)); };
    command.custom(name, set, help).value_name("TEXT").excludes(files);
  };
  const auto amount = [&](const std::string& name, auto& field, auto parse, const std::string& help,
                          bool* is_given = nullptr) {
    const auto set = [&field, parse, is_given](const std::string& value) {
      const auto number = parse(trim(value));
      if (!number) throw InputError(fmt::format("'{}' is not in one of sbatch's forms", value));
      field = *number;
      if (is_given != nullptr) *is_given = true;
    };
    return command.custom(name, set, help).excludes(files);
  };
  io::Submission& submission = options.submission;
  jobs::Job& job = submission.job;
  job.cpus = 1;
  text("--user", job.user, "Who submits the job");
  text("--name", job.name, "The job's name");
  text("--workdir", job.workdir, "Its working directory");
  text("--partition", job.partition, "Its partition");
  amount("--nodes", job.nodes, io::parse_job_count, "Its nodes").value_name("N").shown_default("1");
  amount("--cpus", job.cpus, io::parse_job_count, "Its CPUs").value_name("N").shown_default("1");
  const auto minutes = [](std::string_view value) { return io::parse_time_limit(value); };
  amount("--time-limit", job.time_limit_minutes, minutes, "Minutes, or [D-]HH:MM:SS",
         &submission.has_time_limit)
      .value_name("TIME");
  const auto memory = [](std::string_view value) { return io::parse_mib(value, 1 << 20); };
  const Option per_node = amount("--mem", job.memory_asked_mib, memory, "Its memory on each node",
                                 &submission.has_memory)
                              .value_name("SIZE");
  amount("--mem-per-cpu", submission.memory_per_cpu_mib, memory, "Or that for each CPU",
         &submission.has_memory)
      .value_name("SIZE")
      .excludes(per_node);
  amount("--array", submission.tasks, io::count_array_tasks, "Its tasks, such as 1-500")
      .value_name("LIST");
  command
      .option("--partitions", options.partitions_file,
              "The output of 'scontrol show partition', for what the job leaves to defaults")
      .value_name("FILE")
      .excludes(files);
  command.option("--submit", options.submit, "Its submit time, if not now")
      .value_name("TIME")
      .excludes(files);
}

using PrintPrediction = void (*)(const stages::JobPrediction&);

void predict(Invocation& call, const stages::PredictJobsOptions& options) {
  const bool from_flags = options.inputs.empty();
  if (from_flags && options.submission.job.user.empty()) {
    throw InputError("give files of jobs, or one job with --user, --name, --workdir and so on");
  }
  if (!from_flags) call.summary["predictions"] = io::Json::array();
  stages::predict_jobs(call.context, options, [&](const stages::JobPrediction& prediction) {
    if (from_flags) {
      call.show<stages::JobPrediction>(prediction, options.advice_only
                                                       ? print_shown_advice
                                                       : static_cast<PrintPrediction>(print));
    } else if (call.json) {
      call.summary["predictions"].push_back(io::to_json(prediction));
    } else {
      fmt::print("{}\n", io::dump_json(io::to_json(prediction)));
    }
  });
}

}  // namespace

void add_jobs_predict(Command& program) {
  Command command = jobs_group(program).subcommand(
      "predict", "Give a job's risks, the reasons, and what to change");
  command.example(
      "rasmine jobs predict --model jobs.model --user ann --name wing_07 --workdir /proj/wing");
  auto& options = command.keep<stages::PredictJobsOptions>();
  command.option("--model", options.model_file, "From 'jobs train'").value_name("FILE").required();
  const Option files =
      command.option("FILE", options.inputs, "Jobs to predict, each as a line of JSON");
  command
      .option(
          "--recent", options.recent,
          "The latest sacct rows, or the output of 'jobs recent', to bring the history up to date")
      .value_name("FILE");
  add_job_flags(command, options, files);
  command
      .flag("--advice-only", options.advice_only,
            "Print only advice that is worth showing at sbatch, if there is any")
      .excludes(files);
  double& min_precision = command.keep<double>();
  const Option least =
      command.share("--min-precision", min_precision,
                    "How often such advice must have been right, if not as trained");
  add_job_read_options(command, options.read);
  command.on_run(Ranks::kOne, Summary::kJson, [&options, &min_precision, least](Invocation& call) {
    if (least.was_given()) options.min_precision = min_precision;
    predict(call, options);
  });
}

}  // namespace rasmine::cli
