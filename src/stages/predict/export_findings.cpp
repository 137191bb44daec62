#include "stages/predict/export_findings.hpp"

#include <absl/strings/str_join.h>

#include "io/results/result_file.hpp"
#include "io/results/warning_columns.hpp"
#include "io/store/timeline.hpp"
#include "stages/predict/evaluate.hpp"
#include "stages/predict/learning_store.hpp"
#include "stages/predict/mine.hpp"

namespace rasmine::stages {

void export_rules(const std::filesystem::path& store, io::CsvWriter& csv) {
  const io::ResultFile file = find_learnt_result(io::Timeline(store), kRulesResult);
  const auto mined = file.read<predict::MinedRules>();
  csv.header({"body", "head", "support", "confidence", "lift", "event_set_confidence", "seen",
              "followed", "rule_window_seconds"});
  for (const predict::ShownRule& rule : mined.rules) {
    csv.text(absl::StrJoin(rule.body, " + ")).text(absl::StrJoin(rule.head, " + "));
    csv.number(rule.support)
        .number(rule.confidence)
        .number(rule.lift)
        .number(rule.event_set_confidence);
    csv.integer(rule.seen).integer(rule.followed).number(mined.rule_window_seconds).end_row();
  }
}

void export_warnings(const std::filesystem::path& store, io::CsvWriter& csv) {
  const io::ColumnReader file = find_learnt_result(io::Timeline(store), kEvaluationResult).open();
  csv.header({"time", "predictor", "cover_start", "cover_end", "confidence", "true",
              "incident_time", "fold", "source", "place", "locations", "reason"});
  io::for_each_warning(file, [&](const predict::TestedWarning& row) {
    csv.text(format_time(row.time)).text(row.predictor);
    csv.text(format_time(row.cover_start)).text(format_time(row.cover_end)).number(row.confidence);
    csv.integer(row.is_true() ? 1 : 0).text(row.is_true() ? format_time(row.incident) : "");
    csv.integer(row.fold).text(row.source).text(row.place).text(row.locations).text(row.reason);
    csv.end_row();
  });
}

}  // namespace rasmine::stages
