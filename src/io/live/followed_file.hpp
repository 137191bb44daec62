#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "io/live/log_text.hpp"
#include "io/live/log_tree.hpp"

namespace rasmine::io {

// What the followed files share.
struct FollowedFiles {
  explicit FollowedFiles(const Notify& notify_user);

  Notify notify;
  LogTree tree;
  Spool spool;
  // How many more files may stay open between reads. The others are opened for each.
  std::size_t spare_descriptors = 0;
  // How often lines were, or may have been, lost.
  std::uint64_t gaps = 0;
};

enum class ReadEvent { kData, kIdle, kNextFile, kEnd };

// Reads a growing log through rotation, compression and truncation, or a pipe to its end.
class FollowedFile {
 public:
  struct ReadResult {
    ReadEvent event = ReadEvent::kIdle;
    std::size_t bytes = 0;
  };

  // An absolute path, or a pipe's. "-" is standard input. With the default position it begins in
  // the oldest rotated file.
  FollowedFile(std::string path, FilePosition position, FollowedFiles& shared);
  FollowedFile(const FollowedFile&) = delete;
  ~FollowedFile();

  // Throws InputError unless it is a pipe, or a plain text that can be read.
  static void require_followable(const std::string& path);
  static bool is_pipe(const std::string& path);

  // Both leave out the rotated files. The second goes to the end of the last whole line, and
  // returns some of the first and last lines, for telling the format.
  void seek_start();
  std::string seek_end();

  ReadResult read(std::span<char> buffer);
  // Whether a read may give more, after one that was idle. It costs one stat.
  bool has_news();
  // Neither the log nor a rotated file of it is there.
  bool is_gone();

  bool is_pipe() const { return pipe_.has_value(); }
  const FilePosition& position() const { return position_; }
  // What poll() can wait on for more, or -1.
  int descriptor_to_wait_on() const { return pipe_ ? pipe_->descriptor() : -1; }

 private:
  ReadResult read_pipe(std::span<char> buffer);
  ReadResult read_file(std::span<char> buffer);
  ReadEvent move_on();
  std::uint64_t signature(const std::optional<FileStatus>& status);
  void report_gap(const std::string& cause);

  std::string path_;
  FollowedFiles& shared_;
  std::optional<File> pipe_;
  FilePosition position_;
  // The file that holds the position, if that is known.
  std::optional<LogText> text_;
  bool is_live_ = false;
  bool stays_open_ = false;
  // Of the log before the last read.
  std::uint64_t signature_ = 0;
  std::string last_fault_;
};

}  // namespace rasmine::io
