#include "keywords.hpp"

namespace tapegp::python {
namespace {

constexpr std::array<std::string_view, 2> device_names{"cpu", "cuda"};
constexpr std::array<std::string_view, 2> dtype_names{"float32", "float64"};

ParameterSetting setting_of(const nb::dict& given) {
  Keywords fields(given);
  ParameterSetting setting;
  fields.take("value", setting.value);
  fields.take("lower", setting.lower);
  fields.take("upper", setting.upper);
  fields.take("frozen", setting.frozen);
  fields.finish();
  return setting;
}

}  // namespace

nb::object Keywords::find(const char* name) {
  taken_.emplace_back(name);
  return given_.get(name, nb::none());
}

void Keywords::finish() const {
  for (const auto [key, value] : given_) {
    if (const auto name = nb::cast<std::string_view>(key); std::ranges::count(taken_, name) == 0)
      throw nb::type_error(fmt::format("unexpected keyword argument '{}'", name).c_str());
  }
}

std::optional<TargetRange> Keywords::target_range() {
  using Limit = std::optional<double>;
  const auto limits = get<std::optional<std::pair<Limit, Limit>>>("target_range");
  if (!limits) return {};
  return TargetRange{limits->first.value_or(-TargetRange::none), limits->second.value_or(TargetRange::none)};
}

ModelOptions Keywords::model() {
  ModelOptions o;
  choose("model", o.model, model_names);
  if (const auto kernel = get<std::optional<std::string>>("kernel")) o.kernel = parse_kernel(*kernel);
  if (const auto likelihood = get<std::optional<std::string>>("likelihood"))
    o.likelihood = likelihood_chosen(
        likelihood_names.at(chosen<std::size_t>("likelihood", *likelihood, likelihood_names)));
  choose("mean", o.mean, mean_names);
  choose("target_transform", o.transform, transform_names);
  o.target_range = target_range();
  take("ordinal", o.ordinal);
  take("cycles", o.cycles);
  take("warp", o.warp);
  take("noise_head", o.noise.head);
  take("local_scale", o.noise.local_scale);
  take("keep_outliers", o.keep_outliers);
  take("widths", o.mlp.widths);
  choose("activation", o.mlp.activation, activation_names);
  take("dropout", o.mlp.dropout);
  take("inducing", o.inducing);
  take("neighbours", o.local.neighbours);
  take("block_size", o.local.block_size);
  take("blocks", o.local.blocks);
  take("leaf_size", o.local.leaf_size);
  take("prior_weight", o.prior_weight);
  take("pooling", o.pooling);
  for (const auto& [name, fields] : get<std::map<std::string, nb::dict>>("parameters"))
    o.parameters[name] = setting_of(fields);
  o.standardise.inputs = o.standardise.target = get("standardise", true);
  choose("optimiser", o.training.method, method_names);
  take("epochs", o.training.epochs);
  take("patience", o.training.patience);
  take("batch_size", o.training.batch_size);
  take("learning_rate", o.training.learning_rate);
  validate(o.training);
  choose("dtype", o.dtype, dtype_names);
  choose("device", o.device, device_names);
  take("threads", o.threads);
  take("random_state", o.seed);
  return o;
}

CalibrationOptions Keywords::calibration() {
  CalibrationOptions o;
  take("alpha", o.alpha);
  require_alpha(o.alpha);
  choose("conformal", o.method, conformal_names);
  choose("conformal_score", o.score, score_names);
  take("folds", o.folds);
  take("bins", o.bins);
  take("regions", o.regions);
  return o;
}

TableOptions Keywords::table() {
  TableOptions o;
  take("target", o.target);
  take("targets", o.outputs);
  take("target_is_class", o.target_is_class);
  take("group", o.group);
  take("subject", o.subject);
  take("is_trusted", o.is_trusted);
  take("ignore", o.ignore);
  take("text", o.text);
  take("input", o.input);
  take("missing", o.file.missing);
  take("not_missing", o.not_missing);
  take("date_format", o.file.date_format);
  o.file.decimal = '.';  // a frame's numbers have been read already
  return o;
}

PredictOptions Keywords::request() {
  PredictOptions o;
  take("alpha", o.alpha);
  choose("sides", o.sides, sides_names);
  take("quantiles", o.quantiles);
  choose("sets", o.sets, set_method_names);
  choose("outputs", o.outputs, cover_names);
  take("above", o.thresholds);
  take("threads", o.threads);
  validate(o);
  return o;
}

LoadOptions Keywords::loading() {
  LoadOptions o;
  choose("device", o.device, device_names);
  take("threads", o.threads);
  return o;
}

}  // namespace tapegp::python
