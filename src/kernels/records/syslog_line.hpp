#pragma once

#include <optional>
#include <string_view>

#include "kernels/records/line_scanner.hpp"

namespace rasmine {

struct TaggedMessage {
  std::string_view program;
  std::string_view message;
};

struct SyslogLine {
  std::string_view time;
  std::string_view host;
  // Empty unless the line has a priority.
  std::string_view severity;
  TaggedMessage content;
};

// Cuts off the "cn01: " that pdsh and clush put before a line, and returns the host.
std::string_view take_host_prefix(std::string_view& line);

// Only then does such a prefix stand for the line's own host, since it may name a log server.
inline bool names_no_host(std::string_view host) {
  return host.empty() || host == "localhost" || host.starts_with("localhost.");
}

// Reads RFC 3164 with or without its priority and with any time stamp, and RFC 5424. Either may
// have a host's prefix.
std::optional<SyslogLine> split_syslog_line(std::string_view line);

// The same, several times faster, for the lines that rsyslog writes to its files: a time, a host
// and a tag, parted by single spaces. Returns false for any line that may be something else.
// The scan should have been for this many spaces.
inline constexpr std::uint32_t kUsualSyslogSpaces = 4;
bool split_usual_syslog_line(const ScannedLine& scanned, SyslogLine& parts);

// Splits "sshd[42]: text". The program loses its folder, and the message is unwrapped.
TaggedMessage split_tag(std::string_view text);

// Without rsyslog's "message repeated 4 times: [...]" around it, for the kernel without the
// uptime and the caller before it, and for Slurm without its own time stamp.
std::string_view unwrapped(std::string_view program, std::string_view message);

// journalctl and dmesg indent the later lines of a message by the width of its stamp, or more.
inline bool continues_message(std::string_view line) {
  return line.starts_with("                ");
}

// The name of a syslog priority from "0" to "7"; any other text is returned as it is.
std::string_view severity_of_priority(std::string_view priority);

}  // namespace rasmine
