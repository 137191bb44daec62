#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/hdf5/column.hpp"
#include "kernels/base/string_table.hpp"

namespace rasmine::io {

// Reads a column file on one rank and checks all that it reads against the checksums. A missing,
// damaged or newer file throws InputError.
class ColumnReader {
 public:
  ColumnReader(const std::filesystem::path& path, std::string_view kind,
               std::uint32_t newest_version);
  ~ColumnReader();

  const FileStamp& stamp() const;
  bool has(const std::string& name) const;
  // For strings, ask for "NAME/ends".
  std::uint64_t rows(const std::string& name) const;

  // T may be wider than the stored type.
  template <class T>
  std::vector<T> read(const std::string& name, std::uint64_t begin, std::uint64_t count) const {
    require_rows(name, begin, count);
    std::vector<T> values(count);
    read_values(name, ValueType::of<T>(), begin, count, values.data());
    return values;
  }
  template <class T>
  std::vector<T> read(const std::string& name) const {
    return read<T>(name, 0, rows(name));
  }
  // The same for a type that is known only at run time.
  void read_into(std::string& bytes, const std::string& name, ValueType type, std::uint64_t begin,
                 std::uint64_t count) const;
  StringTable read_strings(const std::string& name, std::uint64_t begin, std::uint64_t count) const;
  std::string read_text(const std::string& name) const;

  // A column that was read stays open, at a few kB each, until this is called.
  void close_columns() const;

  // Reads part `part` of `parts` of every column, a few MB at a time.
  void check_all(std::uint64_t part, std::uint64_t parts) const;

  // Throws the InputError for a damaged file.
  [[noreturn]] void fail(std::string_view cause) const;

 private:
  struct State;

  void require_rows(const std::string& name, std::uint64_t begin, std::uint64_t count) const;
  void read_values(const std::string& name, ValueType type, std::uint64_t begin,
                   std::uint64_t count, void* out) const;

  std::unique_ptr<State> state_;
};

// For begins_like: a column file of this kind, even one that is cut short or damaged further on.
std::string column_file_mark(std::string_view kind);

// Whether `path` is a file with just this stamp, so that its stage need not run again. A damaged
// file is not. One that the stage must not replace, being newer or foreign, throws InputError.
bool is_up_to_date(const std::filesystem::path& path, const FileStamp& stamp);

// Throws InputError if the file may be sound but cannot be read: it is of a newer format, or is
// closed to this user. A missing or damaged one passes.
void refuse_newer_file(const std::filesystem::path& path, std::string_view kind,
                       std::uint32_t newest_version);

// From now on a ColumnReader of `path` reads the file that has this name now, even once another has
// replaced it. Does nothing if the name is held already, or is no HDF5 file that can be opened.
void hold_file(const std::filesystem::path& path);
// Closes those, and the few others that stay open in case they are read again.
void release_held_files();
// For a file that is about to be replaced or deleted, which NFS would keep under another name.
void close_recent_file(const std::filesystem::path& path);

}  // namespace rasmine::io
