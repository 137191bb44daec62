#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/base/string_table.hpp"
#include "kernels/ranking/history.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// Records come in order of time and so in no order of node. Loops over them prefetch this far
// ahead.
inline constexpr std::size_t kLookAhead = 16;

// One part of a node's history, as it is sent and spilled.
struct Mark {
  enum class What : std::uint8_t { kListed, kErrors, kFailure, kOtherDowntime, kLostJob };

  Micros time = 0;
  // The last record of errors, the end of a downtime, or the start of a lost job's outage.
  Micros other_time = 0;
  // Records, the number of a mass failure, or node-seconds.
  std::uint64_t amount = 0;
  // The kind of errors or the cause of a failure.
  std::uint16_t detail = 0;
  What what = What::kListed;
  ranking::Service service = ranking::Service::kUpOrUnknown;
  std::uint32_t node = 0;
};

// Brings each node's marks to the one rank that owns its name. That holds half of --memory of them
// at most, and spills the rest.
class MarkStore {
 public:
  // Stands for a node on the rank that sends.
  struct Address {
    int owner = -1;
    std::uint32_t alias = 0;
  };

  explicit MarkStore(Context& context);

  // Each call makes another alias, so keep the answer.
  Address address(std::string_view node);
  // The marks that wait for the owner. The caller may add to one of them until the next exchange.
  std::vector<Mark>& outbox(Address address) { return outgoing_[address.owner]; }
  void send(Address address, Mark mark) {
    mark.node = address.alias;
    outbox(address).push_back(mark);
  }

  // Both are collective. No exchange follows close().
  void exchange();
  void close();

  // This rank's nodes.
  const StringTable& nodes() const { return nodes_; }
  // Each node's marks, in the order of nodes().
  void for_each_node(absl::FunctionRef<void(std::uint32_t, std::span<const Mark>)> visit);

 private:
  // Marks in order of node.
  struct SpilledRun {
    dist::SpillFiles::Place place;
    std::uint64_t marks = 0;
  };
  class RunReader;

  std::vector<Mark> take_sorted();
  void spill();

  mpi::Communicator& comm_;
  std::uint64_t most_held_;
  std::unique_ptr<dist::SpillFiles> files_;
  // For each owner.
  std::vector<std::vector<Mark>> outgoing_;
  std::vector<std::string> outgoing_names_;
  std::vector<std::uint32_t> aliases_made_;
  // For each sender.
  std::vector<std::vector<std::uint32_t>> node_of_alias_;
  absl::flat_hash_map<std::string, std::uint32_t> node_of_name_;
  StringTable nodes_;
  std::vector<std::vector<Mark>> received_;
  std::uint64_t held_ = 0;
  std::vector<SpilledRun> runs_;
  // All the marks, if none was spilled.
  std::vector<Mark> sorted_;
};

}  // namespace rasmine::stages
