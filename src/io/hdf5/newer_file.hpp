#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

namespace rasmine::io {

// Throws InputError if the file may be sound but cannot be read: it is of a newer format, or is
// closed to this user. A missing or damaged one passes.
void refuse_newer_file(const std::filesystem::path& path, std::string_view kind,
                       std::uint32_t newest_version);

}  // namespace rasmine::io
