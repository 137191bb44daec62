#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "io/hdf5/column_reader.hpp"
#include "io/hdf5/column_writer.hpp"
#include "kernels/base/named_fields.hpp"

// Rows of a struct as columns of a file. A column holds text, numbers, flags, an enum or a
// Timestamp. io/text/row_printer.hpp prints the same rows.
namespace rasmine::io {

// A layout calls column(name, member) for each column of a row. This one takes them from
// RASMINE_FIELDS. Another is needed only where a file has other names, or for reading a few
// columns.
struct AllFields {
  void operator()(auto& row, const auto& column) const { for_each_field(row, column); }
};

// A layout's third argument, for a column that a file may lack. Its member then keeps the default.
struct Presence {
  std::uint32_t since_version = 1;
  // It is left out where all rows have the default.
  bool is_sparse = false;
};

// The part of Columns that does not depend on the row's type.
class ColumnSet {
 public:
  struct Column {
    std::string name;
    bool is_text = false;
    ValueType type;
    Presence presence;
    // The bytes of the default value.
    std::string blank;
    // Numbers use only the bytes.
    StringTable values;
  };

  std::size_t size() const { return size_; }
  std::size_t memory_bytes() const;
  std::vector<std::string> names() const;

  // Collective, as ColumnWriter::queue. Each column's name follows `prefix`.
  void queue(ColumnWriter& file, const std::string& prefix) &&;
  // These replace the rows that are held.
  void read(const ColumnReader& file, const std::string& prefix, std::uint64_t begin,
            std::uint64_t count);
  void read(const ColumnReader& file, const std::string& prefix);

  // For a message to other ranks. Unpacking starts at the entry `next`, and moves it on.
  void pack(StringTable& message) const;
  void unpack(const StringTable& message, std::size_t& next);

 protected:
  std::vector<Column> columns_;
  std::size_t size_ = 0;
};

// Rows in memory, column by column. `Flag` is the type in which flags and enums are stored.
template <class Row, class Layout = AllFields, class Flag = std::uint8_t>
class Columns : public ColumnSet {
 public:
  Columns() {
    Row blank{};
    Layout()(blank, [&]<class T>(std::string_view name, const T& field, Presence presence = {}) {
      Column& column =
          columns_.emplace_back(Column{std::string(name), kIsText<T>, {}, presence, {}, {}});
      if constexpr (!kIsText<T>) {
        column.type = ValueType::of<decltype(stored(field))>();
        append(column.blank, stored(field));
      }
    });
  }
  explicit Columns(std::span<const Row> rows) : Columns() {
    for (Column& column : columns_) {
      column.is_text ? column.values.ends.reserve(rows.size())
                     : column.values.bytes.reserve(rows.size() * column.type.bytes);
    }
    for (const Row& row : rows) push_back(row);
  }

  void push_back(const Row& row) {
    Column* column = columns_.data();
    Layout()(row, [&]<class T>(std::string_view, const T& field, Presence = {}) {
      StringTable& values = column++->values;
      if constexpr (kIsText<T>) {
        values.push_back(
            {reinterpret_cast<const char*>(field.data()), std::span(field).size_bytes()});
      } else {
        append(values.bytes, stored(field));
      }
    });
    ++size_;
  }

  // A string_view in it lasts as long as these rows are held.
  Row operator[](std::size_t index) const {
    Row row{};
    const Column* column = columns_.data();
    Layout()(row, [&]<class T>(std::string_view, T& field, Presence = {}) {
      const StringTable& values = column++->values;
      if constexpr (std::is_convertible_v<T, std::string_view>) {
        field = values[index];
      } else if constexpr (kIsText<T>) {
        field.resize(values[index].size() / sizeof field[0]);
        values[index].copy(reinterpret_cast<char*>(field.data()), std::span(field).size_bytes());
      } else {
        decltype(stored(field)) value{};
        std::memcpy(&value, values.bytes.data() + index * sizeof value, sizeof value);
        if constexpr (std::is_same_v<T, Timestamp>) {
          field.micros = value;
        } else {
          field = static_cast<T>(value);
        }
      }
    });
    return row;
  }

  std::vector<Row> rows() const {
    std::vector<Row> all;
    all.reserve(size_);
    for (std::size_t i = 0; i < size_; ++i) all.push_back((*this)[i]);
    return all;
  }

 private:
  // A list of numbers is kept as the text of its bytes.
  template <class T>
  static constexpr bool kIsText = std::ranges::contiguous_range<T>;

  template <class T>
  static auto stored(const T& field) {
    if constexpr (std::is_same_v<T, Timestamp>) {
      return field.micros;
    } else {
      return static_cast<std::conditional_t<sizeof(T) == 1, Flag, T>>(field);
    }
  }

  static void append(std::string& bytes, auto value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
};

// All of the rows that are stored under `prefix`, or the `count` rows from `begin` on.
template <class Row, class Layout = AllFields>
std::vector<Row> read_rows(const ColumnReader& file, const std::string& prefix,
                           auto... begin_and_count) {
  Columns<Row, Layout> columns;
  columns.read(file, prefix, begin_and_count...);
  return columns.rows();
}

// Writes a table in parts, so that it need not fit in memory. Each field is the column
// TABLE/PART/FIELD, and TABLE/ends has the end row of each part.
template <class Row>
class TableWriter {
 public:
  TableWriter(mpi::Communicator& comm, ColumnWriter& file, std::string name)
      : comm_(comm), file_(file), name_(std::move(name)) {}

  // Collective. A part is the ranks' rows end to end. The last one waits for the file's commit.
  void write_part(std::vector<Row> rows, bool is_last) {
    if (const std::uint64_t count = comm_.sum(rows.size()); count > 0) {
      Columns<Row>(rows).queue(file_, name_ + '/' + std::to_string(ends_.size()) + '/');
      ends_.push_back(size() + count);
    }
    rows = std::vector<Row>();
    if (!is_last) return file_.flush();
    file_.queue(name_ + "/ends", comm_.is_root() ? ends_ : decltype(ends_)());
  }

  std::uint64_t size() const { return ends_.empty() ? 0 : ends_.back(); }

 private:
  mpi::Communicator& comm_;
  ColumnWriter& file_;
  std::string name_;
  std::vector<std::uint64_t> ends_;
};

// Reads on one rank what a TableWriter wrote.
template <class Row>
class Table {
 public:
  Table(std::shared_ptr<const ColumnReader> file, std::string name)
      : file_(std::move(file)),
        name_(std::move(name)),
        ends_(file_->read<std::uint64_t>(name_ + "/ends")) {}

  // A stage counts these among its options, so that a table with other columns is made anew.
  static std::vector<std::string> column_names() { return Columns<Row>().names(); }

  std::uint64_t size() const { return ends_.empty() ? 0 : ends_.back(); }

  // Gives visit(row) the rows [begin, end), and holds a few MB at a time.
  void scan(std::uint64_t begin, std::uint64_t end, const auto& visit) const {
    constexpr std::uint64_t kRowsAtOnce = 1 << 13;
    if (end > size()) file_->fail("its table " + name_ + " is too short");
    for (Columns<Row> batch; begin < end; begin += batch.size()) {
      const std::size_t part = part_of(begin);
      batch.read(*file_, prefix(part), begin - first_row_of(part),
                 std::min({kRowsAtOnce, end - begin, ends_[part] - begin}));
      for (std::size_t i = 0; i < batch.size(); ++i) {
        Row row = batch[i];
        visit(row);
      }
    }
  }
  void scan(const auto& visit) const { scan(0, size(), visit); }

  std::vector<Row> read(std::uint64_t begin, std::uint64_t count) const {
    std::vector<Row> rows;
    scan(begin, begin + count, [&](Row& row) { rows.push_back(std::move(row)); });
    return rows;
  }

  // For a table in the order of its first field, a number: the rows in which that is less.
  template <class Key>
  std::uint64_t rows_before(Key key) const {
    const std::string field = column_names()[0];
    std::uint64_t low = 0;
    for (std::uint64_t high = size(); low < high;) {
      const std::uint64_t row = (low + high) / 2;
      const std::size_t part = part_of(row);
      const bool is_less =
          file_->read<Key>(prefix(part) + field, row - first_row_of(part), 1)[0] < key;
      is_less ? low = row + 1 : high = row;
    }
    return low;
  }

 private:
  std::size_t part_of(std::uint64_t row) const {
    return std::ranges::upper_bound(ends_, row) - ends_.begin();
  }
  std::uint64_t first_row_of(std::size_t part) const { return part == 0 ? 0 : ends_[part - 1]; }
  std::string prefix(std::size_t part) const { return name_ + '/' + std::to_string(part) + '/'; }

  std::shared_ptr<const ColumnReader> file_;
  std::string name_;
  std::vector<std::uint64_t> ends_;
};

}  // namespace rasmine::io
