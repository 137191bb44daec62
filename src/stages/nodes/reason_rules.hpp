#pragma once

#include <memory>
#include <string>

#include "io/store/timeline.hpp"
#include "kernels/nodes/reservations.hpp"
#include "kernels/records/classifier.hpp"

namespace rasmine::stages {

struct ReasonClass {
  bool is_planned = false;
  std::string category;
  // The reason with its numbers masked.
  std::string text_template;
};

// Classes the reasons for taking a node out, by the rules of the site's own profile and then the
// built-in ones.
class ReasonRules {
 public:
  explicit ReasonRules(const io::Timeline& timeline);
  // For logs that are in no store.
  explicit ReasonRules(io::ReadOptions options);

  ReasonClass classify(std::string_view reason);
  // The log shows no flags, so there a reservation is for maintenance if its name says so.
  bool is_maintenance(std::string_view name);
  // Nothing unless the line makes, changes or deletes a reservation for maintenance.
  std::optional<nodes::Reservation> read_maintenance(Micros time, std::string_view message);

 private:
  Micros utc_of(std::string_view local);

  io::ReadOptions options_;
  std::vector<std::string> profiles_;
  io::TimeZone zone_;
  // Compiled when first needed, since most logs have no reasons.
  std::unique_ptr<Classifier> classifier_;
};

}  // namespace rasmine::stages
