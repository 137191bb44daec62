#include "stages/report/report.hpp"

#include <nlohmann/json.hpp>

#include "io/files/file.hpp"
#include "io/jobs/job_store.hpp"
#include "io/store/segment_folder.hpp"
#include "io/store/site_zone.hpp"
#include "stages/report/log_page.hpp"

namespace rasmine::stages {

WrittenReport write_report(Context& context, const ReportOptions& options) {
  const bool is_root = context.comm.is_root();
  const std::filesystem::path page = options.output.empty() ? options.store / "report.html"
                                                            : std::filesystem::path(options.output);
  if (is_root && !options.force) {
    io::require_replaceable(page, io::kReportMark, "report; move it away, or pass --force");
  }
  const bool has_jobs = context.comm.any(is_root && io::has_job_store(options.store));
  const bool has_log = context.comm.any(is_root && io::has_log_store(options.store));
  const std::string site = io::site_zone(options.store).name();
  const report::DisplayZone zone(options.timezone.empty() ? site : options.timezone);
  WrittenReport written{page};
  std::vector<io::Verdict> verdicts;
  report::Json data{{"zone", zone.figures()}};
  if (!options.timezone.empty() && options.timezone != site)
    data["zone"]["site"] = report::DisplayZone(site).name();
  // A folder with neither is refused when it is opened as a log.
  if (has_log || !has_jobs) {
    const io::Timeline timeline(context.comm, options.store);
    report::LogPage log{options, zone, timeline};
    verdicts.push_back(report::describe_period(context, log, written, data["period"]));
    verdicts.push_back(report::describe_log(context, log, data["ras"]));
  } else if (options.since || options.until || !options.by.empty()) {
    context.notice("--since, --until and --by concern a log's outages, and this store has no log");
  }
  const StageTimer timer(context, "report");
  if (is_root) {
    if (has_jobs) verdicts.push_back(report::describe_jobs(options, zone, written, data["jobs"]));
    for (const io::Verdict& verdict : verdicts) {
      written.headlines.add(verdict.id.text(), verdict.headline.text(options.anonymize));
    }
    io::write_file(page, io::render_report(verdicts, data, options.anonymize));
  }
  context.comm.vote();
  return written;
}

}  // namespace rasmine::stages
