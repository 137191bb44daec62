#include "stages/nodes/reason_rules.hpp"

#include <fmt/core.h>

#include "io/logs/profile.hpp"
#include "kernels/nodes/slurm_messages.hpp"
#include "kernels/records/time_stamp.hpp"

namespace rasmine::stages {
namespace {

Taxonomy reason_taxonomy(const io::ReadOptions& options, std::span<const std::string> profiles) {
  Taxonomy all;
  const auto add = [&](const io::Profile& profile) {
    std::ranges::copy(profile.reasons, std::back_inserter(all.rules));
    all.masks = profile.taxonomy.masks;
  };
  for (const std::string& name : profiles) {
    if (!options.profile_files.empty()) add(io::load_profile(name, options));
  }
  add(io::load_profile("reasons", {}));
  return all;
}

}  // namespace

ReasonRules::ReasonRules(const io::Timeline& timeline)
    : options_(io::read_options_from_json(timeline.read_options_json())),
      profiles_(timeline.profiles()),
      zone_(timeline.zone()) {}

ReasonRules::ReasonRules(io::ReadOptions options)
    : options_(std::move(options)),
      profiles_(options_.profile.empty() ? 0 : 1, options_.profile),
      zone_(!options_.timezone.empty()    ? options_.timezone
            : !options_.site_zone.empty() ? options_.site_zone
                                          : "UTC") {}

ReasonClass ReasonRules::classify(std::string_view reason) {
  if (!classifier_)
    classifier_ = std::make_unique<Classifier>(reason_taxonomy(options_, profiles_));
  Record record;
  record.message = reason;
  const EventType& type = *classifier_->classify(record, 0);
  return {type.signal == Signal::kPlanned, type.category, classifier_->last_template()};
}

bool ReasonRules::is_maintenance(std::string_view name) {
  return classify(fmt::format("reservation {}", name)).is_planned;
}

Micros ReasonRules::utc_of(std::string_view local) {
  const std::optional<TimeStamp> stamp = parse_time_stamp(local);
  const std::optional<Micros> day = stamp ? stamp->midnight(DateOrder::kUnknown) : std::nullopt;
  if (!day) return kLongAgo;
  return stamp->utc_offset ? *day + stamp->time - *stamp->utc_offset
                           : zone_.to_utc(*day + stamp->time);
}

std::optional<nodes::Reservation> ReasonRules::read_maintenance(Micros time,
                                                                std::string_view message) {
  const std::optional<nodes::ReservationLine> line = nodes::read_reservation(message);
  if (!line || !is_maintenance(line->name)) return std::nullopt;
  return nodes::Reservation{std::string(line->name), time,
                            std::string(line->nodes == "(null)" ? "" : line->nodes),
                            utc_of(line->start), utc_of(line->end)};
}

}  // namespace rasmine::stages
