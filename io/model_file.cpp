// What a model file holds. Any change to these names or their meaning needs a new format version.
#include <numeric>

#include <tapegp/io/archive.hpp>
#include <tapegp/io/model_file.hpp>
#include <tapegp/models/records.hpp>

namespace tapegp {

// NOLINTBEGIN(misc-use-anonymous-namespace): Archive finds these by argument-dependent lookup
using Names = std::vector<std::string_view>;
static auto stored_names(ModelKind) { return model_names; }
static auto stored_names(Method) { return method_names; }
static auto stored_names(Score) { return score_names; }
static auto stored_names(Mean) { return mean_names; }
static auto stored_names(Activation) { return activation_names; }
static Names stored_names(DType) { return {"f32", "f64"}; }
static Names stored_names(ColumnKind) { return {"number", "time", "category"}; }
static Names stored_names(StopReason) {
  return {"epoch_limit", "converged", "no_improvement", "got_worse", "cancelled"};
}

// clang-format off
static void fields(Archive& a, Scaler& s) { a("centre", s.centre)("scale", s.scale); }
static void fields(Archive& a, Extent& e) { a("lowest", e.lowest)("highest", e.highest); }
static void fields(Archive& a, Standardise& s) { a("inputs", s.inputs)("target", s.target); }
static void fields(Archive& a, StandardRows& r) { a("x", r.x)("y", r.y)("known_noise", r.known_noise); }
static void fields(Archive& a, MlpOptions& m) {
  a("widths", m.widths)("activation", m.activation)("dropout", m.dropout);
}
static void fields(Archive& a, RegressorRecord& r) {
  a("model", r.model)("kernel", r.kernel)("mean", r.mean)("mlp", r.mlp)("inducing", r.inducing)("warp", r.warp)
   ("noise_head", r.noise_head)("neighbours", r.neighbours)
   ("standardise", r.standardise)("dtype", r.dtype)("inputs", r.inputs)("target", r.target)
   ("spreads", r.spreads)("parameters", r.parameters)("rows", r.rows);
}
static void fields(Archive& a, TrainingSummary& t) {
  a("method", t.method)("stop_reason", t.stop_reason)("losses", t.losses)("batch_size", t.batch_size)
   ("blocks", t.blocks)("jitter", t.jitter)("replayed", t.replayed)("replay_refusal", t.replay_refusal);
}
static void fields(Archive& a, LocalScale::Record& s) {
  a("features", s.features)("weights", s.weights)("power", s.power);
}
static void fields(Archive& a, MemberRecord& p) {
  a("regressor", p.regressor)("added", p.added)("threads", p.threads)("training", p.training)
   ("scale", p.scale)("weight", p.weight)("sd_weight", p.sd_weight);
}
static void fields(Archive& a, ModelRecord& m) {
  a("members", m.members)("rows", m.rows)("extents", m.extents)("choice", m.choice);
}
static void fields(Archive& a, Dataset& d) { a("x", d.inputs)("y", d.y)("columns", d.columns); }
static void fields(Archive& a, SplitConformal::Errors& e) { a("score", e.score)("errors", e.sizes)("sd", e.sd); }
static void fields(Archive& a, Column& c) {
  a("name", c.name)("position", c.position)("kind", c.kind)("date_format", c.date_format)
   ("categories", c.categories);
}
static void fields(Archive& a, Columns& c) {
  a("inputs", c.inputs)("target", c.target)("missing", c.missing)("unnamed", c.unnamed)
   ("decimal_comma", c.decimal_comma);
}
static void fields(Archive& a, Encoder::Input& i) {
  a("name", i.name)("is_category", i.is_category)("fill", i.fill)("marks_missing", i.marks_missing)
   ("extent", i.extent)("levels", i.levels)("rare", i.rare);
}
// clang-format on
// NOLINTEND(misc-use-anonymous-namespace)

namespace {

struct Contents {
  ModelRecord model;
  std::optional<SplitConformal::Errors> split;
  std::optional<Dataset> full;
  std::optional<Columns> columns;
  std::vector<Encoder::Input> encoder;

  void exchange(Archive archive) {
    archive("model", model)("split_conformal", split)("full_conformal", full)("columns", columns)("encoder",
                                                                                                  encoder);
  }
};

Contents contents_of(const CalibratedModel& model) {
  const auto* const full = std::get_if<FullConformal>(&model.calibration());
  if (full != nullptr) return {.model = model.model().record(), .full = full->rows()};
  return {model.model().record(), std::get<SplitConformal>(model.calibration()).errors()};
}

void save(const std::string& path, Contents contents) {
  Container container;
  contents.exchange({container, Archive::Direction::save});
  write_container(path, container);
}

template <class Make>
auto load(const std::string& path, const LoadOptions& options, const Make& make) try {
  open_backend(options.device, options.threads);  // from here on, any fault is the file's
  Contents contents;
  Container container = read_container(path);
  try {
    contents.exchange({container, Archive::Direction::load});
    container = {};
    return make(contents);
  } catch (const DeviceError&) {
    throw;
  } catch (const Error& error) {
    throw InputError(fmt::format("{} cannot be loaded: {}", path, error.what()));
  }
} catch (const nlohmann::json::exception& error) {
  throw InputError(fmt::format("{} is not a sound model file: {:.200}", path, error.what()));
}

CalibratedModel calibrated(Contents& contents, const LoadOptions& options) {
  const Model model(contents.model, options);
  if (contents.split) return {model, SplitConformal(std::move(*contents.split))};
  if (!contents.full)
    throw InputError("its model is not calibrated; load it with load_model, and calibrate it");
  return {model, FullConformal(model, std::move(*contents.full),
                               options.threads != 0 ? options.threads : contents.model.members[0].threads)};
}

Columns numbered_columns(std::span<const Extent> extents, Encoder& encoder) {
  const Index count = std::ssize(extents);
  Columns columns{.target = {std::to_string(count + 1), count}, .unnamed = count + 1};
  encoder = {};
  for (Index j = 0; j < count; ++j) {
    columns.inputs.push_back({std::to_string(j + 1), j});
    encoder.inputs.push_back({.name = columns.inputs[j].name,
                              .fill = std::midpoint(extents[j].lowest, extents[j].highest),
                              .extent = extents[j]});
  }
  return columns;
}

}  // namespace

void save(const std::string& path, const Model& model) { save(path, Contents{model.record()}); }

void save(const std::string& path, const CalibratedModel& model) { save(path, contents_of(model)); }

void save(const std::string& path, const TableModel& model) {
  Contents contents = contents_of(model.model);
  contents.columns = model.columns;
  contents.encoder = model.encoder.inputs;
  save(path, std::move(contents));
}

Model load_model(const std::string& path, const LoadOptions& options) {
  return load(path, options, [&](Contents& contents) { return Model(contents.model, options); });
}

CalibratedModel load_calibrated_model(const std::string& path, const LoadOptions& options) {
  return load(path, options, [&](Contents& contents) { return calibrated(contents, options); });
}

TableModel load_table_model(const std::string& path, const LoadOptions& options) {
  return load(path, options, [&](Contents& contents) {
    CalibratedModel model = calibrated(contents, options);
    const ModelSummary& summary = model.model().summary();
    Encoder encoder{std::move(contents.encoder)};
    Columns columns =
        contents.columns ? std::move(*contents.columns) : numbered_columns(summary.extents, encoder);
    const auto placed = [&](const Column& column) {
      return columns.unnamed == 0 || (column.position >= 0 && column.position < columns.unnamed);
    };
    const auto sound = [](const Encoder::Input& input) { return input.is_category || input.levels.empty(); };
    require(encoder.inputs.size() == columns.inputs.size() && encoder.width() == summary.columns &&
                std::ranges::all_of(encoder.inputs, sound) && std::ranges::all_of(columns.inputs, placed) &&
                placed(columns.target),
            "its columns do not fit its model");
    return TableModel{std::move(columns), std::move(encoder), std::move(model)};
  });
}

}  // namespace tapegp
