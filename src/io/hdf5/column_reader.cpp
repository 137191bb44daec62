#include "io/hdf5/column_reader.hpp"

#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <map>
#include <set>

#include "io/files/file.hpp"
#include "io/hdf5/handle.hpp"
#include "kernels/base/error.hpp"
#include "kernels/base/hash.hpp"
#include "mpi/partition.hpp"

namespace rasmine::io {
namespace {

using hdf5::check;
using hdf5::Handle;

class DamagedFile : public InputError {
 public:
  DamagedFile(const std::filesystem::path& path, std::string_view cause)
      : InputError(fmt::format("{} is damaged: {}", path.string(), cause)) {}
};

void read_attribute(hid_t file, const char* name, hid_t type, void* value) {
  const Handle attribute(H5Aopen(file, name, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1) {
    throw std::runtime_error("an attribute has the wrong shape");
  }
  check(H5Aread(attribute, type, value));
}

FileStamp read_stamp(hid_t file) {
  FileStamp stamp;
  std::array<char, 64> kind{};
  const Handle text_type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(text_type, kind.size()));
  read_attribute(file, "kind", text_type, kind.data());
  stamp.kind = kind.data();
  read_attribute(file, "format_version", H5T_NATIVE_UINT32, &stamp.version);
  read_attribute(file, "fingerprint", H5T_NATIVE_UINT64, &stamp.fingerprint);
  return stamp;
}

std::uint64_t count_rows(hid_t dataset) {
  return check(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset))));
}

ValueType stored_type(hid_t dataset) {
  const Handle type(H5Dget_type(dataset));
  const ValueKind kind = H5Tget_class(type) == H5T_FLOAT     ? ValueKind::kReal
                         : H5Tget_sign(type) == H5T_SGN_NONE ? ValueKind::kUnsigned
                                                             : ValueKind::kSigned;
  const std::size_t bytes = H5Tget_size(type);
  if (bytes != H5Tget_size(hdf5::native_type({kind, bytes}))) {
    throw std::runtime_error("a column has an unknown type");
  }
  return {kind, bytes};
}

void read_dataset(hid_t dataset, ValueType type, std::uint64_t begin, std::uint64_t count,
                  void* out) {
  if (count == 0) return;
  const hdf5::Selection selection(dataset, begin, count);
  check(H5Dread(dataset, hdf5::native_type(type), selection.memory, selection.file, H5P_DEFAULT,
                out));
}

template <class From, class To>
bool widen_as(ValueType from, ValueType to, const char* in, std::size_t count, void* out) {
  if (from != ValueType::of<From>() || to != ValueType::of<To>()) return false;
  std::copy_n(reinterpret_cast<const From*>(in), count, static_cast<To*>(out));
  return true;
}

// HDF5's own conversion is several times slower than a plain loop, so the usual cases skip it.
void convert(ValueType from, ValueType to, const char* in, std::size_t count, void* out) {
  if (widen_as<std::uint8_t, std::uint32_t>(from, to, in, count, out) ||
      widen_as<std::uint16_t, std::uint32_t>(from, to, in, count, out) ||
      widen_as<std::uint32_t, std::uint64_t>(from, to, in, count, out)) {
    return;
  }
  if (from.bytes > to.bytes) throw std::runtime_error("a column is wider than expected");
  std::memcpy(out, in, count * from.bytes);
  if (from == to) return;
  check(
      H5Tconvert(hdf5::native_type(from), hdf5::native_type(to), count, out, nullptr, H5P_DEFAULT));
}

struct OpenColumn {
  OpenColumn(hid_t file, const std::string& name)
      : dataset(H5Dopen2(file, name.c_str(), H5P_DEFAULT)),
        type(stored_type(dataset)),
        rows(count_rows(dataset)) {
    const Handle table(H5Dopen2(file, ("checksums/" + name).c_str(), H5P_DEFAULT));
    std::vector<std::uint64_t> pairs(count_rows(table));
    read_dataset(table, ValueType::of<std::uint64_t>(), 0, pairs.size(), pairs.data());
    for (std::size_t i = 0; i + 1 < pairs.size(); i += 2) {
      edges.push_back(pairs[i]);
      checksums.push_back(pairs[i + 1]);
    }
    if (!std::is_sorted(edges.begin(), edges.end()) || edges.back() != rows) {
      throw std::runtime_error(fmt::format("the checksums of '{}' do not cover it", name));
    }
  }

  Handle dataset;
  ValueType type;
  std::uint64_t rows;
  // checksums[i] covers the rows from edges[i] to edges[i + 1].
  std::vector<std::uint64_t> edges{0};
  std::vector<std::uint64_t> checksums;
};

// Tells a file from another that had the same name.
auto identity_of(const File& file) {
  struct stat status {};
  fstat(file.descriptor(), &status);
  return std::tuple(status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                    status.st_mtim.tv_nsec);
}

// What the readers of one file share.
struct SharedFile {
  std::filesystem::path path;
  decltype(identity_of(std::declval<File>())) identity;
  Handle handle{H5Fopen(path.c_str(), H5F_ACC_RDONLY, Handle(hdf5::new_access_list()))};
  FileStamp stamp = read_stamp(handle);
  std::map<std::string, OpenColumn> columns{};
};

// The stages of a run read the same few files, and opening a file and its columns takes longer than
// most of what a rank reads from it.
constexpr std::size_t kMostRecentFiles = 12;
struct OpenFiles {
  std::deque<std::shared_ptr<SharedFile>> recent;
  std::map<std::filesystem::path, std::shared_ptr<SharedFile>> held;
};

// It is never destroyed, since MPI_Finalize may end HDF5 first.
OpenFiles& open_files() {
  static auto* const files = new OpenFiles;
  return *files;
}

std::shared_ptr<SharedFile> open_shared(const std::filesystem::path& path) {
  auto& [recent, held] = open_files();
  if (held.contains(path)) return held.at(path);
  // This also tells a missing or forbidden file from a damaged one.
  const auto identity = identity_of(File::open(path));
  const auto found = std::ranges::find(recent, path, &SharedFile::path);
  std::shared_ptr<SharedFile> file;
  if (found != recent.end() && (*found)->identity == identity) file = *found;
  close_recent_file(path);
  try {
    if (!file) file.reset(new SharedFile{path, identity});
  } catch (const std::runtime_error& error) {
    throw DamagedFile(path, error.what());
  }
  if (recent.size() == kMostRecentFiles) recent.pop_front();
  return recent.emplace_back(file);
}

}  // namespace

struct ColumnReader::State {
  const OpenColumn& column(const std::string& name) const {
    try {
      return file->columns.try_emplace(name, file->handle, name).first->second;
    } catch (const std::runtime_error& error) {
      throw DamagedFile(file->path, error.what());
    }
  }

  std::shared_ptr<SharedFile> file;
  // The checked parts that were read last, from `first` up to `last`.
  struct {
    std::string column;
    std::size_t first = 0, last = 0;
    std::vector<char> bytes;
  } buffer{};
};

ColumnReader::ColumnReader(const std::filesystem::path& path, std::string_view kind,
                           std::uint32_t newest_version)
    : state_(new State{open_shared(path)}) {
  if (stamp().kind != kind) fail(fmt::format("it holds '{}', not '{}'", stamp().kind, kind));
  if (stamp().version > newest_version) {
    throw InputError(fmt::format(
        "{} has format version {}, and this rasmine reads up to {}; use a newer rasmine",
        path.string(), stamp().version, newest_version));
  }
}

ColumnReader::~ColumnReader() = default;

void ColumnReader::fail(std::string_view cause) const {
  throw DamagedFile(state_->file->path, cause);
}

const FileStamp& ColumnReader::stamp() const {
  return state_->file->stamp;
}

bool ColumnReader::has(const std::string& name) const {
  if (state_->file->columns.contains(name) || state_->file->columns.contains(name + "/ends"))
    return true;
  for (std::size_t end = 0; end != std::string::npos;) {
    end = name.find('/', end + 1);
    const htri_t exists = H5Lexists(state_->file->handle, name.substr(0, end).c_str(), H5P_DEFAULT);
    if (exists < 0) fail(hdf5::last_error());
    if (exists == 0) return false;
  }
  return true;
}

std::uint64_t ColumnReader::rows(const std::string& name) const {
  return state_->column(name).rows;
}

void ColumnReader::require_rows(const std::string& name, std::uint64_t begin,
                                std::uint64_t count) const {
  if (begin > rows(name) || count > rows(name) - begin) {
    fail(fmt::format("'{}' is too short", name));
  }
}

void ColumnReader::read_values(const std::string& name, ValueType type, std::uint64_t begin,
                               std::uint64_t count, void* out) const {
  constexpr std::size_t kPartsAtOnce = 8;
  const OpenColumn& stored = state_->column(name);
  const std::vector<std::uint64_t>& edges = stored.edges;
  const std::size_t width = stored.type.bytes;
  const std::uint64_t end = begin + count;
  auto& buffer = state_->buffer;
  const auto at = [&](std::uint64_t row) {
    return buffer.bytes.data() + (row - edges[buffer.first]) * width;
  };
  const auto load = [&](std::size_t first, std::size_t last) {
    const std::uint64_t length = edges[last] - edges[first];
    buffer.first = buffer.last = first;
    buffer.column = name;
    buffer.bytes.resize(std::max<std::size_t>(buffer.bytes.size(), length * width));
    read_dataset(stored.dataset, stored.type, edges[first], length, buffer.bytes.data());
    for (std::size_t part = first; part < last; ++part) {
      if (stable_hash({at(edges[part]), at(edges[part + 1])}) != stored.checksums[part]) {
        throw std::runtime_error(fmt::format("'{}' fails its checksum", name));
      }
    }
    buffer.last = last;
  };
  try {
    for (std::uint64_t row = begin; row < end;) {
      const std::size_t part = std::ranges::upper_bound(edges, row) - edges.begin() - 1;
      if (buffer.column != name || part < buffer.first || part >= buffer.last) {
        load(part, std::min<std::size_t>(part + kPartsAtOnce,
                                         std::ranges::lower_bound(edges, end) - edges.begin()));
      }
      const std::uint64_t stop = std::min(end, edges[buffer.last]);
      convert(stored.type, type, at(row), stop - row,
              static_cast<char*>(out) + (row - begin) * type.bytes);
      row = stop;
    }
  } catch (const std::runtime_error& error) {
    fail(error.what());
  }
}

void ColumnReader::read_into(std::string& bytes, const std::string& name, ValueType type,
                             std::uint64_t begin, std::uint64_t count) const {
  require_rows(name, begin, count);
  bytes.resize(count * type.bytes);
  read_values(name, type, begin, count, bytes.data());
}

std::string ColumnReader::read_text(const std::string& name) const {
  std::string text;
  read_into(text, name, ValueType::of<char>(), 0, rows(name));
  return text;
}

StringTable ColumnReader::read_strings(const std::string& name, std::uint64_t begin,
                                       std::uint64_t count) const {
  StringTable table;
  if (count == 0) return table;
  const std::uint64_t base = begin == 0 ? 0 : read<std::uint64_t>(name + "/ends", begin - 1, 1)[0];
  table.ends = read<std::uint64_t>(name + "/ends", begin, count);
  for (std::uint64_t& end : table.ends) end -= base;
  if (!std::ranges::is_sorted(table.ends)) fail(fmt::format("'{}' is out of order", name));
  read_into(table.bytes, name + "/bytes", ValueType::of<char>(), base, table.ends.back());
  return table;
}

void ColumnReader::close_columns() const {
  state_->file->columns.clear();
}

void ColumnReader::check_all(std::uint64_t part, std::uint64_t parts) const {
  constexpr std::uint64_t kRowsAtOnce = 1 << 19;
  // A column is found by its rows or by its checksums, so the loss of either shows.
  std::set<std::string> names;
  const auto note = [](hid_t, const char* name, const auto* info, void* out) -> herr_t {
    if (info->type != H5O_TYPE_DATASET) return 0;
    static_cast<std::set<std::string>*>(out)->emplace(absl::StripPrefix(name, "checksums/"));
    return 0;
  };
  if (H5Ovisit2(state_->file->handle, H5_INDEX_NAME, H5_ITER_NATIVE, note, &names, H5O_INFO_BASIC) <
      0) {
    fail(hdf5::last_error());
  }
  std::vector<char> values(kRowsAtOnce * sizeof(std::uint64_t));
  for (const std::string& name : names) {
    const mpi::Share share = mpi::even_share(rows(name), part, parts);
    for (std::uint64_t row = share.begin; row < share.end; row += kRowsAtOnce) {
      read_values(name, state_->column(name).type, row, std::min(kRowsAtOnce, share.end - row),
                  values.data());
    }
    state_->file->columns.erase(name);
  }
}

void hold_file(const std::filesystem::path& path) {
  try {
    if (std::filesystem::is_regular_file(path))
      open_files().held.try_emplace(path, open_shared(path));
  } catch (const std::runtime_error&) {
    // Whoever reads it says what is wrong.
  }
}

void release_held_files() {
  open_files() = {};
}

void close_recent_file(const std::filesystem::path& path) {
  std::erase_if(open_files().recent, [&](const auto& file) { return file->path == path; });
}

void refuse_newer_file(const std::filesystem::path& path, std::string_view kind,
                       std::uint32_t newest_version) {
  try {
    if (std::filesystem::exists(path)) const ColumnReader reader(path, kind, newest_version);
  } catch (const DamagedFile&) {
    // No release could read it.
  }
}

// The stamp is written first, so its attributes lie at the front.
std::string column_file_mark(std::string_view kind) {
  return fmt::format(R"((?s)\x89HDF.*kind\0.*\0{}\0.*format_version\0)", kind);
}

bool is_up_to_date(const std::filesystem::path& path, const FileStamp& stamp) {
  if (!std::filesystem::exists(path)) return false;
  try {
    const ColumnReader reader(path, stamp.kind, stamp.version);
    return reader.stamp().version == stamp.version &&
           reader.stamp().fingerprint == stamp.fingerprint;
  } catch (const DamagedFile&) {
    require_replaceable(path, column_file_mark(stamp.kind), "result of rasmine's; move it away");
    return false;
  }
}

}  // namespace rasmine::io
