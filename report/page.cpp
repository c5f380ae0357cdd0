#include <fmt/format.h>

#include <tapegp/report/page.hpp>

namespace tapegp {
namespace {

// Blue and orange stay apart in print and for colour-blind readers.
constexpr std::string_view style_sheet = R"(
body{font:15px/1.5 "Helvetica Neue",Arial,sans-serif;color:#1b1f24;background:#fff;max-width:1040px;margin:2em auto;padding:0 1em;overflow-wrap:anywhere}
h1{font-size:1.6em;margin:0}h2{font-size:1.2em;margin:1.8em 0 .6em;border-bottom:1px solid #ccd;break-after:avoid}
p,ul{margin:.4em 0}.figures{display:grid;grid-template-columns:repeat(6,1fr);gap:1em 1.5em}
figure{margin:0;grid-column:span 3;break-inside:avoid}.wide{grid-column:span 6}.small{grid-column:span 2}
@media screen and (max-width:700px){figure,.small{grid-column:span 6}}
figcaption{font-size:.87em;color:#444}svg{width:100%;font-size:12px;fill:#1b1f24}
table{border-collapse:collapse;font-variant-numeric:tabular-nums;border-block:2px solid;margin-bottom:1em}
th,td{padding:.15em 1em;text-align:right}td:first-child{text-align:left}th{border-bottom:1px solid}
.middle{text-anchor:middle}.end{text-anchor:end}.label{font-size:13px}
.frame{fill:none;stroke:#333}.grid{stroke:#e6e8ec}
.raw{fill:#e69f00;fill-opacity:.6}.conformal{fill:#0072b2;fill-opacity:.6}.band{fill:#0072b2;fill-opacity:.22}.chance{fill:#888;fill-opacity:.2}
.line,.raw-line,.conformal-line,.guide-line{fill:none;stroke:#1b1f24;stroke-width:1.4;stroke-linejoin:round}
.raw-line{stroke:#d98c00}.conformal-line{stroke:#0072b2}.guide-line{stroke:#666;stroke-width:1;stroke-dasharray:5 4}
.hit{fill:#1b1f24;fill-opacity:.6}.miss{fill:#fff;stroke:#c21807;stroke-width:1.5}
)";

}  // namespace

std::string page(std::string_view title, std::string_view introduction, std::span<const std::string> notes,
                 std::string_view body) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" "
      "content=\"width=device-width\">\n<title>{0}</title><style>{1}</style>\n<h1>{0}</h1><p>{2}</"
      "p>\n{3}{4}</html>\n",
      escaped(title), style_sheet, escaped(introduction), list_of(notes), body);
}

std::string figure(const Plot& plot, std::string_view title, std::string_view caption) {
  const char* const size = plot.width() == wide ? "wide" : plot.width() == small ? "small" : "half";
  return fmt::format("<figure class=\"{}\">{}<figcaption><b>{}.</b> {}</figcaption></figure>\n", size,
                     plot.svg(), title, caption);
}

std::string list_of(std::span<const std::string> notes) {
  std::string html;
  for (const std::string& note : notes) html += "<li>" + escaped(note) + "</li>";
  return html.empty() ? "" : "<ul>" + html + "</ul>\n";
}

std::string table_of(const std::vector<std::vector<std::string>>& rows) {
  std::string html = "<table>\n";
  for (const auto& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row)
      html += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", escaped(cell));
    html += "</tr>\n";
  }
  return html + "</table>";
}

}  // namespace tapegp
