#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "io/hdf5/column.hpp"
#include "kernels/base/string_table.hpp"
#include "mpi/communicator.hpp"

namespace rasmine::io {

// Writes a column file under a temporary name. All ranks make the same calls in the same order,
// with or without rows, and a column is their rows in rank order. A name may hold slashes.
//
// Large columns are written with collective MPI-IO. Small ones go through the root, and a small
// file is written by the root alone.
class ColumnWriter {
 public:
  ColumnWriter(mpi::Communicator& comm, const std::filesystem::path& path, const FileStamp& stamp);
  ~ColumnWriter();

  mpi::Communicator& comm() const;

  // These only keep the column, so that many can be written in a few collective calls.
  template <class T>
  void queue(const std::string& name, std::vector<T> values) {
    const auto kept = std::make_shared<std::vector<T>>(std::move(values));
    queue_values(name, ValueType::of<T>(), {kept, kept->data()}, kept->size());
  }
  void queue_values(const std::string& name, ValueType type, std::shared_ptr<const void> values,
                    std::size_t rows);
  // Its ends take four bytes each where that is enough.
  void queue_strings(const std::string& name, StringTable strings);
  // The root's text alone.
  void write_text(const std::string& name, std::string_view text);

  // Collective. Writes the queued columns, unless they take very little memory.
  void flush();
  // Collective. Queues and flushes a vector, span or string of numbers.
  template <class Values>
  void write(const std::string& name, const Values& values) {
    queue_values(name, ValueType::of<typename Values::value_type>(),
                 {std::shared_ptr<void>(), values.data()}, values.size());
    flush();
  }

  // Whether HDF5 did the last write as collective MPI-IO.
  bool wrote_collectively() const;

  // Collective. Writes the rest, syncs the file and gives it its name.
  void commit();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace rasmine::io
