#pragma once

#include <memory>
#include <string>

#include "io/store/timeline.hpp"
#include "kernels/records/classifier.hpp"

namespace rasmine::stages {

struct ReasonClass {
  bool is_planned = false;
  std::string category;
  // The reason with its numbers masked.
  std::string text_template;
};

// Classes the reasons for taking a node out, by the rules of the store's own profile and then the
// built-in ones.
class ReasonRules {
 public:
  explicit ReasonRules(const io::Timeline& timeline) : timeline_(timeline) {}

  ReasonClass classify(std::string_view reason);

 private:
  const io::Timeline& timeline_;
  // Compiled when first needed, since most logs have no reasons.
  std::unique_ptr<Classifier> classifier_;
};

}  // namespace rasmine::stages
