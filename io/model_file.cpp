// What a model file holds. Any change to these names or their meaning needs a new format version.
#include <numeric>

#include <tapegp/io/archive.hpp>
#include <tapegp/io/model_file.hpp>
#include <tapegp/io/online_state.hpp>
#include <tapegp/models/records.hpp>

namespace tapegp {

// NOLINTBEGIN(misc-use-anonymous-namespace): Archive finds these by argument-dependent lookup
using Names = std::vector<std::string_view>;
static auto stored_names(ModelKind) { return model_names; }
static auto stored_names(Method) { return method_names; }
static auto stored_names(Score) { return score_names; }
static auto stored_names(Conformal) { return conformal_names; }
static auto stored_names(Online) { return online_names; }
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
   ("noise_head", r.noise_head)("neighbours", r.neighbours)("leaf_size", r.leaf_size, 2)
   ("standardise", r.standardise)("dtype", r.dtype)("inputs", r.inputs)("target", r.target)
   ("spreads", r.spreads)("classes", r.classes, 2)("parameters", r.parameters)("rows", r.rows);
}
static void fields(Archive& a, TrainingSummary& t) {
  a("method", t.method)("stop_reason", t.stop_reason)("losses", t.losses)("batch_size", t.batch_size)
   ("blocks", t.blocks)("jitter", t.jitter)("replayed", t.replayed)("replay_refusal", t.replay_refusal);
}
static void fields(Archive& a, Committee::Record& c) { a("features", c.features)("weights", c.weights); }
static void fields(Archive& a, LocalScale::Record& s) {
  fields(a, static_cast<Committee::Record&>(s));
  a("power", s.power);
}
static void fields(Archive& a, QuantileHeads::Record& h) {
  fields(a, static_cast<Committee::Record&>(h));
  a("lower", h.overall.lower)("upper", h.overall.upper);
}
static void fields(Archive& a, Partition::Record& p) { a("columns", p.columns)("thresholds", p.thresholds); }
static void fields(Archive& a, MemberRecord& p) {
  a("regressor", p.regressor)("added", p.added)("threads", p.threads)("training", p.training)
   ("scale", p.scale)("weight", p.weight)("sd_weight", p.sd_weight)("cuts", p.cuts, 2);
}
static void fields(Archive& a, Outlier& o) { a("row", o.row)("target", o.target); }
static void fields(Archive& a, ModelRecord& m) {
  a("members", m.members)("rows", m.rows)("extents", m.extents)("choice", m.choice)("outliers", m.outliers, 3)
   ("free_of_noise", m.free_of_noise, 3);
}
static void fields(Archive& a, Dataset& d) { a("x", d.inputs)("y", d.y)("columns", d.columns); }
static void fields(Archive& a, SplitConformal::Errors& e) {
  a("score", e.score)("errors", e.values)("sd", e.sd)("groups", e.groups, 2)("weights", e.weights, 2)
   ("has_signs", e.has_signs, 2)("kinds", e.kinds, 3)("stand_ins", e.stand_ins, 3)("targets", e.targets, 3);
}
static void fields(Archive& a, OrdinalConformal::Scores& s) {
  a("classes", s.classes)("scores", s.values)("groups", s.groups)("weights", s.weights)("kinds", s.kinds, 3)
   ("stand_ins", s.stand_ins, 3);
}
static void fields(Archive& a, ColumnRange& r) { a("first", r.first)("count", r.count); }
static void fields(Archive& a, SeenInputs::Subjects& s) { a("columns", s.columns)("names", s.names)("keys", s.keys); }
static void fields(Archive& a, Familiarity& f) {
  SeenInputs& s = f.seen;
  a("input_keys", s.input_keys)("categories", s.categories)("subjects", s.subjects)("recalled_keys", s.recalled_keys)
   ("recalled_targets", s.recalled_targets)("refitted", f.refitted)("flat_sd", f.flat_sd);
}
static void fields(Archive& a, Bins& b) { a("edges", b.edges); }
static void fields(Archive& a, OnlineConformal::State& s) {
  a("method", s.options.method)("alpha", s.options.alpha)("score", s.options.score)("step", s.options.step)
   ("window", s.options.window)("scores", s.scores)("steps", s.steps)("misses", s.misses)("offset", s.offset);
}
static void fields(Archive& a, Column& c) {
  a("name", c.name)("position", c.position)("kind", c.kind)("date_format", c.date_format)
   ("categories", c.categories);
}
static void fields(Archive& a, Columns& c) {
  a("inputs", c.inputs)("target", c.target)("missing", c.missing)("unnamed", c.unnamed)
   ("decimal_comma", c.decimal_comma)("group", c.group, 2)("counters", c.counters, 3);
}
static void fields(Archive& a, Encoder::Input& i) {
  a("name", i.name)("is_category", i.is_category)("fill", i.fill)("marks_missing", i.marks_missing)
   ("extent", i.extent)("levels", i.levels)("rare", i.rare)("gap_is_usual", i.gap_is_usual, 3)
   ("new_level_is_usual", i.new_level_is_usual, 3);
}
// clang-format on
// NOLINTEND(misc-use-anonymous-namespace)

namespace {

struct Contents {
  ModelRecord model;
  std::optional<SplitConformal::Errors> split;
  std::optional<OrdinalConformal::Scores> ordinal;
  std::optional<Bins> bins;
  std::optional<QuantileHeads::Record> heads;
  std::optional<Committee::Record> shift;
  std::optional<Partition::Record> regions;
  std::optional<Dataset> full;
  std::vector<ModelRecord> folds;
  std::optional<Columns> columns;
  std::vector<Encoder::Input> encoder;
  std::optional<SplitConformal::Errors> cross;
  Familiarity familiarity;
  Index subjects = 0;
  bool is_random = false;
  std::optional<Conformal> method;

  void exchange(Archive a) {
    a("model", model)("split_conformal", split)("ordinal_conformal", ordinal, 2)("bins", bins, 2);
    a("quantile_heads", heads, 2)("shift", shift, 2)("full_conformal", full)("folds", folds, 2);
    a("regions", regions, 2)("columns", columns)("encoder", encoder)("cross_conformal", cross, 3);
    a("familiarity", familiarity, 3)("subjects", subjects, 3)("is_random", is_random, 3)("method", method, 3);
  }
};

struct OnlineContents : OnlineRecord {
  void exchange(Archive a) {
    a("online_conformal", state)("counted", counted, 3)("first_rows", first_rows, 3);
  }
};

Contents contents_of(const CalibratedModel& model) {
  const auto& [held, full, cross, method] = model.calibration();
  Contents contents{.model = model.model().record(),
                    .bins = held.bins,
                    .familiarity = held.familiarity,
                    .subjects = held.subjects,
                    .is_random = held.is_random,
                    .method = method};
  if (full) contents.full = full->rows();
  if (cross) {
    contents.cross = cross->conformal.errors();
    for (const Model& fold : cross->models) contents.folds.push_back(fold.record());
  }
  if (const auto* const split = std::get_if<SplitConformal>(&held.conformal))
    contents.split = split->errors();
  if (const auto* const ordinal = std::get_if<OrdinalConformal>(&held.conformal))
    contents.ordinal = ordinal->scores();
  if (held.heads) contents.heads = held.heads->record();
  if (held.regions) contents.regions = held.regions->record();
  if (held.shift) contents.shift = held.shift->record();
  return contents;
}

template <class Kept>
void save_contents(const std::string& path, Kept contents) {
  Container container;
  contents.exchange({container, Archive::Direction::save});
  write_container(path, container);
}

template <class Kept = Contents, class Make>
auto load(const std::string& path, const LoadOptions& options, const Make& make) try {
  open_backend(options.device, options.threads);  // from here on, any fault is the file's
  Kept contents;
  Container container = read_container(path);
  constexpr bool online = std::is_same_v<Kept, OnlineContents>;
  require(container.header.contains("online_conformal") == online,
          "{} {} the state of an online calibration{}", path, online ? "is not" : "holds",
          online ? "" : ", not a model");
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

/// Before format 3, full conformal and CV+ stood alone, with no held-out scores beside them.
void add_held_out_scores(Contents& contents, const Model& model, int threads) {
  contents.method = contents.full            ? Conformal::full
                    : contents.folds.empty() ? Conformal::split
                                             : Conformal::cross;
  if (contents.full) {
    const Prediction p = model.predict(contents.full->x(), threads);
    contents.split = SplitConformal(contents.full->y, p.mean, p.sd).errors();
    contents.split->targets.clear();
  } else if (contents.split && !contents.folds.empty()) {
    contents.cross = contents.split;
    contents.split->groups.clear();
  }
}

CalibratedModel calibrated(Contents& contents, const LoadOptions& options) {
  const Model model(contents.model, options);
  const int threads = options.threads != 0 ? options.threads : contents.model.members[0].threads;
  if (!contents.method) add_held_out_scores(contents, model, threads);
  if (!contents.split && !contents.ordinal)
    throw InputError("its model is not calibrated; load it with load_model, and calibrate it");
  contents.familiarity.seen.require_columns(model.summary().columns);
  using Either = decltype(HeldOut::conformal);
  const CommitteeOptions where{options.device, options.threads};
  CalibratedModel::Calibration calibration{
      .held_out = {contents.ordinal ? Either(OrdinalConformal(std::move(*contents.ordinal)))
                                    : Either(SplitConformal(std::move(*contents.split))),
                   contents.bins,
                   contents.heads ? std::make_shared<QuantileHeads>(*contents.heads, where) : nullptr,
                   contents.shift ? std::make_shared<DensityRatio>(*contents.shift, where) : nullptr,
                   contents.regions ? std::make_shared<Partition>(*contents.regions, model.summary().columns)
                                    : nullptr,
                   std::move(contents.familiarity), contents.subjects, contents.is_random},
      .method = contents.method.value_or(Conformal::split)};
  if (contents.full) calibration.full.emplace(model, std::move(*contents.full), threads);
  if (contents.cross) {
    calibration.cross = {{}, CrossConformal(std::move(*contents.cross))};
    for (const ModelRecord& fold : contents.folds) calibration.cross->models.emplace_back(fold, options);
  }
  return {model, std::move(calibration)};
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

void save(const std::string& path, const Model& model) { save_contents(path, Contents{model.record()}); }

void save(const std::string& path, const CalibratedModel& model) { save_contents(path, contents_of(model)); }

void save(const std::string& path, const TableModel& model) {
  Contents contents = contents_of(model.model);
  contents.columns = model.columns;
  contents.encoder = model.encoder.inputs;
  save_contents(path, std::move(contents));
}

void save(const std::string& path, const OnlineConformal& calibration) {
  save(path, OnlineRecord{calibration.state()});
}

void save(const std::string& path, const OnlineRecord& record) {
  save_contents(path, OnlineContents{record});
}

OnlineRecord load_online_record(const std::string& path) {
  return load<OnlineContents>(path, {}, [](const OnlineRecord& record) {
    require(record.first_rows >= 0 && record.first_rows <= std::ssize(record.counted),
            "its counts are unsound");
    require_finite(record.counted, "its keys");
    return OnlineRecord{OnlineConformal(record.state).state(), record.counted, record.first_rows};
  });
}

OnlineConformal load_online_conformal(const std::string& path) {
  return OnlineConformal(load_online_record(path).state);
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
                placed(columns.target) && (!columns.group || placed(*columns.group)),
            "its columns do not fit its model");
    return TableModel{std::move(columns), std::move(encoder), std::move(model)};
  });
}

}  // namespace tapegp
