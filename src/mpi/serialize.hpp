#pragma once

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "mpi/communicator.hpp"

// Structured values as bytes. Slow to compile, so keep it out of the headers that the command line
// includes.
namespace rasmine::mpi {

// The form for files. `flags` are those of a Boost archive, which needs no locale for plain bytes.
template <class T>
std::string to_archive(const T& value, unsigned flags = 0) {
  std::stringbuf bytes;
  boost::archive::binary_oarchive(bytes, flags | boost::archive::no_codecvt) << value;
  return std::move(bytes).str();
}

template <class T>
void read_archive(std::string_view bytes, T& value, unsigned flags = 0) {
  struct Reader : std::streambuf {
    Reader(char* begin, std::size_t size) { setg(begin, begin, begin + size); }
  } reader(const_cast<char*>(bytes.data()), bytes.size());
  boost::archive::binary_iarchive(reader, flags | boost::archive::no_codecvt) >> value;
}

template <class T>
concept Container = requires(T container) {
  container.clear();
  container.begin();
  typename T::allocator_type;
};

// The form for messages within one run. Plain values are copied, and an empty container is no
// bytes at all, so it is not sent.
template <class T>
std::string to_bytes(const T& value) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    return {reinterpret_cast<const char*>(&value), sizeof(T)};
  } else if constexpr (Buffer<T>) {
    return {reinterpret_cast<const char*>(value.data()), std::span(value).size_bytes()};
  } else {
    if constexpr (Container<T>) {
      if (value.empty()) return {};
    }
    return to_archive(value, boost::archive::no_header);
  }
}

// Takes the bytes over, so that they are freed as soon as they are read.
template <class T>
T from_bytes(std::string bytes) {
  T value{};
  if (bytes.empty()) return value;
  if constexpr (std::is_trivially_copyable_v<T>) {
    bytes.copy(reinterpret_cast<char*>(&value), sizeof(T));
  } else if constexpr (Buffer<T>) {
    value.resize(bytes.size() / sizeof(typename T::value_type));
    bytes.copy(reinterpret_cast<char*>(value.data()), std::span(value).size_bytes());
  } else {
    read_archive(bytes, value, boost::archive::no_header);
  }
  return value;
}

template <class T>
std::vector<T> from_bytes_each(std::vector<std::string> messages) {
  std::vector<T> values;
  values.reserve(messages.size());
  for (std::string& message : messages) values.push_back(from_bytes<T>(std::move(message)));
  return values;
}

template <class T>
void broadcast_object(Communicator& comm, T& value, int from = 0) {
  std::string bytes = comm.rank() == from && comm.size() > 1 ? to_bytes(value) : std::string();
  comm.broadcast(bytes, from);
  if (comm.rank() != from) value = from_bytes<T>(std::move(bytes));
}

template <class T>
std::vector<T> all_gather_objects(Communicator& comm, const T& value) {
  return from_bytes_each<T>(comm.all_gather(to_bytes(value)));
}

// Empty on every rank but the root.
template <class T>
std::vector<T> gather_objects(Communicator& comm, const T& value) {
  return from_bytes_each<T>(comm.gather(to_bytes(value)));
}

}  // namespace rasmine::mpi
