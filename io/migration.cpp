// Format 1 is format 2 without some keys. In both, a model was a list of members, and a calibration's parts
// stood side by side at the top.
#include <tapegp/io/migration.hpp>
#include <tapegp/models/model.hpp>
#include <tapegp/tasks/fit/stored.hpp>

namespace tapegp {
namespace {

using Json = nlohmann::json;

Json no_numbers() { return Json::array({0, 0}); }

Json no_expansion() { return {{"columns", Json::array()}}; }

Json no_range() { return {{"lowest", nullptr}, {"highest", nullptr}, {"is_whole", false}}; }

void add_absent(Json& object, const Json& defaults) {
  for (const auto& [key, value] : defaults.items()) object.emplace(key, value);
}

Json migrated_regressor(Json old) {
  add_absent(old, {{"leaf_size", 1}, {"classes", no_numbers()}});
  const std::string kind = old.at("model");
  Json form{{"preset", kind}, {"has_own_features", false}, {"network", old.at("mlp")}};
  if (!kind.starts_with("ne-")) form["network"]["widths"] = Json::array();
  for (const char* key : {"warp", "mean", "noise_head", "standardise", "inputs", "target", "spreads"})
    form[key] = std::move(old.at(key));
  add_absent(form, {{"expansion", no_expansion()}, {"unbent", Json::array()}});
  old["form"] = std::move(form);
  old["likelihood"] = old["classes"].at(1) == 0 ? "gaussian" : "ordinal";
  old["inference"] = kind.ends_with("svgp") ? "variational"
                     : kind == "local-gp"   ? "neighbours"
                     : kind == "tree-gp"    ? "leaves"
                                            : "exact";
  old["sizes"] = {{"inducing", old.at("inducing")},
                  {"neighbours", old.at("neighbours")},
                  {"leaf_size", old["leaf_size"]}};
  return old;
}

Json migrated_member(Json old) {
  Json gp{{"kind", "gp"},
          {"regressor", migrated_regressor(std::move(old.at("regressor")))},
          {"threads", old.at("threads")},
          {"training", old.at("training")},
          {"posterior", {{"added", old.at("added")}, {"cuts", std::move(old["cuts"])}}}};
  const Json& scale = old.at("scale");
  if (scale.is_null()) return gp;
  return {{"kind", "locally_scaled"},
          {"networks", scale},
          {"power", scale.at("power")},
          {"inner", std::move(gp)}};
}

Json migrated_model(Json old) {
  Json members = Json::array();
  for (Json& member : old.at("members")) {
    Json& weighted =
        members.emplace_back(Json{{"weight", member.at("weight")}, {"sd_weight", member.at("sd_weight")}});
    weighted["component"] = migrated_member(std::move(member));
  }
  Json component;
  if (members.size() == 1) {
    component = std::move(members[0]["component"]);
  } else if (members.size() == 2 && members[1]["sd_weight"] == 0) {  // that marked a trend
    component = {{"kind", "trend_plus_residual"},
                 {"trend", std::move(members[1]["component"])},
                 {"residual", std::move(members[0]["component"])}};
  } else {
    component = {{"kind", "weighted_ensemble"}, {"members", std::move(members)}};
  }
  const std::string choice = old.at("choice");
  const Json summary{
      {"rows", old.at("rows")},          {"extents", old.at("extents")}, {"choice", choice},
      {"rows_in_order", choice.empty()}, {"outliers", Json::array()},    {"trials", Json::array()},
      {"free_of_noise", false},          {"target_range", no_range()},   {"transform", "none"}};
  return {{"summary", summary}, {"component", std::move(component)}};
}

/// Full conformal stood alone, with no held-out scores beside it.
void score_full_conformal_rows(Container& container, const LoadOptions& options) {
  Archive file = container.for_loading();
  const Model model = Model::load(file.member("model"), options);
  const auto x = file.member("full_conformal").get<std::vector<double>>("x");
  const auto y = file.member("full_conformal").get<std::vector<double>>("y");
  const Prediction p = model.predict(row_major(x, model.summary().columns), options.threads);
  SplitConformal::Errors errors = SplitConformal(y, p.mean, p.sd).errors();
  errors.targets.clear();  // so that its probabilities stay as they were
  container.for_saving().put("split_conformal", errors);
  container.arrays.read = 0;
}

void copy_errors(Container& container) {
  Archive scoring = container.for_loading().member("calibration").member("held_out").member("scoring");
  const auto errors = scoring.get<SplitConformal::Errors>("errors");
  container.for_saving().member("calibration").member("held_out").member("scoring").put("errors", errors);
  container.arrays.read = 0;
}

Json migrated_calibration(Json& file) {
  Json errors = std::move(file.at("split_conformal"));
  Json classes = std::move(file["ordinal_conformal"]);
  if (errors.is_null() && classes.is_null()) return nullptr;
  Json& scores = classes.is_null() ? errors : classes;
  add_absent(scores, {{"groups", Json::array()},
                      {"weights", no_numbers()},
                      {"has_signs", false},
                      {"kinds", Json::array()},
                      {"stand_ins", 0},
                      {"targets", no_numbers()},
                      {"means", no_numbers()},
                      {"curves", no_numbers()},
                      {"range", no_range()},
                      {"sides", Json::array()}});
  Json calibration{{"method", "split"}, {"per_query", std::move(file["full_conformal"])}};
  if (!calibration["per_query"].is_null()) calibration["method"] = "full";
  if (!file["folds"].empty()) {
    for (Json& fold : file["folds"]) fold = migrated_model(std::move(fold));
    calibration = {{"method", "cv+"},
                   {"per_query", {{"errors", errors}, {"folds", std::move(file["folds"])}}}};
    errors["groups"] = Json::array();  // they were the folds
  }
  const Json familiarity{{"input_keys", no_numbers()},
                         {"categories", Json::array()},
                         {"subjects", Json::array()},
                         {"recalled_keys", no_numbers()},
                         {"recalled_targets", no_numbers()},
                         {"refitted", Json::array()},
                         {"flat_sd", 1}};
  const bool has_groups = !scores["groups"].empty() && file["bins"].is_null() && file["regions"].is_null();
  calibration["held_out"] = {
      {"strata",
       {{"has_groups", has_groups},
        {"expansion", no_expansion()},
        {"bins", file["bins"]},
        {"familiarity", familiarity},
        {"subjects", 0},
        {"is_random", false},
        {"units_of_rarest_kind", nullptr}}},
      {"regions", file["regions"]},
      {"shift", file["shift"]},
      {"scoring",
       {{"errors", std::move(errors)}, {"heads", file["quantile_heads"]}, {"classes", std::move(classes)}}}};
  return calibration;
}

}  // namespace

void migrate(Container& container, const LoadOptions& options) {
  if (container.version == format_version) return;
  Json& file = container.header;
  if (file.contains("online_conformal"))
    return add_absent(file, {{"counted", no_numbers()}, {"first_rows", 0}});

  add_absent(file, {{"ordinal_conformal", nullptr},
                    {"bins", nullptr},
                    {"quantile_heads", nullptr},
                    {"shift", nullptr},
                    {"regions", nullptr},
                    {"folds", Json::array()}});
  file["model"] = migrated_model(std::move(file.at("model")));
  if (!file.at("full_conformal").is_null()) score_full_conformal_rows(container, options);
  file["calibration"] = migrated_calibration(file);
  // CV+'s errors now serve the held-out scores too, and no number may be read twice.
  if (!file["calibration"].is_null() && file["calibration"]["method"] == "cv+") copy_errors(container);
  if (!file.at("columns").is_null())
    add_absent(file["columns"], {{"group", nullptr}, {"counters", Json::array()}});
  for (Json& input : file.at("encoder")) {
    add_absent(input, {{"gap_is_usual", false}, {"new_level_is_usual", false}});
    input["kind"] = input.at("is_category") == true ? "category" : "number";
  }
  file["encoder"] = {{"inputs", std::move(file["encoder"])}, {"categories", "indicators"}};
  container.version = format_version;
}

}  // namespace tapegp
