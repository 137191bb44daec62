#pragma once

#include "io/logs/log_format.hpp"

namespace rasmine::io {

// Tells a new version of the built-in profiles, which a store must outlive, from a change of the
// user's own profile or options, which would mix records read by other rules.
class ProfileUpgrade {
 public:
  // `kept` are the store's options, and `given` those of this ingest.
  ProfileUpgrade(ReadOptions kept, ReadOptions given)
      : kept_(std::move(kept)), given_(std::move(given)) {}

  // For two formats with the same profile name. False if nothing differs.
  bool only_built_ins_differ(const FileFormat& stored, const FileFormat& today) const;

  // Whether the first release would still read the file as it did, and only today's detection finds
  // a better profile for it.
  bool only_detection_differs(const FileFormat& stored, const FileFormat& today) const;

  // Whether the file was read with the options that are given now.
  bool has_given_options(const FileFormat& stored) const;

 private:
  FileFormat with_given_options(FileFormat format) const;

  ReadOptions kept_;
  ReadOptions given_;
};

void copy_fingerprints(const FileFormat& from, FileFormat& to);

}  // namespace rasmine::io
