#include "io/hdf5/table.hpp"

namespace rasmine::io {
namespace {

// A column that has lost only its rows or only its checksums is damage, not absence.
bool is_left_out(const ColumnReader& file, const std::string& name, Presence presence) {
  return file.stamp().version < presence.since_version ||
         (presence.is_sparse && !file.has(name) && !file.has("checksums/" + name));
}

bool has_only_blanks(const ColumnSet::Column& column) {
  const std::string_view bytes = column.values.bytes;
  if (bytes.empty() || column.is_text) return bytes.empty();
  // Each value is then like the one before it.
  return bytes.starts_with(column.blank) && bytes.starts_with(bytes.substr(column.type.bytes));
}

}  // namespace

std::size_t ColumnSet::memory_bytes() const {
  std::size_t bytes = 0;
  for (const Column& column : columns_) bytes += column.values.memory_bytes();
  return bytes;
}

std::vector<std::string> ColumnSet::names() const {
  std::vector<std::string> all;
  for (const Column& column : columns_) all.push_back(column.name);
  return all;
}

void ColumnSet::queue(ColumnWriter& file, const std::string& prefix) && {
  std::vector<std::uint64_t> users;
  bool any_is_sparse = false;
  for (const Column& column : columns_) {
    users.push_back(column.presence.is_sparse && has_only_blanks(column) ? 0 : 1);
    any_is_sparse = any_is_sparse || column.presence.is_sparse;
  }
  if (any_is_sparse) file.comm().sum_each(users);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    Column& column = columns_[i];
    if (users[i] == 0) continue;
    if (column.is_text) {
      file.queue_strings(prefix + column.name, std::move(column.values));
    } else {
      const auto bytes = std::make_shared<std::string>(std::move(column.values.bytes));
      file.queue_values(prefix + column.name, column.type, {bytes, bytes->data()}, size_);
    }
  }
}

void ColumnSet::read(const ColumnReader& file, const std::string& prefix, std::uint64_t begin,
                     std::uint64_t count) {
  for (Column& column : columns_) {
    const std::string name = prefix + column.name;
    if (is_left_out(file, name, column.presence)) {
      column.values = {{}, std::vector<std::uint64_t>(column.is_text ? count : 0)};
      for (std::size_t i = 0; !column.is_text && i < count; ++i)
        column.values.bytes += column.blank;
    } else if (column.is_text) {
      column.values = file.read_strings(name, begin, count);
    } else {
      file.read_into(column.values.bytes, name, column.type, begin, count);
    }
  }
  size_ = count;
}

void ColumnSet::read(const ColumnReader& file, const std::string& prefix) {
  const Column& first = columns_[0];
  read(file, prefix, 0, file.rows(prefix + first.name + (first.is_text ? "/ends" : "")));
}

void ColumnSet::pack(StringTable& message) const {
  for (const Column& column : columns_) {
    const std::span ends(column.values.ends);
    message.push_back(column.values.bytes);
    message.push_back({reinterpret_cast<const char*>(ends.data()), ends.size_bytes()});
  }
}

void ColumnSet::unpack(const StringTable& message, std::size_t& next) {
  for (Column& column : columns_) {
    StringTable& values = column.values;
    values.bytes = message[next++];
    const std::string_view ends = message[next++];
    values.ends.resize(ends.size() / sizeof values.ends[0]);
    ends.copy(reinterpret_cast<char*>(values.ends.data()), ends.size());
    size_ = column.is_text ? values.size() : values.bytes.size() / column.type.bytes;
  }
}

}  // namespace rasmine::io
