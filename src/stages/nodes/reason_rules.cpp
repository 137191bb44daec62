#include "stages/nodes/reason_rules.hpp"

#include "io/logs/profile.hpp"

namespace rasmine::stages {
namespace {

Taxonomy reason_taxonomy(const io::Timeline& timeline) {
  const io::ReadOptions options = io::read_options_from_json(timeline.read_options_json());
  Taxonomy all;
  const auto add = [&](const io::Profile& profile) {
    std::ranges::copy(profile.reasons, std::back_inserter(all.rules));
    all.masks = profile.taxonomy.masks;
  };
  for (const std::string& name : timeline.profiles()) {
    if (!options.profile_files.empty()) add(io::load_profile(name, options));
  }
  add(io::load_profile("reasons", {}));
  return all;
}

}  // namespace

ReasonClass ReasonRules::classify(std::string_view reason) {
  if (!classifier_) classifier_ = std::make_unique<Classifier>(reason_taxonomy(timeline_));
  Record record;
  record.message = reason;
  const EventType& type = *classifier_->classify(record, 0);
  return {type.signal == Signal::kPlanned, type.category, classifier_->last_template()};
}

}  // namespace rasmine::stages
