// The conformal methods, on plain arrays.
#include <numeric>

#include <tapegp/data/keys.hpp>

#include "keywords.hpp"

namespace tapegp::python {
namespace {

/// Any model's output for some rows, which keeps alive what it views.
struct HeldPredictions {
  explicit HeldPredictions(const nb::dict& given) {
    Keywords fields(given);
    fields.take("mean", mean);
    fields.take("sd", sd);
    fields.take("lower", lower);
    fields.take("upper", upper);
    fields.take("weights", weights);
    fields.take("groups", groups);
    fields.take("group_names", group_names);
    if (const auto subjects = fields.get<std::optional<Vector<Index>>>("subjects"))
      shares = Sets(keys_of(view(*subjects))).shared_weights();
    if (const auto count = fields.get<Index>("new_subjects"); count > 0)
      shares.assign(count, weight_of_a_new_subject);
    require<OptionError>(shares.empty() || !weights, "give weights or subjects, but not both");
    range = fields.target_range().value_or(TargetRange());
    validate(range);
    fields.finish();
  }

  [[nodiscard]] Predicted predicted() const {
    return {.mean = view(mean),
            .sd = view(sd),
            .lower = view(lower),
            .upper = view(upper),
            .groups = {view(groups), group_names},
            .weights = weights ? view(weights) : shares,
            .range = range};
  }

  std::optional<Vector<>> mean, sd, lower, upper, weights;
  std::optional<Vector<Index>> groups;
  std::vector<std::string> group_names;
  std::vector<double> shares;  ///< of each row in its subject
  TargetRange range;
};

Score score_named(const std::string& word) { return Keywords::chosen<Score>("score", word, score_names); }

/// CV+, with the strata of its calibration rows.
struct HeldCrossConformal {
  HeldPredictions rows;
  CrossConformal conformal;
};

void bind_split_and_cross(nb::module_& module) {
  nb::class_<SplitConformal>(module, "SplitConformal")
      .def(
          "__init__",
          [](SplitConformal* made, const Vector<>& y, const HeldPredictions& rows, const std::string& score) {
            new (made) SplitConformal(
                without_gil([&] { return SplitConformal(view(y), rows.predicted(), score_named(score)); }));
          })
      .def("intervals",
           [](const SplitConformal& c, const HeldPredictions& queries, const nb::dict& options) {
             const PredictOptions request = Keywords(options).request();
             return to_python(without_gil([&] { return c.intervals(queries.predicted(), request); }));
           })
      .def("p_values", [](const SplitConformal& c, const Vector<>& y, const HeldPredictions& rows) {
        return array(without_gil([&] { return c.p_values(view(y), rows.predicted()); }));
      });
  nb::class_<HeldCrossConformal>(module, "CrossConformal")
      .def("__init__",
           [](HeldCrossConformal* made, const Vector<>& y, const HeldPredictions& rows,
              const Vector<Index>& folds, const std::string& score) {
             const Predicted out_of_fold{
                 .mean = view(rows.mean), .sd = view(rows.sd), .groups = {view(folds)}, .range = rows.range};
             new (made) HeldCrossConformal{rows, {view(y), out_of_fold, score_named(score)}};
           })
      .def("intervals", [](const HeldCrossConformal& c, const std::vector<const HeldPredictions*>& folds,
                           const nb::dict& options) {
        const PredictOptions request = Keywords(options).request();
        require(!folds.empty(), "there are no folds' predictions");
        std::vector<Predicted> by_fold;
        for (const HeldPredictions* fold : folds) by_fold.push_back({view(fold->mean), view(fold->sd)});
        const StrataOfBoth strata{c.rows.predicted().strata(), folds[0]->predicted().strata()};
        return to_python(without_gil([&] { return c.conformal.intervals(by_fold, request, strata); }));
      });
}

double sd_for(const OnlineConformal& calibration, std::optional<double> sd) {
  require(sd || calibration.options().score == Score::absolute,
          "the calibration rows had an sd, so each new row needs one");
  return sd.value_or(1);
}

void bind_online(nb::module_& module) {
  nb::class_<OnlineConformal> bound(module, "OnlineConformal");
  bound
      .def("__init__",
           [](OnlineConformal* made, const Vector<>& y, const HeldPredictions& rows, const nb::dict& given) {
             Keywords keywords(given);
             OnlineOptions options;
             keywords.choose("method", options.method, online_names);
             keywords.take("alpha", options.alpha);
             keywords.choose("score", options.score, score_names);
             keywords.take("step", options.step);
             keywords.take("window", options.window);
             new (made) OnlineConformal(view(y), rows.predicted(), options);
           })
      .def(
          "predict",
          [](const OnlineConformal& c, double mean, std::optional<double> sd) {
            const auto [lower, upper] = c.predict(mean, sd_for(c, sd));
            return std::pair(lower, upper);
          },
          nb::arg(), nb::arg().none())
      .def(
          "update",
          [](OnlineConformal& c, double y, double mean, std::optional<double> sd,
             std::pair<double, double> given) {
            c.update(y, mean, sd_for(c, sd), {given.first, given.second});
          },
          nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      // It keeps the GIL, which guards the state that it changes.
      .def("run", [](OnlineConformal& c, const Vector<>& y, const HeldPredictions& rows, Index delay) {
        return to_python(c.run(view(y), rows.predicted(), delay));
      });
  pickle_as_file(bound, [](std::istream& from) { return load_online_conformal(from); });
  module.def("load_online_conformal", [](const std::string& path) { return load_online_conformal(path); });
}

nb::tuple anomalies_among(const Vector<>& calibration, const Vector<>& scores, double fdr, double false_alarm,
                          std::uint64_t seed) {
  Anomalies found =
      without_gil([&] { return find_anomalies(view(calibration), view(scores), {fdr, false_alarm, seed}); });
  return nb::make_tuple(array(std::move(found.p_values)), array(std::move(found.flagged)),
                        array(std::move(found.log_martingale)), found.change, spelled(found.warning));
}

nb::dict measure_intervals(const Vector<>& y, const Matrix& ends, double alpha) {
  require(view(ends).cols == 2, "the intervals need two columns, lower and upper, but have {}",
          view(ends).cols);
  const IntervalMetrics m =
      measure(view(y), {columns_of(view(ends).column(0)), columns_of(view(ends).column(1))}, alpha);
  nb::dict all;
  for (const auto& [name, value] : {std::pair("coverage", m.coverage),
                                    {"width", m.width},
                                    {"interval_score", m.interval_score},
                                    {"below", m.below},
                                    {"above", m.above}})
    all[name] = value;
  return all;
}

/// Enough of a frame to tell its copies apart. Text stands as its hash.
Dataset rows_to_split(const Frame& frame, std::span<const double> y, std::span<const Index> subjects) {
  Dataset rows{.y = {y.begin(), y.end()},
               .columns = std::ssize(frame.columns),
               .subjects = {subjects.begin(), subjects.end()}};
  rows.row_numbers = index_range(0, rows.rows());
  for (const FrameColumn& column : frame.columns)
    require(column.rows() == rows.rows(), "X has {} rows, but y has {}", column.rows(), rows.rows());
  for (Index i = 0; i < rows.rows(); ++i) {
    for (const FrameColumn& column : frame.columns) {
      const bool is_text = column.holds == FrameColumn::Holds::text;
      const double value =
          is_text ? std::accumulate(column.cells[i].begin(), column.cells[i].end(), Key(), key_with)
                  : column.values(i, 0);
      rows.inputs.push_back(std::isnan(value) ? Scaler::far : value);
    }
  }
  return without_pasting(rows).value_or(rows);
}

/// (training rows, calibration rows) for each fold, or with no folds for one split.
nb::list split_frame(const HeldFrame& data, const Vector<>& y, const std::optional<Vector<Index>>& subjects,
                     double share, Index folds, std::uint64_t seed) {
  const Dataset rows = rows_to_split(data.frame, view(y), view(subjects));
  nb::list parts;
  for (Index fold = 0; fold < std::max<Index>(1, folds); ++fold) {
    const Split split = folds == 0 ? hold_out(rows, share, seed) : fold_out(rows, fold, folds, seed);
    parts.append(nb::make_tuple(array(split.train.row_numbers), array(split.calibration.row_numbers)));
  }
  return parts;
}

}  // namespace

void bind_calibrators(nb::module_& module) {
  nb::class_<HeldPredictions>(module, "Predictions").def(nb::init<const nb::dict&>());
  bind_split_and_cross(module);
  bind_online(module);
  nb::class_<OrdinalConformal>(module, "OrdinalConformal")
      .def("__init__",
           [](OrdinalConformal* made, const Vector<>& y, const Vector<>& classes,
              const Matrix& probabilities) {
             new (made) OrdinalConformal(view(y), view(classes), view(probabilities));
           })
      .def("sets", [](const OrdinalConformal& c, const Matrix& probabilities, double alpha) {
        return to_python(c.sets(view(probabilities), alpha));
      });
  nb::class_<ClassConformal>(module, "ClassConformal")
      .def("__init__",
           [](ClassConformal* made, const Vector<>& y, const Matrix& probabilities,
              const HeldPredictions& rows) {
             new (made) ClassConformal(view(y), view(probabilities), rows.predicted().strata());
           })
      .def("sets", [](const ClassConformal& c, const Matrix& probabilities, const HeldPredictions& queries,
                      const std::vector<std::string>& names, const nb::dict& options) {
        const PredictOptions request = Keywords(options).request();
        return to_python(without_gil(
            [&] { return c.sets(view(probabilities), request, queries.predicted().strata(), names); }));
      });
  module.def("find_anomalies", anomalies_among);
  module.def("measure", measure_intervals);
  module.def("likely_coverage", [](Index calibration_rows, Index test_rows, double alpha) {
    const auto [lower, upper] = likely_coverage(calibration_rows, test_rows, alpha);
    return std::pair(lower, upper);
  });
  module.def("split", split_frame, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), nb::arg());
}

}  // namespace tapegp::python
