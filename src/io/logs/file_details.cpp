#include "io/logs/file_details.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "kernels/base/error.hpp"

namespace rasmine {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(YearMark, offset, earliest, is_mid_year)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Period, first, last)
}  // namespace rasmine

namespace rasmine::io {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(FileDetails, carriage_returns, stream, delimiter,
                                                column_ends, lists_failures, header,
                                                column_of_field, titles, date_order, years,
                                                yearless_days, second_passes, reached, notices,
                                                users_fingerprint, json_document, host,
                                                host_is_from_path, zone)

std::string to_json_text(const FileDetails& details) {
  return nlohmann::json(details).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

FileDetails file_details_from_json(const std::string& text) {
  try {
    return nlohmann::json::parse(text).get<FileDetails>();
  } catch (const nlohmann::json::exception& error) {
    throw InputError(fmt::format("the saved format of a log is damaged: {}", error.what()));
  }
}

}  // namespace rasmine::io
