#include "io/hdf5/handle.hpp"

#include <stdexcept>

namespace rasmine::io::hdf5 {

std::string last_error() {
  std::string cause = "unknown HDF5 error";
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* out) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(out) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  // A failed system call comes with a dump of its arguments around the one part worth reading.
  constexpr std::string_view kMarker = "error message = '";
  if (const std::size_t marker = cause.find(kMarker); marker != std::string::npos) {
    const std::size_t begin = marker + kMarker.size();
    return cause.substr(begin, cause.find('\'', begin) - begin);
  }
  return cause;
}

hid_t check(hid_t result) {
  if (result < 0) throw std::runtime_error(last_error());
  return result;
}

hid_t native_type(ValueType type) {
  if (type.kind == ValueKind::kReal) return type.bytes == 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  const bool is_signed = type.kind == ValueKind::kSigned;
  switch (type.bytes) {
    case 1:
      return is_signed ? H5T_NATIVE_INT8 : H5T_NATIVE_UINT8;
    case 2:
      return is_signed ? H5T_NATIVE_INT16 : H5T_NATIVE_UINT16;
    case 4:
      return is_signed ? H5T_NATIVE_INT32 : H5T_NATIVE_UINT32;
    default:
      return is_signed ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64;
  }
}

hid_t new_access_list() {
  // Silences HDF5's own printing and its clean-up at exit, which can crash after a failed write.
  [[maybe_unused]] static const bool started = [] {
    H5dont_atexit();
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    return true;
  }();
  Handle list(H5Pcreate(H5P_FILE_ACCESS));
#if H5_VERSION_GE(1, 10, 7)
  check(H5Pset_file_locking(list, false, true));
#endif
  // Whole checksummed parts are read and written, so a buffer for each dataset would only be waste.
  check(H5Pset_sieve_buf_size(list, 0));
  return list.release();
}

Selection::Selection(hid_t dataset, hsize_t begin, hsize_t count)
    : memory(H5Screate_simple(1, &count, nullptr)), file(H5Dget_space(dataset)) {
  if (count == 0) {
    check(H5Sselect_none(memory));
    check(H5Sselect_none(file));
  } else {
    check(H5Sselect_hyperslab(file, H5S_SELECT_SET, &begin, nullptr, &count, nullptr));
  }
}

}  // namespace rasmine::io::hdf5
