// Saving and loading a regressor.
#include <tapegp/data/archive.hpp>
#include <tapegp/models/corrections/stored.hpp>
#include <tapegp/models/gp/regressor.hpp>
#include <tapegp/models/kernels/kernel_parser.hpp>
#include <tapegp/models/presets.hpp>
#include <tapegp/models/registry.hpp>

namespace tapegp {
namespace {

Index count_values(const std::map<std::string, std::vector<double>>& parameters) {
  Index count = 0;
  for (const auto& [name, values] : parameters) count += std::ssize(values);
  return count;
}

void require_recipe(bool is_known, std::string_view part) {
  require<OptionError>(is_known,
                       "the model has {} of its maker's own; only a program can load it, and must give its "
                       "recipe in LoadOptions",
                       part);
}

}  // namespace

// NOLINTBEGIN(misc-use-anonymous-namespace): Archive finds these by argument-dependent lookup
static auto stored_names(ModelKind) { return model_names; }
static auto stored_names(Mean) { return mean_names; }
static void fields(Archive& a, Standardise& s) { a("inputs", s.inputs)("target", s.target); }
static void fields(Archive& a, InferenceSizes& s) {
  a("inducing", s.inducing)("neighbours", s.neighbours)("leaf_size", s.leaf_size);
}
static void fields(Archive& a, Regressor::Form& f) {
  a("preset", f.preset)("warp", f.warp)("network", f.network)("has_own_features", f.has_own_features);
  a("mean", f.mean)("noise_head", f.noise_head)("standardise", f.standardise);
  a("inputs", f.inputs)("target", f.target)("spreads", f.spreads);
  a("expansion", f.expansion)("unbent", f.unbent);
}
// NOLINTEND(misc-use-anonymous-namespace)

void fields(Archive& archive, StandardRows& rows) {
  archive("x", rows.x)("y", rows.y)("known_noise", rows.known_noise);
}

void Regressor::save(Archive archive) const {
  const auto values = [&](const Tensor& tensor) { return read(parameters_.backend(), tensor); };
  const std::string kernel = prior_->kernel().expression({});
  if (!kernel.empty()) parse_kernel(kernel);  // throws now if it could not be loaded
  Stored stored;
  for (const Parameters::Entry& entry : parameters_.entries())
    stored[entry.name] = values(parameters_.part_of(parameters_.values(), entry.parameter));
  const std::span<const double> classes = likelihood_->classes();
  archive.put("form", form_).put("dtype", parameters_.dtype()).put("kernel", kernel);
  archive.put("likelihood", std::string(likelihood_->name()))
      .put("classes", std::vector(classes.begin(), classes.end()));
  archive.put("inference", std::string(inference_->name()))
      .put("sizes", inference_->sizes())
      .put("parameters", stored);
  if (likelihood_->outputs() > 1) archive.put("outputs", likelihood_->outputs());
  if (has_own_parts()) archive.put("probe", probe());
  archive.put("rows", inference_->needs_rows()
                          ? StandardRows{values(data_.x), values(data_.y), values(data_.known_noise)}
                          : StandardRows());
}

Regressor::Regressor(Archive archive, const LoadOptions& options)
    : Regressor(archive, options, archive.get<Stored>("parameters")) {}

// The file may be damaged, so nothing larger than its own values is allocated.
Regressor::Regressor(Archive archive, const LoadOptions& options, const Stored& values)
    : form_(archive.get<Form>("form")),
      parameters_(open_backend(options.device, options.threads), archive.get<DType>("dtype"),
                  count_values(values)),
      arena_(parameters_.backend()),
      rows_arena_(parameters_.backend()) {
  const auto kernel = archive.get<std::string>("kernel");
  const auto likelihood = archive.get<std::string>("likelihood");
  require_recipe(!kernel.empty() || options.kernel, "a kernel");
  require_recipe(!likelihood.empty() || options.likelihood, "a likelihood");
  require_recipe(!form_.has_own_features || options.features, "features");
  const Specification specification{
      .kernel = kernel.empty() ? options.kernel : parse_kernel(kernel),
      .likelihood = likelihood.empty() ? options.likelihood : likelihood_named(likelihood)};
  inference_ = inference_named(archive.get<std::string>("inference"))(archive.get<InferenceSizes>("sizes"));
  const auto rows = archive.get<StandardRows>("rows");
  require(!form_.inputs.empty() && !form_.spreads.empty() && form_.target.scale > 0 &&
              (has_network() || form_.spreads.size() == form_.inputs.size()),
          "the scalers do not fit the model");
  require(inference_->needs_rows() != rows.y.empty(), "the rows do not fit the model");

  const Index inputs = form_.expansion.inputs(std::ssize(form_.inputs));
  require(form_.expansion.width(inputs) == std::ssize(form_.inputs), "the scalers do not fit the inputs");

  require(!archive.has("outputs") || archive.get<Index>("outputs") <= count_values(values),
          "it has too many outputs");
  Random unused(0);
  add_features(form_.has_own_features ? options.features : nullptr, unused);
  add_gp(specification,
         {.distinct_targets = [classes = archive.get<std::vector<double>>("classes")] { return classes; },
          .outputs = archive.has("outputs") ? archive.get<Index>("outputs") : 1},
         unused);
  require(values.size() == parameters_.entries().size(),
          "the parameters do not fit the kernel, likelihood and features");
  for (const auto& [name, stored] : values)
    write(parameters_.backend(), parameters_.part_of(parameters_.values(), parameters_.find(name)), stored);
  data_ = upload(rows_arena_, rows);
  if (!has_own_parts()) return;
  constexpr double rounding = 1e-3;  // of f32, on another device
  const auto agree = [](double a, double b) {
    return a == b || std::abs(a - b) <= rounding * (1 + std::abs(a)) || (std::isnan(a) && std::isnan(b));
  };
  require<OptionError>(std::ranges::equal(probe(), archive.get<std::vector<double>>("probe"), agree),
                       "the likelihood or the features are not those that the model was saved with");
}

std::vector<double> Regressor::probe() const {
  constexpr double anywhere = 0.7;
  Tape tape(parameters_, Tape::Mode::prediction);
  const Var z = features(tape.constant(anywhere, {1, std::ssize(form_.inputs)}));
  const Moments y = likelihood_->given(z, tape.constant(anywhere, {1, likelihood_->latents()}));
  return side_by_side(z, side_by_side(y.mean, y.variance)).read();
}

}  // namespace tapegp
