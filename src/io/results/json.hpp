#pragma once

#include <limits>
#include <map>
#include <nlohmann/json.hpp>

#include "kernels/base/named_fields.hpp"

// Typed results to JSON and back. Only what stores or prints a result includes this.
namespace rasmine::io {

using Json = nlohmann::ordered_json;

// As ASCII, so that no control character reaches a terminal. With no `indent` it is one line.
std::string dump_json(const Json& json, int indent = -1);

namespace json_detail {

template <class T, template <class...> class Template>
inline constexpr bool kIs = false;
template <class... Parts, template <class...> class Template>
inline constexpr bool kIs<Template<Parts...>, Template> = true;

template <class T>
concept HasFields = requires(T value) {
  value.visit_fields([](auto&&...) {});
};
template <class T>
concept Keyed = kIs<T, ByName> || kIs<T, std::map>;
template <class T>
concept Optional = kIs<T, std::optional> || kIs<T, IfPresent>;
template <class T>
concept Plain = std::is_arithmetic_v<T> || kIs<T, std::basic_string> || std::is_same_v<T, Json>;

Micros parse_timestamp(const std::string& text);

}  // namespace json_detail

template <class T>
Json to_json(const T& value);
// A field that `json` lacks keeps its default, so results from before it was added still open.
template <class T>
void read_json(const Json& json, T& value);

namespace json_detail {

template <class T>
void put_field(Json& object, std::string_view key, const T& field) {
  if constexpr (kIs<T, IfPresent>) {
    if (!field) return;
  }
  object[std::string(key)] = io::to_json(field);
}

}  // namespace json_detail

template <class T>
Json to_json(const T& value) {
  using namespace json_detail;
  if constexpr (Plain<T>) {
    return Json(value);
  } else if constexpr (std::is_enum_v<T>) {
    return std::string(rasmine::name_of(value));
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    return format_time(value.micros);
  } else if constexpr (Optional<T>) {
    return value ? io::to_json(*value) : Json();
  } else if constexpr (HasFields<T>) {
    Json object = Json::object();
    for_each_field(value,
                   [&](std::string_view key, const auto& field) { put_field(object, key, field); });
    return object;
  } else if constexpr (Keyed<T>) {
    Json object = Json::object();
    for (const auto& [key, item] : value) put_field(object, key, item);
    return object;
  } else {
    Json array = Json::array();
    for (const auto& item : value) array.push_back(io::to_json(item));
    return array;
  }
}

template <class T>
void read_json(const Json& json, T& value) {
  using namespace json_detail;
  if constexpr (std::is_floating_point_v<T>) {
    value = json.is_null() ? std::numeric_limits<T>::quiet_NaN() : json.get<T>();
  } else if constexpr (Plain<T>) {
    value = json.get<T>();
  } else if constexpr (std::is_enum_v<T>) {
    value = value_named<T>(json.get<std::string>()).value();
  } else if constexpr (std::is_same_v<T, Timestamp>) {
    value.micros = parse_timestamp(json.get<std::string>());
  } else if constexpr (Optional<T>) {
    value.reset();
    if (!json.is_null()) io::read_json(json, value.emplace());
  } else if constexpr (HasFields<T>) {
    for_each_field(value, [&](std::string_view key, auto& field) {
      if (const auto found = json.find(std::string(key)); found != json.end())
        io::read_json(*found, field);
    });
  } else if constexpr (kIs<T, ByName>) {
    value.clear();
    for (const auto& entry : json.items()) io::read_json(entry.value(), value.add(entry.key()));
  } else if constexpr (Keyed<T>) {
    value.clear();
    for (const auto& entry : json.items()) io::read_json(entry.value(), value[entry.key()]);
  } else {
    if constexpr (kIs<T, std::vector>) value.resize(json.size());
    for (std::size_t i = 0; i < value.size(); ++i) io::read_json(json.at(i), value[i]);
  }
}

}  // namespace rasmine::io
