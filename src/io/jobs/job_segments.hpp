#pragma once

#include <filesystem>
#include <memory>
#include <set>

#include "io/jobs/job_index.hpp"
#include "io/store/replacement.hpp"

// An append writes a new jobs.h5 with only the blocks that change. The old one lives on as a
// segment, STORE/job-segments/jobs-N.h5, for as long as the index names a block of it.
namespace rasmine::io {

inline constexpr std::string_view kJobSegmentFolder = "job-segments";

std::filesystem::path job_segment_file(const std::filesystem::path& store, std::uint64_t number);
// The numbers of those in the folder.
std::set<std::uint64_t> present_job_segments(const std::filesystem::path& store);
// Throws InputError if it is damaged, or is not the file that the index means.
std::unique_ptr<ColumnReader> open_job_segment(const std::filesystem::path& store,
                                               const JobSegment& segment);

// Gives jobs.h5 a second name as a segment, and returns its number.
std::uint64_t keep_as_job_segment(const std::filesystem::path& store);
// Deletes those of `replaced` that the index does not name, once no reader needs them. Leaves any
// file that is not one of rasmine's job files.
void remove_job_segments(const std::filesystem::path& store, std::set<std::uint64_t> replaced,
                         const JobIndex& committed, Replacement& replacement);

// For `verify`: those that the index names, or those present if there is no sound index.
std::vector<std::filesystem::path> expected_job_segments(const std::filesystem::path& store);
// Throws InputError if the index is unsound, or a sound segment is of another store.
void check_job_index(const std::filesystem::path& store);

}  // namespace rasmine::io
