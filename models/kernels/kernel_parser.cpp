// sum := product {"+" product}        product := factor {"*" factor}
// factor := "(" sum ")" | name ["(" [setting {"," setting}] ")"]
// setting := "ard" | key "=" (value | "[" value {"," value} "]")
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include <tapegp/engine/require.hpp>
#include <tapegp/models/kernels/kernel_parser.hpp>
#include <tapegp/models/kernels/kernels.hpp>

namespace tapegp {
namespace {

using Words = std::vector<std::string_view>;

struct Family {
  std::string_view name;
  KernelRecipe (*make)(const KernelOptions&);
  Words keys;
};

const std::vector<Family>& families() {
  static const Words usual{"lengthscale", "variance", "ard", "columns"};
  static const std::vector<Family> all{
      {"rbf", rbf, usual},
      {"matern12", matern12, usual},
      {"matern32", matern32, usual},
      {"matern52", matern52, usual},
      {"rational_quadratic", rational_quadratic, {"lengthscale", "variance", "alpha", "ard", "columns"}},
      {"periodic", periodic, {"period", "lengthscale", "variance", "ard", "columns"}},
      {"linear", linear, {"variance", "ard", "columns"}},
      {"constant", constant, {"variance"}},
      {"spectral_mixture", spectral_mixture, {"components", "period", "lengthscale", "variance", "columns"}},
      {"additive", additive, {"order", "lengthscale", "variance", "columns"}},
      {"coregion", coregion, {"rank", "variance", "columns"}}};
  return all;
}

/// A place in an expression, for an error to point at.
struct Place {
  std::shared_ptr<const std::string> text;
  std::size_t mark;

  [[noreturn]] void fail(const std::string& problem) const {
    throw OptionError(fmt::format("in the kernel, at character {}: {}\n  {}\n  {}^", mark + 1, problem, *text,
                                  std::string(mark, ' ')));
  }
};

template <class Number>
Number positive_or_zero(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() && value > 0 && std::isfinite(value) ? value
                                                                                                       : 0;
}

/// An input as it was written, which only a fit can look up.
struct Input {
  std::string word;
  Place place;

  void add_columns(const KernelInputs& inputs, std::vector<Index>& columns) const {
    Words names;
    std::vector<Index> starts;
    const std::vector<Index> firsts = inputs.input_starts();
    for (Index j = 0; j + 1 < std::ssize(firsts); ++j) {
      const std::string& name = inputs.columns[firsts[j]].name;
      if (!names.empty() && !name.empty() && name == names.back()) continue;  // such as the mark of its gaps
      names.push_back(name);
      starts.push_back(j);
    }
    starts.push_back(std::ssize(firsts) - 1);
    const auto named = std::ranges::find(names, word);
    const Index number =
        named != names.end() && !word.empty() ? named - names.begin() + 1 : positive_or_zero<Index>(word);
    if (number == 0 || number > std::ssize(names)) {
      place.fail(inputs.are_features ? fmt::format("expected a feature's number from 1 to {}; only the "
                                                   "models with no network see the inputs themselves",
                                                   names.size())
                                     : fmt::format("expected an input's number from 1 to {}{}{}",
                                                   names.size(), names[0].empty() ? "" : ", or its name: ",
                                                   fmt::join(names, names[0].empty() ? "" : ", ")));
    }
    for (Index j = starts[number - 1]; j < starts[number]; ++j) columns.push_back(j);
  }
};

KernelRecipe on_inputs(std::vector<Input> chosen, KernelRecipe kernel) {
  return [chosen = std::move(chosen), kernel = std::move(kernel)](Parameters& parameters,
                                                                  const KernelInputs& inputs) {
    std::vector<Index> columns;
    for (const Input& input : chosen) input.add_columns(inputs, columns);
    return on_columns(columns, kernel)(parameters, inputs);
  };
}

class Parser {
 public:
  explicit Parser(std::string_view text) : owned_(std::make_shared<std::string>(text)), text_(*owned_) {}

  KernelRecipe whole() {
    KernelRecipe kernel = sum();
    if (!at_end()) fail("expected '+', '*' or the end");
    return kernel;
  }

 private:
  KernelRecipe sum() {
    KernelRecipe kernel = product();
    while (take('+')) kernel = std::move(kernel) + product();
    return kernel;
  }

  KernelRecipe product() {
    KernelRecipe kernel = factor();
    while (take('*')) kernel = std::move(kernel) * factor();
    return kernel;
  }

  KernelRecipe factor() {
    constexpr int most = 200;
    if (++factors_ > most) fail(fmt::format("an expression can hold at most {} kernels and brackets", most));
    if (take('(')) {
      KernelRecipe inner = sum();
      expect(')', "'+', '*' or ')'");
      return inner;
    }
    Words names;
    for (const Family& family : families()) names.push_back(family.name);
    const Family& family = families()[choose(word("+*(), "), names, "a kernel")];
    KernelOptions options;
    std::vector<Input> columns;
    if (take('(') && !take(')')) {
      Words seen;
      do {
        const std::string_view key =
            family.keys[choose(word("=(),"), family.keys, fmt::format("a setting of {}", family.name))];
        if (std::ranges::count(seen, key) > 0) fail("this is set twice");
        seen.push_back(key);
        setting(key, options, columns);
      } while (take(','));
      expect(')', "',' or ')'");
    }
    return columns.empty() ? family.make(options) : on_inputs(columns, family.make(options));
  }

  void setting(std::string_view key, KernelOptions& options, std::vector<Input>& columns) {
    options.ard |= key == "ard";
    if (key == "ard" && take('=')) fail("ard takes no value");
    if (key == "ard") return;
    expect('=', "'='");
    if (key == "components" || key == "order" || key == "rank") {
      options.terms = positive_or_zero<Index>(word("[](),"));
      if (options.terms == 0) fail("expected a whole number above 0");
      return;
    }
    auto& numbers = key == "lengthscale" ? options.lengthscale
                    : key == "variance"  ? options.variance
                    : key == "period"    ? options.period
                                         : options.alpha;
    const bool list = take('[');
    do {
      key == "columns" ? columns.push_back({std::string(word("[](),")), {owned_, mark_}})
                       : numbers.push_back(number());
    } while (list && take(','));
    if (list) expect(']', "',' or ']'");
  }

  double number() {
    const auto value = positive_or_zero<double>(word("[](),"));
    if (value == 0) fail("expected a number above 0");
    return value;
  }

  [[nodiscard]] std::size_t choose(std::string_view found, const Words& choices,
                                   std::string_view what) const {
    const auto choice = std::ranges::find(choices, found);
    if (choice == choices.end()) fail(fmt::format("expected {}: {}", what, fmt::join(choices, ", ")));
    return choice - choices.begin();
  }

  /// Skips spaces, and marks the place that an error will point at.
  bool at_end() {
    mark_ = next_ = std::min(text_.find_first_not_of(spaces, next_), text_.size());
    return next_ == text_.size();
  }

  /// Up to one of `stops`, without the spaces around it.
  std::string_view word(std::string_view stops) {
    at_end();
    next_ = std::min(text_.find_first_of(stops, next_), text_.size());
    const std::string_view found = text_.substr(mark_, next_ - mark_);
    return found.substr(0, found.find_last_not_of(spaces) + 1);
  }

  bool take(char symbol) {
    if (at_end() || text_[next_] != symbol) return false;
    ++next_;
    return true;
  }

  void expect(char symbol, std::string_view what) {
    if (!take(symbol)) fail(fmt::format("expected {}", what));
  }

  [[noreturn]] void fail(const std::string& problem) const { Place{owned_, mark_}.fail(problem); }

  static constexpr std::string_view spaces = " \t\r\n";
  std::shared_ptr<const std::string> owned_;
  std::string_view text_;
  std::size_t next_ = 0;
  std::size_t mark_ = 0;
  int factors_ = 0;
};

}  // namespace

KernelRecipe parse_kernel(std::string_view expression) { return Parser(expression).whole(); }

}  // namespace tapegp
