#pragma once

#include <filesystem>
#include <vector>

#include "io/store/manifest.hpp"
#include "io/store/replacement.hpp"

// Which files under segments/ are the store's. A manifest accounts for those that it names. An
// ingest accounts for those that it writes by leaving the empty file "writing-from-N" there until
// it has finished. Any other may be all that is left of some history, and is never touched.
namespace rasmine::io {

PathSet named_segments(const StorePaths& paths, const Manifest& manifest);
// These two list the folder once, and examine no file.
PathSet present_segments(const StorePaths& paths);
std::vector<std::filesystem::path> missing_segments(const StorePaths& paths,
                                                    const Manifest& manifest);

// Whether there is a manifest, or segments that need one.
bool has_log_store(const std::filesystem::path& store);

// Throws InputError.
[[noreturn]] void refuse_incomplete_store(const std::vector<std::filesystem::path>& missing);

// The number from which an ingest may write its files. One that was killed keeps its claim.
std::uint64_t claim_segment_numbers(const StorePaths& paths, const Manifest& stored);

// Ends the claim. Deletes the files that were written under it, except those in `kept`.
void end_claim(const StorePaths& paths, const PathSet& kept);

// Makes this the store's manifest. Of the `replaced` files, those that it does not name are deleted
// once no reader needs them.
void commit_manifest(const StorePaths& paths, const Manifest& manifest, const PathSet& replaced);

}  // namespace rasmine::io
