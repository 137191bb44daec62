#include "io/report/html_page.hpp"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "io/files/embedded_files.hpp"
#include "kernels/base/fields.hpp"

namespace rasmine::io {
namespace {

std::string_view asset(std::string_view name) {
  return std::ranges::find(report_assets(), name, &EmbeddedFile::name)->text;
}

std::string escaped(const std::string& text) {
  return absl::StrReplaceAll(text,
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

std::string render_verdict(const Verdict& verdict, bool says_simulated, bool anonymous) {
  const auto shown = [&](const Phrase& phrase) { return escaped(phrase.text(anonymous)); };
  std::string page = fmt::format(
      "<article id=\"{}\">\n<p class=\"kicker\">{}</p>\n<h1>{}</h1>\n<p class=\"source\">{}</p>\n",
      shown(verdict.id), shown(verdict.title), shown(verdict.headline), shown(verdict.source));
  if (says_simulated) {
    page +=
        "<p class=\"simulated\"><b>Simulated data.</b> This report is made from simulated input "
        "and says nothing about a real machine.</p>\n";
  }
  page += "<div class=\"verdict\">\n";
  for (const Answer& answer : verdict.answers) {
    const std::string trend =
        answer.trend ? fmt::format("<em data-trend=\"{0}\">{0}</em>", name_of(*answer.trend)) : "";
    page +=
        fmt::format("<div class=\"answer\"><h3>{}</h3><strong>{}</strong><p>{}{}</p></div>\n",
                    shown(answer.question), shown(answer.answer), trend, shown(answer.explanation));
  }
  page += "</div>\n";
  if (!verdict.caveats.empty()) {
    Phrase all;
    for (const Phrase& caveat : verdict.caveats) all += only_if(!all.empty(), " ") + caveat;
    page += "<p class=\"caveats\">" + shown(all) + "</p>\n";
  }
  return page + "</article>\n";
}

std::string joined_scripts() {
  std::string script;
  // Each uses only those before it.
  for (const char* name :
       {"format.js", "elements.js", "axes.js", "charts.js", "failures.js", "details.js",
        "node_map.js", "period.js", "predictions.js", "jobs.js", "page.js"}) {
    script += asset(name);
  }
  return script;
}

}  // namespace

std::string render_report(std::span<const Verdict> verdicts, const nlohmann::ordered_json& data,
                          bool anonymous) {
  std::string parts;
  const bool simulated = std::ranges::any_of(verdicts, &Verdict::simulated);
  for (const Verdict& verdict : verdicts) {
    parts += render_verdict(verdict, simulated && parts.empty(), anonymous);
  }
  const std::string title =
      verdicts[0].title.text(anonymous) + (simulated ? " (simulated data)" : "");
  return fmt::format(fmt::runtime(asset("page.html")), fmt::arg("title", escaped(title)),
                     fmt::arg("style", asset("page.css")), fmt::arg("parts", parts),
                     fmt::arg("data", page_data(data, anonymous)),
                     fmt::arg("script", joined_scripts()));
}

}  // namespace rasmine::io
