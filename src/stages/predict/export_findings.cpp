#include <absl/strings/str_join.h>

#include "io/results/result_file.hpp"
#include "io/results/warning_columns.hpp"
#include "io/store/timeline.hpp"
#include "stages/exports.hpp"
#include "stages/predict/evaluate.hpp"
#include "stages/predict/learning_store.hpp"
#include "stages/predict/mine.hpp"

namespace rasmine::stages {

void export_rules(const Export& request) {
  io::RowPrinter& out = request.out;
  const io::ResultFile file = find_learnt_result(io::Timeline(request.store), io::kMineStage);
  const auto mined = file.read<predict::MinedRules>();
  const auto print = out.table<predict::ShownRule>([&](const predict::ShownRule& rule) {
    out("body", absl::StrJoin(rule.body, " + "));
    out("head", absl::StrJoin(rule.head, " + "));
    out("support", rule.support);
    out("confidence", rule.confidence);
    out("lift", rule.lift);
    out("event_set_confidence", rule.event_set_confidence);
    out("seen", rule.seen);
    out("followed", rule.followed);
    out("rule_window_seconds", mined.rule_window_seconds);
  });
  std::ranges::for_each(mined.rules, print);
}

void export_warnings(const Export& request) {
  io::RowPrinter& out = request.out;
  const io::ColumnReader file =
      find_learnt_result(io::Timeline(request.store), io::kEvaluateStage).open();
  io::for_each_warning(file, out.table<predict::TestedWarning>([&](const auto& warning) {
    out("time", Timestamp{warning.time});
    out("predictor", warning.predictor);
    out("cover_start", Timestamp{warning.cover_start});
    out("cover_end", Timestamp{warning.cover_end});
    out("confidence", warning.confidence);
    out("true", warning.is_true());
    out("incident_time", Timestamp{warning.incident});
    out("fold", warning.fold);
    out("source", warning.source);
    out("place", warning.place);
    out("locations", warning.locations);
    out("reason", warning.reason);
  }));
}

}  // namespace rasmine::stages
