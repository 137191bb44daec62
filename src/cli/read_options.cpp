#include "cli/read_options.hpp"

#include "kernels/base/error.hpp"
#include "kernels/records/time_stamp.hpp"

namespace rasmine::cli {

void add_read_options(Command& command, io::ReadOptions& options) {
  command
      .option("--profile", options.profile,
              "The logs' format, if it is not to be detected: bgl, bgq, lanl, syslog, thunderbird, "
              "journal, slurmctld, sacctmgr, dmesg, conman, ipmitool, redfish, csv, jsonl or a "
              "TOML file")
      .value_name("NAME|FILE");
  command
      .option("--fatal", options.fatal_patterns,
              "A message in which this regular expression is found is fatal; may be repeated")
      .value_name("PATTERN");
  command
      .option("--fatal-severity", options.fatal_severities,
              "A severity that is fatal besides FATAL and FAILURE; may be repeated")
      .value_name("NAME");
  command
      .option("--column", options.columns,
              "The column or JSON key that holds the time, date, end, location, job, facility, "
              "severity, "
              "event_id, category or message, or - for none; may be repeated")
      .value_name("FIELD=COLUMN");
  command
      .option("--timezone", options.timezone,
              "The zone of time stamps that name none, such as Europe/Berlin, +02:00 or local")
      .value_name("ZONE")
      .shown_default("the store's, or what other stamps show, or UTC");
  const auto set_year = [&options](const std::string& text) {
    if (text.size() != 4 || parse_digits(text) < 0)
      throw InputError("'" + text + "' is not a year such as 2025");
    options.year = static_cast<int>(parse_digits(text));
  };
  command.custom("--year", set_year, "The year in which logs start, if their time stamps have none")
      .value_name("YEAR");
  command
      .option("--date-order", options.date_order,
              "Whether 03/04/2025 has its day or its month first")
      .value_name("dmy|mdy");
  command
      .option("--time-format", options.time_format,
              "For unusual time stamps: a strptime format, unix, unix_ms, unix_us, unix_ns or "
              "spreadsheet")
      .value_name("FORMAT");
  command
      .option("--language", options.language,
              "The language of month names, such as pl, where one has several meanings")
      .value_name("CODE");
  command
      .option("--host-from-path", options.host_from_path,
              "For files that name no host: a regular expression whose first group finds it in the "
              "path, such as '([^/]+)/dmesg'")
      .value_name("PATTERN");
}

}  // namespace rasmine::cli
