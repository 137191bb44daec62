#include "stages/pipeline.hpp"

#include "io/files/access.hpp"
#include "io/files/file.hpp"
#include "io/model/job_model.hpp"
#include "io/model/model_file.hpp"
#include "io/model/ras_model.hpp"
#include "io/report/html_page.hpp"
#include "io/store/manifest_file.hpp"
#include "io/store/segment_folder.hpp"

namespace rasmine::stages {
namespace {

// Where there is no store yet, any model is of other data.
void check_outputs(const RunOptions& options) {
  const std::filesystem::path store = options.store;
  const bool force = options.logs ? options.logs->ingest.force : options.jobs->ingest.force;
  const auto check = [&](const std::filesystem::path& model, std::string_view kind,
                         const auto& origin_of_store) {
    std::optional<std::uint64_t> origin;
    try {
      origin = origin_of_store();
    } catch (const InputError&) {
      // --force may mend the store, and training then checks the model.
      if (force) return;
      throw;
    }
    io::check_model_replaceable(model, kind, origin, false);
  };
  if (options.logs) {
    check(options.logs->train.model, io::kRasModelKind, [&] {
      return io::has_log_store(store) ? std::optional(io::read_store_manifest(store).origin)
                                      : std::nullopt;
    });
  }
  if (options.jobs) {
    check(options.jobs->train.model_file, io::kJobModelKind, [&] {
      return io::has_job_store(store) ? std::optional(io::JobStore(store).info().origin)
                                      : std::nullopt;
    });
  }
  io::require_replaceable(store / "report.html", io::kReportMark, "report; move it away");
}

}  // namespace

RunOptions prepare_run(Context& context, RunOptions options) {
  const std::filesystem::path store = options.store;
  if (auto& logs = options.logs) {
    logs->ingest.store = store;
    logs->evaluate.precedes_mine = true;
    if (logs->train.model.empty()) logs->train.model = store / "ras.model";
  }
  if (options.jobs && options.jobs->ingest.inputs.empty()) options.jobs.reset();
  const bool needs_jobs =
      options.logs && options.logs->settings.target == predict::Target::kJobLoss;
  if (needs_jobs && !options.jobs && context.comm.is_root() && !io::has_job_store(store)) {
    throw InputError(
        "--target job-loss needs the jobs and their nodes; give them with --jobs FILE");
  }
  if (auto& jobs = options.jobs) {
    if (const auto& logs = options.logs) {
      jobs->ingest.append = logs->ingest.append;
      jobs->ingest.force = logs->ingest.force;
      jobs->ingest.read.max_rejected = logs->ingest.max_rejected;
      // It is a study of the paper's models, and grows two more forests a day.
      jobs->evaluate.ablation = false;
      if (context.comm.is_root()) io::expand_inputs(jobs->ingest.inputs);
    }
    jobs->ingest.store = jobs->evaluate.store = options.store;
    jobs->train = {options.store,
                   store / "jobs.model",
                   jobs::Method::kHistory,
                   jobs->evaluate.learning,
                   std::nullopt,
                   false,
                   true};
  }
  if (context.comm.is_root()) {
    check_outputs(options);
    // The store is then as private from its start as it has to be in the end.
    if (options.logs) note_inputs(options.logs->ingest);
    if (options.jobs) io::note_inputs(options.jobs->ingest.inputs, store);
  }
  context.comm.vote();
  if (options.logs && options.jobs && options.jobs->ingest.force) {
    require_stored_jobs(context, options.jobs->ingest);
  }
  return options;
}

}  // namespace rasmine::stages
