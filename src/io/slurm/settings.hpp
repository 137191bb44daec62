#pragma once

#include <optional>
#include <set>
#include <string>

#include "kernels/base/time.hpp"

namespace rasmine::io {

// What slurm.conf and slurmdbd.conf say of the data that can be had.
struct SlurmSettings {
  std::string cluster;
  // Of jobs, events, reservations, nodes and partitions, those that PrivateData names.
  std::set<std::string> private_data;
  // The user who asks, and whether PrivateData spares them.
  std::string user;
  bool sees_all = true;
  // sacct would then give the user's own jobs as if they were all.
  bool hides_jobs = false;
  // PurgeEventAfter.
  std::optional<Micros> events_kept_for;
  // False if slurmdbd would not tell its own settings.
  bool is_complete = true;

  // These say what PrivateData hides: the first from this user, with the remedy.
  std::string describe_refusal() const;
  std::string describe_exemption() const;
};

// Throws SlurmFailure.
SlurmSettings ask_for_settings();

}  // namespace rasmine::io
