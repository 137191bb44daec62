#pragma once

#include <string>
#include <vector>

#include "io/store/timeline.hpp"
#include "stages/context.hpp"

// What the locations of a store come to. Only the blocks' tables of locations are read, and each
// name goes to one rank.
namespace rasmine::stages {

// Collective. Sets the manifest's hosts, and the short names that two domains share in the log or
// the inventory.
void find_host_names(Context& context, const io::StorePaths& paths, io::Manifest& manifest);

// Collective. This rank's part of the nodes that have any record, or that any rank has `named`,
// each once.
std::vector<std::string> find_seen_nodes(Context& context, const io::Timeline& timeline,
                                         std::span<const std::string> named = {});

// Collective. This rank's part of the inventory's nodes, each once.
std::vector<std::string> find_listed_nodes(Context& context, const io::Timeline& timeline);

}  // namespace rasmine::stages
