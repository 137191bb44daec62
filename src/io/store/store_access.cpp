#include "io/store/store_access.hpp"
#include "io/slurm/node_tables.hpp"

#include <unistd.h>

#include <fmt/core.h>

#include "io/files/file.hpp"
#include "io/jobs/job_segments.hpp"
#include "io/report/html_page.hpp"
#include "io/store/manifest.hpp"
#include "io/store/replacement.hpp"
#include "io/store/snapshot.hpp"

namespace rasmine::io {
namespace fs = std::filesystem;

std::vector<StorePart> parts_of_store(const fs::path& store) {
  const StorePaths paths{store};
  return {{paths.manifest(), paths.segments()}, {job_store_file(store), store / kJobSegmentFolder}};
}

bool is_bookkeeping(std::string_view name) {
  return name == kLockName || name.starts_with(kReplacedPrefix) ||
         name.starts_with(kWorkFolderPrefix);
}

bool restrict_store(const fs::path& store, const Audience& audience) {
  const std::string own_mark =
      fmt::format("(?:{})|(?:{})|rasmine-model ", column_file_mark("[a-z-]+"), kReportMark);
  const std::vector<StorePart> parts = parts_of_store(store);
  bool has_changed = false;
  bool holds_others = false;
  for (const fs::path& path : fs::directory_iterator(store)) {
    const std::string name = path.filename();
    if (name.starts_with(kWorkFolderPrefix) || name.ends_with(kTemporarySuffix)) continue;
    const bool is_part =
        name == kSlurmFolder || std::ranges::count(parts, path, &StorePart::folder) > 0;
    if (is_bookkeeping(name)) {
      restrict_access(path, audience);
    } else if (is_part || (access(path.c_str(), R_OK) == 0 && begins_like(path, own_mark))) {
      has_changed |= restrict_access(path, audience);
    } else {
      holds_others = true;
    }
    if (!is_part) continue;
    for (const fs::path& file : fs::directory_iterator(path)) restrict_access(file, audience);
  }
  // The folder of a new store may have been made for it, with a mode of its owner's choice.
  if (has_changed && !holds_others) restrict_access(store, audience);
  return has_changed;
}

}  // namespace rasmine::io
