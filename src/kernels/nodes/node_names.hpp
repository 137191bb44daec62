#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/nodes/inventory.hpp"

namespace rasmine::nodes {

// A store lists no more hosts than this, so that every rank can hold them.
inline constexpr std::size_t kMostListedHosts = 262'144;

// Whether it holds nothing but letters, digits and "-_.".
bool is_host_name(std::string_view text);

// "cn01" of "cn01.hpc.example.org". Nothing for a name with no domain, or an address.
std::optional<std::string_view> short_name(std::string_view host);

// In lower case and without a final point, as host names are compared.
std::string host_key(std::string_view host);

// The keys of the short names that two of these hosts' domains share, sorted.
std::vector<std::string> find_shared_names(const std::vector<std::string>& hosts);

// Tells which node a host's name means, and where the inventory puts that node.
class NodeNames {
 public:
  // `hosts` are the log's, as it bursts them, and sorted.
  NodeNames(Inventory inventory, std::vector<std::string> shared_names,
            std::vector<std::string> hosts = {});
  NodeNames(const NodeNames&) = delete;

  const Inventory& inventory() const { return inventory_; }
  const std::vector<std::string>& shared_names() const { return shared_names_; }
  const std::vector<std::string>& hosts() const { return hosts_; }

  // The short name, unless two domains share it, or the node of an alias. It is spelt as in the
  // inventory, or else as in the log. There capitals win, since rsyslog drops them and Slurm does
  // not.
  std::string_view node(std::string_view host) const;
  bool is_listed(std::string_view node) const { return rows_.contains({node.data(), node.size()}); }
  // The place of a node, or `name` if that is itself a place of the level, or nothing.
  std::string_view place(std::size_t level, std::string_view name) const;

 private:
  using Rows = absl::flat_hash_map<absl::string_view, std::uint32_t>;

  std::string_view shortened(std::string_view host) const;
  void add_aliases();

  Inventory inventory_;
  std::vector<std::string> shared_names_;
  std::vector<std::string> hosts_;
  absl::flat_hash_map<std::string, std::string_view> node_of_key_;
  Rows rows_;
  // By level: a node of each place.
  std::vector<Rows> rows_of_places_;
};

}  // namespace rasmine::nodes
