#include "io/model/ras_model.hpp"

#include "io/model/codec.hpp"
#include "kernels/nodes/node_names.hpp"

namespace rasmine::io {

void StoredHierarchy::store(const LocationHierarchy& hierarchy) {
  codec::store(levels, hierarchy.levels());
  if (const nodes::NodeNames* names = hierarchy.names()) {
    has_names.value = 1;
    codec::store(inventory, names->inventory());
    shared_names.value = names->shared_names();
    hosts.value = names->hosts();
  }
}

void StoredHierarchy::load(LocationHierarchy& hierarchy) {
  std::vector<LocationLevel> loaded;
  codec::load(levels, loaded);
  hierarchy = LocationHierarchy(std::move(loaded));
  if (has_names.value == 0) return;
  nodes::Inventory listed;
  codec::load(inventory, listed);
  hierarchy.set_names(std::make_shared<nodes::NodeNames>(
      std::move(listed), std::move(shared_names.value), std::move(hosts.value)));
}

void StoredVocabulary::store(const predict::Vocabulary& vocabulary) {
  categories = vocabulary.categories();
  for (std::uint32_t type = 0; type < vocabulary.size(); ++type) {
    names.push_back(vocabulary.name(type));
    category_of.push_back(vocabulary.traits(type).category);
    fatal.push_back(vocabulary.traits(type).fatal ? 1 : 0);
  }
}

void StoredVocabulary::load(predict::Vocabulary& vocabulary) {
  for (std::size_t type = 0; type < names.size(); ++type) {
    vocabulary.add({names[type], categories.at(category_of.at(type)), fatal.at(type) != 0});
  }
}

void StoredRuleSet::store(const predict::RuleSet& set) {
  codec::store(rules, set.rules());
  window = set.window();
}

void StoredRuleSet::load(predict::RuleSet& set) {
  std::vector<predict::Rule> loaded;
  codec::load(rules, loaded);
  set = predict::RuleSet(std::move(loaded), window);
}

std::string encode_ras_model(const predict::Model& model) {
  return encode_model<StoredRasModel>(model);
}

predict::Model decode_ras_model(std::string_view& payload, std::uint32_t version,
                                std::string_view name) {
  return decode_model<StoredRasModel, predict::Model>(payload, version, name);
}

predict::Model read_ras_model(const std::filesystem::path& path) {
  return read_model<StoredRasModel, predict::Model>(path);
}

}  // namespace rasmine::io
