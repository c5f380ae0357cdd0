#include <algorithm>

#include <tapegp/conformal/strata.hpp>
#include <tapegp/engine/matrix.hpp>
#include <tapegp/engine/order.hpp>
#include <tapegp/engine/require.hpp>

namespace tapegp {

Division crossed(std::vector<Division> divisions) {
  if (divisions.empty()) return {};
  Division all = std::move(divisions.front());
  for (const Division& inner : std::span(divisions).subspan(1)) {
    require(inner.codes.size() == all.codes.size(), "there are {} rows, but {} have a group",
            inner.codes.size(), all.codes.size());
    const Index count = std::ssize(inner.names);
    Division both;
    for (std::size_t row = 0; row < all.codes.size(); ++row) {
      const Index outer = std::min(all.codes[row], most_groups);
      const Index code = both.codes.emplace_back(
          outer < 0 || inner.codes[row] < 0 ? no_group : outer * count + inner.codes[row]);
      if (code == no_group || code >= most_groups) continue;
      if (code >= std::ssize(both.names)) both.names.resize(code + 1);
      if (both.names[code].empty())
        both.names[code] = all.groups().name_of(outer) + ", " + inner.names[inner.codes[row]];
    }
    all = std::move(both);
  }
  return all;
}

Bins Bins::of(std::span<const double> values, Index count) {
  require<OptionError>(count > 0, "the count of bins is {}; it must be at least 1", count);
  require(count <= std::ssize(values), "{} rows cannot fill {} bins", values.size(), count);
  require_finite(values, "values to bin");
  std::vector<double> sorted(values.begin(), values.end());
  sort_ascending(sorted);
  Bins bins;
  for (Index bin = 1; bin < count; ++bin) {
    const double edge = sorted[bin * (std::ssize(sorted) + 1) / count - 1];
    if (edge < sorted.back() && (bins.edges.empty() || edge > bins.edges.back())) bins.edges.push_back(edge);
  }
  return bins;
}

Bins Bins::of(std::span<const double> values, Index count, std::vector<Index>& codes) {
  Bins bins = of(values, count);
  codes = bins.codes(values);
  std::vector<double> unmet = bins.edges;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (codes[i] == std::ssize(unmet) || values[i] != unmet[codes[i]]) continue;
    unmet[codes[i]] = std::numeric_limits<double>::infinity();
    codes[i] = no_group;
  }
  return bins;
}

std::vector<Index> Bins::codes(std::span<const double> values) const {
  std::vector<Index> found(values.size());
  std::ranges::transform(values, found.begin(), [&](double value) {
    return std::ranges::lower_bound(edges, value) - edges.begin();
  });
  return found;
}

std::vector<std::string> Bins::names() const {
  if (edges.empty()) return {"all"};
  std::vector<std::string> all{fmt::format("up to {:.4g}", edges.front())};
  for (std::size_t i = 1; i < edges.size(); ++i)
    all.push_back(fmt::format("{:.4g} to {:.4g}", edges[i - 1], edges[i]));
  all.push_back(fmt::format("over {:.4g}", edges.back()));
  return all;
}

}  // namespace tapegp
