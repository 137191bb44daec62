#pragma once

#include <string>

#include "io/store/timeline.hpp"
#include "kernels/itemsets/transactions.hpp"
#include "stages/context.hpp"

namespace rasmine::stages {

// Collective. This rank's share of the sets of types that one place logged in one window. An item
// is an index into the store's types. Windows are counted from the epoch, and with no `scope` the
// one place is the whole machine.
Transactions find_transactions(Context& context, const io::Timeline& timeline, Micros window,
                               const std::string& scope);

}  // namespace rasmine::stages
