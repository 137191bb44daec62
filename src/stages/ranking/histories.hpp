#pragma once

#include <absl/functional/function_ref.h>

#include <vector>

#include "kernels/ranking/machine.hpp"
#include "kernels/ranking/mass_onsets.hpp"
#include "stages/nodes/victims.hpp"
#include "stages/ranking/mark_store.hpp"

namespace rasmine::stages {

// What a store knew of each node just before `now`. Each node is on one rank.
class Histories {
 public:
  enum class Errors { kAll, kFirstTimeOnly };

  // Collective. `victims` is null for a store with no jobs.
  Histories(Context& context, const io::Timeline& timeline, const OutageTables& outages,
            const io::VictimTable* victims, Micros now);

  const ranking::Covariates& covariates() const { return covariates_; }
  std::uint64_t nodes_here() const { return marks_.nodes().size(); }

  // This rank's nodes, in no order that a result may depend on.
  void for_each(Errors errors, absl::FunctionRef<void(const ranking::History&)> visit);

 private:
  void send_inventory();
  void send_errors();
  void send_outages(const OutageTables& tables);
  void send_victims(const io::VictimTable& victims);
  void find_places();

  mpi::Communicator& comm_;
  const io::Timeline& timeline_;
  Micros now_;
  ranking::Covariates covariates_;
  MarkStore marks_;
  ranking::MassOnsets onsets_;
  // For each of this rank's nodes and each level.
  std::vector<ranking::NodePlace> places_;
};

}  // namespace rasmine::stages
