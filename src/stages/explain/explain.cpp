#include "stages/explain/explain.hpp"

#include <fmt/core.h>

#include "io/store/segment_folder.hpp"
#include "stages/explain/evidence.hpp"

namespace rasmine::stages {

Explanation explain(Context& context, const std::filesystem::path& store,
                    const Question& question) {
  if (context.comm.is_root() && io::has_job_store(store) && !io::has_log_store(store)) {
    throw InputError(
        fmt::format("{0} holds jobs but no log; add one with 'rasmine ingest LOG --store {0}'",
                    store.string()));
  }
  const io::Timeline timeline(context.comm, store);
  const explaining::Evidence evidence{timeline, find_outage_tables(context, timeline),
                                      find_victim_tables(context, timeline)};
  StageTimer timer(context, "explain");
  if (!context.comm.is_root()) return {};
  if (question.job && !evidence.join) throw InputError(obstacle_to_join(store).value_or(""));
  if (evidence.join) give_join_notices(context, timeline, evidence.join->facts);
  Explanation explanation = question.job ? explain_job(evidence, *question.job)
                            : question.time
                                ? explain_moment(evidence, *question.time, question.node)
                                : explain_node(evidence, question.node.value_or(""));
  explanation.simulated = timeline.simulated();
  if (!evidence.zone.is_utc()) explanation.timezone = evidence.zone.name();
  return explanation;
}

}  // namespace rasmine::stages
