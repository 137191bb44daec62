#pragma once

#include "stages/nodes/node_entries.hpp"

namespace rasmine::stages {

// Collective. Gives `take` this rank's share of the entries that the scheduler's records and the
// others with a signal or an end come to. What an older store did not keep whole is read from its
// runs. With `in_full`, it throws TooLittleData if those lack something that decides an outage.
void collect_state_entries(Context& context, const io::Timeline& timeline, ReasonRules& rules,
                           bool in_full, const std::function<void(NodeEntry&&)>& take);

// Says which logs to ingest again, since an earlier release did not keep `what` of them.
[[noreturn]] void ask_to_ingest_again(const io::Timeline& timeline, std::string_view what,
                                      const std::vector<std::string>& logs);
std::vector<std::string> logs_of_profile(const io::Timeline& timeline, std::string_view profile);

}  // namespace rasmine::stages
