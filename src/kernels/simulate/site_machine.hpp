#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace rasmine::simulate {

struct NodeRange {
  std::uint32_t begin = 0;
  std::uint32_t end = 0;
};

// Nodes are numbered from 0: first cn001 and on, then the last quarter of the racks, gpu001 and on.
class SiteMachine {
 public:
  static constexpr std::uint32_t kNodesPerRack = 32;
  static constexpr std::uint32_t kNodesPerSwitch = 16;
  // A slot is the least that a job can ask for. On a node with GPUs it has one of them.
  static constexpr int kSlotsPerNode = 4;
  static constexpr int kCpusPerSlot = 8;

  explicit SiteMachine(std::uint32_t nodes);

  std::uint32_t nodes() const { return static_cast<std::uint32_t>(names_.size()); }
  std::uint32_t racks() const { return (nodes() + kNodesPerRack - 1) / kNodesPerRack; }
  bool has_gpus(std::uint32_t node) const { return node >= first_gpu_node_; }
  std::uint32_t nodes_of_partition(bool gpus) const {
    return gpus ? nodes() - first_gpu_node_ : first_gpu_node_;
  }
  NodeRange nodes_of_rack(std::uint32_t rack) const;

  const std::string& name(std::uint32_t node) const { return names_[node]; }
  // Every third rack gives syslog its full names.
  std::string syslog_name(std::uint32_t node) const;
  // `nodes` is sorted, and not empty.
  std::string host_list(std::span<const std::uint32_t> nodes) const;
  std::string whole_host_list() const;
  std::string inventory_csv() const;

 private:
  std::uint32_t first_gpu_node_ = 0;
  std::vector<std::string> names_;
};

}  // namespace rasmine::simulate
