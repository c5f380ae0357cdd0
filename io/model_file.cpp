#include <numeric>

#include <tapegp/io/container.hpp>
#include <tapegp/io/migration.hpp>
#include <tapegp/io/model_file.hpp>
#include <tapegp/io/online_state.hpp>
#include <tapegp/tasks/fit/calibration.hpp>
#include <tapegp/tasks/fit/stored.hpp>

namespace tapegp {

// NOLINTBEGIN(misc-use-anonymous-namespace): Archive finds these by argument-dependent lookup
static auto stored_names(Online) { return online_names; }
static void fields(Archive& a, OnlineConformal::State& s) {
  OnlineOptions& o = s.options;
  a("method", o.method)("alpha", o.alpha)("score", o.score)("step", o.step)("window", o.window);
  a("scores", s.scores)("steps", s.steps)("misses", s.misses)("offset", s.offset);
}
static void fields(Archive& a, Column& c) {
  a("name", c.name)("position", c.position)("kind", c.kind)("date_format", c.date_format);
  a("categories", c.categories);
}
static void fields(Archive& a, Columns& c) {
  a("inputs", c.inputs)("target", c.target)("missing", c.missing)("unnamed", c.unnamed);
  a("decimal_comma", c.decimal_comma)("group", c.group)("counters", c.counters);
}
static void fields(Archive& a, Encoder::Input& i) {
  a("name", i.name)("kind", i.kind)("fill", i.fill)("marks_missing", i.marks_missing);
  a("extent", i.extent)("levels", i.levels)("rare", i.rare)("gap_is_usual", i.gap_is_usual);
  a("new_level_is_usual", i.new_level_is_usual);
}
static std::array<std::string_view, 2> stored_names(Encoder::Categories) { return {"codes", "indicators"}; }
static void fields(Archive& a, Encoder& e) { a("inputs", e.inputs)("categories", e.categories); }
// NOLINTEND(misc-use-anonymous-namespace)

namespace {

Container container_of(const Model& model) {
  Container container;
  Archive archive = container.for_saving();
  model.save(archive.member("model"));
  archive.put("columns", std::optional<Columns>()).put("encoder", Encoder()).member("calibration");
  return container;
}

Container container_of(const CalibratedModel& model) {
  Container container = container_of(model.model());
  model.calibration().save(container.for_saving().member("calibration"));
  return container;
}

Container container_of(const OnlineRecord& record) {
  Container container;
  container.for_saving()
      .put("online_conformal", record.state)
      .put("counted", record.counted)
      .put("first_rows", record.first_rows);
  return container;
}

void write_to(const ModelSink& to, const Container& container) {
  to.stream != nullptr ? write_container(*to.stream, container) : write_container(to.path, container);
}

enum class Holds : std::uint8_t { model, online_state };

template <class Make>
std::invoke_result_t<Make, Archive> load(const ModelSource& from, const LoadOptions& options, Holds wanted,
                                         const Make& make) try {
  open_backend(options.device, options.threads);  // from here on, any fault is the file's
  Container container =
      from.stream != nullptr ? read_container(*from.stream, from.path) : read_container(from.path);
  const bool online = wanted == Holds::online_state;
  require(container.header.contains("online_conformal") == online,
          "{} {} the state of an online calibration{}", from.path, online ? "is not" : "holds",
          online ? "" : ", not a model");
  try {
    migrate(container, options);
    return make(container.for_loading());
  } catch (const DeviceError&) {
    throw;
  } catch (const Error& error) {
    throw InputError(fmt::format("{} cannot be loaded: {}", from.path, error.what()));
  }
} catch (const nlohmann::json::exception& error) {
  throw InputError(fmt::format("{} is not a sound model file: {:.200}", from.path, error.what()));
}

CalibratedModel calibrated(Archive archive, const LoadOptions& options) {
  const Model model = Model::load(archive.member("model"), options);
  require(!archive.member("calibration").is_null(),
          "its model is not calibrated; load it with load_model, and calibrate it");
  return {model, Calibration::load(archive.member("calibration"), model, options)};
}

OnlineRecord online_record(Archive archive) {
  OnlineRecord record{OnlineConformal(archive.get<OnlineConformal::State>("online_conformal")).state()};
  archive("counted", record.counted)("first_rows", record.first_rows);
  require(record.first_rows >= 0 && record.first_rows <= std::ssize(record.counted),
          "its counts are unsound");
  require_finite(record.counted, "its keys");
  return record;
}

Columns numbered_columns(const ModelSummary& summary, Encoder& encoder) {
  const std::vector<Extent>& extents = summary.extents;
  const Index count = std::ssize(extents);
  Columns columns{.target = {std::to_string(count + 1), count}, .unnamed = count + summary.outputs};
  for (Index k = 0; k < summary.outputs && summary.outputs > 1; ++k)
    columns.outputs.push_back({std::to_string(count + k + 1), count + k});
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

void save(const ModelSink& to, const Model& model) { write_to(to, container_of(model)); }
void save(const ModelSink& to, const CalibratedModel& model) { write_to(to, container_of(model)); }

void save(const ModelSink& to, const TableModel& model) {
  Container container = container_of(model.model);
  container.for_saving().put("columns", model.columns).put("encoder", model.encoder);
  if (!model.columns.outputs.empty()) container.for_saving().put("outputs", model.columns.outputs);
  write_to(to, container);
}

void save(const ModelSink& to, const OnlineConformal& calibration) {
  write_to(to, container_of(OnlineRecord{calibration.state()}));
}
void save(const std::string& path, const OnlineRecord& record) { write_to(path, container_of(record)); }

OnlineRecord load_online_record(const std::string& path) {
  return load(path, {}, Holds::online_state, online_record);
}

OnlineConformal load_online_conformal(const ModelSource& from) {
  return OnlineConformal(load(from, {}, Holds::online_state, online_record).state);
}

Model load_model(const ModelSource& from, const LoadOptions& options) {
  return load(from, options, Holds::model,
              [&](Archive archive) { return Model::load(archive.member("model"), options); });
}

CalibratedModel load_calibrated_model(const ModelSource& from, const LoadOptions& options) {
  return load(from, options, Holds::model, [&](Archive archive) { return calibrated(archive, options); });
}

TableModel load_table_model(const ModelSource& from, const LoadOptions& options) {
  return load(from, options, Holds::model, [&](Archive archive) {
    CalibratedModel model = calibrated(archive, options);
    const ModelSummary& summary = model.model().summary();
    auto encoder = archive.get<Encoder>("encoder");
    auto saved = archive.get<std::optional<Columns>>("columns");
    Columns columns = saved ? std::move(*saved) : numbered_columns(summary, encoder);
    if (archive.has("outputs")) archive("outputs", columns.outputs);
    // A model of classes that was given them as numbers.
    for (Index k = std::ssize(columns.target.categories); k < summary.classes; ++k) {
      columns.target.kind = ColumnKind::category;
      columns.target.categories.push_back(std::to_string(k));
    }
    const auto placed = [&](const Column& column) {
      return columns.unnamed == 0 || (column.position >= 0 && column.position < columns.unnamed);
    };
    const auto sound = [](const Encoder::Input& input) {
      return input.kind == ColumnKind::category || input.levels.empty();
    };
    require(encoder.inputs.size() == columns.inputs.size() && encoder.width() == summary.columns &&
                std::ranges::all_of(encoder.inputs, sound) && std::ranges::all_of(columns.inputs, placed) &&
                placed(columns.target) && std::ranges::all_of(columns.outputs, placed) &&
                std::max<Index>(1, std::ssize(columns.outputs)) == summary.outputs &&
                std::ssize(columns.target.categories) == summary.classes &&
                (!columns.group || placed(*columns.group)),
            "its columns do not fit its model");
    return TableModel{std::move(columns), std::move(encoder), std::move(model)};
  });
}

}  // namespace tapegp
