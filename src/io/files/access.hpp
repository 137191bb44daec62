#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// Who may read what this process writes. Every file is made for its owner only, and gets its mode
// and group from set_access() just before it gets its name. Only the root rank needs to call these.
namespace rasmine::io {

// Those who may read something, besides its owner.
struct Audience {
  bool is_everyone = true;
  // Unless it is everyone.
  std::optional<gid_t> group{};

  // Those who are in both.
  Audience operator&(const Audience& other) const;
  bool operator==(const Audience&) const = default;
};

inline constexpr Audience kOwnerOnly{false};

// Each is a file, a folder of files, or a pipe, which counts as private. Missing ones are passed
// over, and so is `store` if one of the folders holds it.
void note_inputs(const std::vector<std::string>& paths, const std::filesystem::path& store = {});
void note_private_input();
// Those who may read all inputs. A folder that hides an input does not count if it hides `output`
// as well.
Audience audience_of_inputs(const std::filesystem::path& output);

// One half of a store: the file that lists its content, and the folder of the files that it names.
struct StorePart {
  std::filesystem::path index, folder;
};

// New files in the store become like those that it has, within `limit`. For files elsewhere, the
// store is one more input.
void note_store(const std::filesystem::path& store, std::vector<StorePart> parts, Audience limit);

// Prepares `made`, a file or a folder, to become `path`. If that replaces a file, it takes over the
// mode, the owner and the group.
void set_access(const std::filesystem::path& made, const std::filesystem::path& path);

// Takes away the access of all but `audience`. Returns whether anyone lost it, and throws
// InputError if it cannot.
bool restrict_access(const std::filesystem::path& path, const Audience& audience);

// Unless it exists. Throws std::filesystem::filesystem_error.
void create_folder(const std::filesystem::path& path);

}  // namespace rasmine::io
