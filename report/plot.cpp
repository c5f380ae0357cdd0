#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include <tapegp/data/calendar.hpp>
#include <tapegp/report/plot.hpp>

namespace tapegp {
namespace {

constexpr int height = 330;
constexpr int left = 66;
constexpr int right = 14;
constexpr int top = 30;
constexpr int bottom = height - 46;

Axis padded(Axis axis) {
  if (!(axis.lowest <= axis.highest)) axis.hold(std::vector{0.0, 1.0});
  const double size = std::max(std::abs(axis.lowest), std::abs(axis.highest));
  const double margin =
      std::max({0.03 * axis.highest - 0.03 * axis.lowest, 1e-9 * size, size > 0 ? 1e-300 : 1});
  axis.lowest -= margin;
  axis.highest += margin;
  return axis;
}

struct Tick {
  double at;
  std::string text;
};

/// At the starts of years, months, days or hours, at least `rough` days apart.
std::vector<Tick> date_ticks(const Axis& axis, double rough) {
  constexpr double month = 30.44, hour = 1.0 / 24;
  constexpr std::array steps{hour / 60,  hour / 6,   hour,       3 * hour,    12 * hour,   1.0,
                             2.0,        7.0,        14.0,       month,       3 * month,   6 * month,
                             12 * month, 24 * month, 60 * month, 120 * month, 600 * month, 2400 * month};
  const double step = *std::min(std::ranges::lower_bound(steps, rough), steps.end() - 1);
  const std::size_t letters = step >= 12 * month ? 4 : step >= month ? 7 : step >= 1 ? 10 : 16;
  std::vector<Tick> ticks;
  for (auto i = std::llround(axis.lowest / step) - 1; static_cast<double>(i - 1) * step <= axis.highest;
       ++i) {
    const double months = std::round(static_cast<double>(i) * step / month), years = std::floor(months / 12);
    const double at = step >= month ? days_since_1970(1970 + years, 1 + months - 12 * years, 1)
                                    : static_cast<double>(i) * step;
    if (at >= axis.lowest && at <= axis.highest)
      ticks.push_back({at, date_text(at, true).substr(0, letters)});
  }
  return ticks;
}

/// About that many, at multiples of 1, 2 or 5 times a power of ten.
std::vector<Tick> ticks_of(const Axis& axis, double count) {
  std::vector<Tick> ticks;
  for (const std::string& name : axis.names)
    ticks.push_back({static_cast<double>(ticks.size()), escaped(name)});
  const double rough = axis.highest / count - axis.lowest / count;
  if (!ticks.empty() || !std::isnormal(rough)) return ticks;
  if (axis.is_of_dates) return date_ticks(axis, rough);
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double step = power * (rough < 1.5 * power   ? 1
                               : rough < 3.5 * power ? 2
                               : rough < 7.5 * power ? 5
                                                     : 10);
  for (auto i = std::llround(std::ceil(axis.lowest / step)); static_cast<double>(i) * step <= axis.highest;
       ++i) {
    const double at = static_cast<double>(i) * step;
    const bool plain = std::abs(at) < 1e7 && step >= 1e-4;
    const std::string text =
        plain ? fmt::format("{:.{}f}", std::abs(at),
                            std::max(0, -static_cast<int>(std::floor(std::log10(step) + 0.01))))
              : fmt::format("{:.4g}", std::abs(at));
    ticks.push_back({at, (i < 0 ? "−" : "") + text});
  }
  return ticks;
}

/// From 0 to 1 along the axis. What is unbounded ends at the frame.
double share(const Axis& axis, double value) {
  return std::clamp((value / 2 - axis.lowest / 2) / (axis.highest / 2 - axis.lowest / 2), 0.0, 1.0);
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text)
    safe += !std::string_view("<>&\"'").contains(c) ? std::string(1, c) : fmt::format("&#{};", int{c});
  return safe;
}

Axis& Axis::hold(std::span<const double> values) {
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  return *this;
}

Plot::Plot(Axis x, Axis y, int width)
    : x_(padded(std::move(x))), y_(padded(std::move(y))), width_(width), keys_end_(left) {}

double Plot::across(double x) const { return left + (width_ - left - right) * share(x_, x); }
double Plot::down(double y) const { return bottom - (bottom - top) * share(y_, y); }

std::string Plot::path(Values x, Values y, bool backwards) const {
  std::string text;
  for (std::size_t step = 0; step < x.size(); ++step) {
    const std::size_t i = backwards ? x.size() - 1 - step : step;
    text += fmt::format("{:.1f},{:.1f} ", across(x[i]), down(y[i]));
  }
  return text;
}

void Plot::line(Values x, Values y, std::string_view style) {
  marks_ += fmt::format(R"(<polyline class="{}" points="{}"/>)", style, path(x, y));
}

void Plot::band(Values x, Values lower, Values upper, std::string_view style) {
  marks_ +=
      fmt::format(R"(<polygon class="{}" points="{}{}"/>)", style, path(x, lower), path(x, upper, true));
}

void Plot::points(Values x, Values y, std::string_view style, double radius) {
  marks_ += fmt::format(R"(<g class="{}">)", style);
  for (std::size_t i = 0; i < x.size(); ++i)
    marks_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}"/>)", across(x[i]), down(y[i]), radius);
  marks_ += "</g>";
}

void Plot::bar(double from, double to, double value, std::string_view style) {
  band(std::vector{from, to}, std::vector{0.0, 0.0}, std::vector{value, value}, style);
}

void Plot::key(std::string_view style, std::string_view text, bool round) {
  const bool is_line = style.ends_with("line");
  keys_ += round     ? fmt::format(R"(<circle class="{}" cx="{}" cy="13" r="3.2"/>)", style, keys_end_ + 11)
           : is_line ? fmt::format(R"(<path class="{}" d="M{},13h16"/>)", style, keys_end_)
                     : fmt::format(R"(<path class="{}" d="M{},8h16v10h-16z"/>)", style, keys_end_);
  keys_ += fmt::format(R"(<text x="{}" y="17">{}</text>)", keys_end_ + 21, escaped(text));
  keys_end_ += 36 + 6.2 * static_cast<double>(text.size());
}

std::string Plot::svg() const {
  std::string axes;
  for (const auto& [at, text] : ticks_of(x_, width_ / 90.0)) {
    axes += fmt::format(
        R"(<path class="frame" d="M{0:.1f},{1}v4"/><text class="middle" x="{0:.1f}" y="{2}">{3}</text>)",
        across(at), bottom, bottom + 18, text);
  }
  for (const auto& [at, text] : ticks_of(y_, 5)) {
    axes += fmt::format(
        R"(<path class="grid" d="M{0},{1:.1f}H{2}"/><text class="end" x="{3}" y="{1:.1f}" dy="4">{4}</text>)",
        left, down(at), width_ - right, left - 6, text);
  }
  return fmt::format(
      R"svg(<svg viewBox="0 0 {0} {1}" role="img">{2}{3}<path class="frame" d="M{4},{5}V{6}H{7}"/>{8})svg"
      R"svg(<text class="middle label" x="{9}" y="{10}">{11}</text>)svg"
      R"svg(<text class="middle label" transform="translate(13,{12}) rotate(-90)">{13}</text></svg>)svg",
      width_, height, axes, marks_, left, top, bottom, width_ - right, keys_, (left + width_ - right) / 2,
      height - 7, escaped(x_.label), (top + bottom) / 2, escaped(y_.label));
}

}  // namespace tapegp
