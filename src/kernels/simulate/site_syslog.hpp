#pragma once

#include "kernels/simulate/site_history.hpp"
#include "kernels/simulate/site_timeline.hpp"

namespace rasmine::simulate {

// The nodes' own lines, in order of time.
void write_site_syslog(const SitePlan& plan, const SiteHistory& history, const SiteLineSink& write);

}  // namespace rasmine::simulate
