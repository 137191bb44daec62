#include "kernels/simulate/site_machine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace rasmine::simulate {

SiteMachine::SiteMachine(std::uint32_t nodes) : names_(nodes) {
  first_gpu_node_ = std::min(nodes, (racks() - racks() / 4) * kNodesPerRack);
  const std::size_t digits = std::to_string(nodes).size();
  for (std::uint32_t node = 0; node < nodes; ++node) {
    names_[node] = has_gpus(node) ? fmt::format("gpu{:0{}}", node - first_gpu_node_ + 1, digits)
                                  : fmt::format("cn{:0{}}", node + 1, digits);
  }
}

NodeRange SiteMachine::nodes_of_rack(std::uint32_t rack) const {
  return {rack * kNodesPerRack, std::min(nodes(), (rack + 1) * kNodesPerRack)};
}

std::string SiteMachine::syslog_name(std::uint32_t node) const {
  return node / kNodesPerRack % 3 == 1 ? names_[node] + ".hpc.example.org" : names_[node];
}

std::string SiteMachine::host_list(std::span<const std::uint32_t> nodes) const {
  if (nodes.size() == 1) return names_[nodes[0]];
  if (has_gpus(nodes.front()) != has_gpus(nodes.back())) {
    const auto gpus = std::ranges::lower_bound(nodes, first_gpu_node_);
    return host_list({nodes.begin(), gpus}) + ',' + host_list({gpus, nodes.end()});
  }
  const std::size_t stem = names_[nodes[0]].find_first_of("0123456789");
  std::string list = names_[nodes[0]].substr(0, stem);
  for (std::size_t first = 0, last = 0; first < nodes.size(); first = ++last) {
    while (last + 1 < nodes.size() && nodes[last + 1] == nodes[last] + 1) ++last;
    list.append(first == 0 ? "[" : ",").append(names_[nodes[first]], stem);
    if (last > first) list.append("-").append(names_[nodes[last]], stem);
  }
  return list + ']';
}

std::string SiteMachine::whole_host_list() const {
  std::vector<std::uint32_t> all(nodes());
  std::iota(all.begin(), all.end(), 0);
  return host_list(all);
}

std::string SiteMachine::inventory_csv() const {
  const std::size_t digits = std::to_string(2 * racks()).size();
  std::string text = "node,rack,switch,model\n";
  for (std::uint32_t node = 0; node < nodes(); ++node) {
    text +=
        fmt::format("{},rack{:0{}},sw{:0{}},simulated-{}\n", names_[node], node / kNodesPerRack + 1,
                    digits, node / kNodesPerSwitch + 1, digits, has_gpus(node) ? "gpu" : "cpu");
  }
  return text;
}

}  // namespace rasmine::simulate
