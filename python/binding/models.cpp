// Fitting, and what a fitted model answers.
#include "keywords.hpp"

namespace tapegp::python {
namespace {

using Queries = std::variant<Matrix, const HeldFrame*>;

/// Queries as a table's inputs. An array is only viewed.
class QueryRows {
 public:
  QueryRows(const Queries& queries, const TableModel& fitted, const FileOptions& file, bool with_groups) {
    if (const auto* const numbers = std::get_if<Matrix>(&queries)) {
      x_ = view(*numbers);
      return;
    }
    Columns columns = fitted.columns;
    if (!with_groups) columns.group.reset();
    rows_ = read_queries(std::get<const HeldFrame*>(queries)->frame, columns, file).rows;
    x_ = rows_.x();
  }

  [[nodiscard]] MatrixView x() const { return x_; }
  [[nodiscard]] Groups groups() const { return {rows_.groups, rows_.group_names}; }

 private:
  Dataset rows_;
  MatrixView x_;
};

FileOptions reading(const std::string& date_format) { return {.decimal = '.', .date_format = date_format}; }

nb::tuple moments(Prediction p) {
  return nb::make_tuple(array(std::move(p.mean)), array(std::move(p.sd)), array(std::move(p.latent_sd)));
}

nb::dict parameters_of(const Model& model) {
  nb::dict all;
  for (const Parameters::Entry& entry : model.parameters().entries())
    all[entry.name.c_str()] = array(model.parameters().get(entry.parameter));
  return all;
}

nb::dict summary_of(const Model& model) {
  const ModelSummary& s = model.summary();
  nb::dict all;
  all["model"] = name_of(s.model);
  all["choice"] = s.choice;
  all["rows"] = s.rows;
  all["columns"] = s.columns;
  all["noise_sd"] = s.noise_sd;
  all["target_transform"] = name_of(s.transform);
  all["target_range"] = std::pair(s.target_range.lowest, s.target_range.highest);
  all["optimiser"] = name_of(s.training.method);
  all["stopped_by"] = name_of(s.training.stop_reason);
  all["losses"] = array(s.training.losses);
  std::vector<Index> outliers;
  for (const Outlier& outlier : s.outliers) outliers.push_back(outlier.row);
  all["outlier_rows"] = outliers;
  return all;
}

nb::dict promise_of(const TableModel& fitted, double alpha) {
  const Promise promise = fitted.model.promise();
  const Interval likely = likely_coverage(promise.units, alpha);
  nb::dict all;
  all["conformal"] = name_of(fitted.model.method());
  all["scope"] = promise.scope;
  all["calibration_rows"] = promise.rows;
  all["calibration_units"] = promise.units;
  all["likely_coverage"] = std::pair(likely.lower, likely.upper);
  all["effective_sample_size"] = promise.effective_sample_size;
  return all;
}

Model train_on_arrays(const Matrix& x, const Vector<>& y, const std::optional<Vector<>>& noise_variances,
                      const std::vector<std::string>& names, const nb::dict& options) {
  Keywords keywords(options);
  ModelOptions model = keywords.model();
  ProgressBar bar = progress_bar(1, keywords.get("verbose", false));
  keywords.finish();
  bar.start(std::string(name_of(model.model)));
  model.training.progress = bar.callback();
  return without_gil([&] {
    const std::vector<Index> numbers = index_range(0, view(x).rows);
    return train({view(x), view(y), view(noise_variances), names, numbers}, model);
  });
}

/// (model, notes on the table that deserve a look, all notes)
nb::tuple fit_frame(const HeldFrame& data, const HeldFrame* held_out, const HeldFrame* shift,
                    const std::optional<Vector<>>& noise_variances, Index unnamed_inputs,
                    const nb::dict& options) {
  Keywords keywords(options);
  ModelOptions model = keywords.model();
  CalibrationOptions calibration = keywords.calibration();
  keywords.take("calibration_share", calibration.share);
  const TableOptions reading = keywords.table();
  ProgressBar bar = progress_bar(1, keywords.get("verbose", false));
  keywords.finish();
  bar.start(std::string(name_of(model.model)));
  model.training.progress = bar.callback();
  Notes doubts, notes;
  TableModel fitted = without_gil([&] {
    Table table = read_table(data.frame, reading);
    if (unnamed_inputs > 0)
      table.columns.unnamed =
          unnamed_inputs +
          std::max<Index>(1, std::ssize(table.columns.outputs));  // as in a file with no header
    table.rows.noise_variances.assign(view(noise_variances).begin(), view(noise_variances).end());
    require(!noise_variances || std::ssize(table.rows.noise_variances) == table.rows.rows(),
            "there are {} rows, but {} noise variances", table.rows.rows(),
            table.rows.noise_variances.size());
    TrainingTable source(std::move(table));
    const Columns& columns = source.table.columns;
    if (held_out != nullptr)
      source.calibration =
          source.rows_of(read_table(held_out->frame, columns, reading.file), held_out->frame.name);
    Columns inputs_alone = columns;
    inputs_alone.group.reset();
    const Dataset shifted =
        shift == nullptr ? Dataset() : read_queries(shift->frame, inputs_alone, reading.file).rows;
    if (shift != nullptr) calibration.shifted = shifted.x();
    Split split = source.for_fit(model.seed, calibration.share);
    const Index rows = split.train.rows() + split.calibration.rows();
    const Encoder encoder = Encoder::learn(columns, split.train);
    doubts = source.table.notes;
    notes = describe_inputs(source.table, encoder);
    source.table.rows = {};
    TableModel made = fit(columns, encoder, std::move(split), model, calibration);
    extend(notes, describe_fit(made, model, calibration.alpha, rows, shifted, "row"));
    return made;
  });
  return nb::make_tuple(std::move(fitted), spelled(doubts), spelled(notes));
}

/// (mean, sd), with a column for each of several outputs; or (class, probabilities). They need no groups, so
/// each query is put in the first.
nb::tuple predict_moments(const TableModel& fitted, const Queries& queries, const std::string& date_format,
                          int threads) {
  CalibratedPrediction p = without_gil([&] {
    const QueryRows rows(queries, fitted, reading(date_format), false);
    const std::vector<Index> groups(fitted.columns.group ? rows.x().rows : 0);
    std::vector<double> storage;
    return fitted.model.predict(fitted.encoder.encode(rows.x(), storage), {.threads = threads}, {groups});
  });
  if (p.has_labels)
    return nb::make_tuple(array(std::move(p.mean)), array(std::move(p.probabilities), std::ssize(p.classes)));
  if (p.outputs.empty()) return nb::make_tuple(array(std::move(p.mean)), array(std::move(p.sd)));
  std::vector<MatrixView> means, sds;
  for (const Prediction& output : p.outputs) {
    means.push_back(row_major(output.mean, 1));
    sds.push_back(row_major(output.sd, 1));
  }
  return nb::make_tuple(side_by_side(means), side_by_side(sds));
}

/// (intervals, why some rows have no promise)
nb::tuple predict_intervals(const TableModel& fitted, const Queries& queries, const std::string& date_format,
                            const nb::dict& options) {
  const PredictOptions request = Keywords(options).request();
  std::string doubt;
  Intervals found = without_gil([&]() -> Intervals {
    const QueryRows rows(queries, fitted, reading(date_format), true);
    std::vector<double> storage;
    const MatrixView encoded = fitted.encoder.encode(rows.x(), storage);
    Index flagged = 0;
    for (Index i = 0; i < encoded.rows; ++i) flagged += fitted.encoder.flags(rows.x(), i).empty() ? 0 : 1;
    if (flagged > 0) doubt = describe_flags(flagged, encoded.rows);
    return fitted.model.predict(encoded, request, rows.groups());
  });
  return nb::make_tuple(to_python(std::move(found)), doubt);
}

/// (columns, warning)
nb::tuple predict_columns(const TableModel& fitted, const HeldFrame& queries, const std::string& date_format,
                          const nb::dict& options) {
  const PredictFileOptions asked{Keywords(options).request(), reading(date_format)};
  Results results;
  const std::string warning =
      without_gil([&] { return predict_table(fitted, queries.frame, asked, results.collector()).warning; });
  return nb::make_tuple(std::move(results).to_python(), spelled(warning));
}

nb::object encode(const TableModel& fitted, const Queries& queries, const std::string& date_format) {
  const QueryRows rows(queries, fitted, reading(date_format), false);
  std::vector<double> storage;
  return array(rows_of(fitted.encoder.encode(rows.x(), storage)), fitted.encoder.width());
}

void bind_model(nb::module_& module) {
  const auto given = [](bool is_prior) { return is_prior ? Given::nothing : Given::data; };
  nb::class_<Model> bound(module, "Model");
  bound
      .def("predict",
           [](const Model& m, const Matrix& x) {
             return moments(without_gil([&] { return m.predict(view(x)); }));
           })
      .def("probabilities",
           [](const Model& m, const Matrix& x) {
             Prediction p = without_gil([&] { return m.predict(view(x)); });
             require<OptionError>(
                 !p.classes.empty(),
                 "probabilities need the bernoulli or softmax `likelihood`, or an ordinal target");
             return array(std::move(p.probabilities), std::ssize(p.classes));
           })
      .def("predict_jointly",
           [given](const Model& m, const Matrix& x, bool is_prior) {
             JointPrediction p = without_gil([&] { return m.predict_jointly(view(x), given(is_prior)); });
             return nb::make_tuple(array(std::move(p.mean)),
                                   array(std::move(p.latent_covariance), view(x).rows));
           })
      .def("sample",
           [given](const Model& m, const Matrix& x, Index count, bool is_prior, std::uint64_t seed) {
             return array(without_gil([&] { return m.sample(view(x), {count, given(is_prior), seed}); }),
                          view(x).rows);
           })
      .def("gradients",
           [](const Model& m, const Matrix& x) {
             PredictionGradients g = without_gil([&] { return m.gradients(view(x)); });
             return nb::make_tuple(array(std::move(g.mean), view(x).cols),
                                   array(std::move(g.variance), view(x).cols));
           })
      .def("leave_one_out",
           [](const Model& m) { return moments(without_gil([&] { return m.leave_one_out(); })); })
      .def("log_marginal_likelihood", [](const Model& m) { return m.marginal_likelihood().value; })
      .def(
          "with_rows",
          [](const Model& m, const Matrix& x, const Vector<>& y, const std::optional<Vector<>>& noise) {
            return without_gil([&] { return m.with_rows({view(x), view(y), view(noise)}); });
          },
          nb::arg(), nb::arg(), nb::arg().none())
      .def("parameters", parameters_of)
      .def("summary", summary_of);
  pickle_as_file(bound, [](std::istream& from) { return load_model(from); });
  module.def("train", train_on_arrays, nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("load_model", [](const std::string& path, const nb::dict& options) {
    const LoadOptions loading = Keywords(options).loading();
    return without_gil([&] { return load_model(path, loading); });
  });
}

void bind_table_model(nb::module_& module) {
  nb::class_<TableModel> bound(module, "TableModel");
  bound.def("predict", predict_moments)
      .def("intervals", predict_intervals)
      .def("columns", predict_columns)
      .def("encode", encode)
      .def("promise", promise_of)
      .def_prop_ro("model", [](const TableModel& m) { return m.model.model(); })
      .def_prop_ro("inputs", [](const TableModel& m) { return m.columns.input_names(); })
      .def_prop_ro("encoded_names",
                   [](const TableModel& m) {
                     return m.encoder.encode({.columns = std::ssize(m.columns.inputs)}).names;
                   })
      .def_prop_ro("classes", [](const TableModel& m) { return m.columns.target.categories; })
      .def_prop_ro("outputs", [](const TableModel& m) { return m.columns.output_names(); })
      .def_prop_ro("unnamed_inputs",
                   [](const TableModel& m) {
                     return std::max<Index>(0, m.columns.unnamed - m.model.model().summary().outputs);
                   })
      .def_prop_ro("group",
                   [](const TableModel& m) {
                     return m.columns.group ? std::optional(m.columns.group->name) : std::nullopt;
                   })
      .def_prop_ro("takes_plain_numbers", [](const TableModel& m) {
        return m.columns.missing.empty() && std::ranges::count(m.columns.inputs, ColumnKind::number,
                                                               &Column::kind) == std::ssize(m.columns.inputs);
      });
  pickle_as_file(bound, [](std::istream& from) { return load_table_model(from); });
  module.def("fit", fit_frame, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg(),
             nb::arg());
  module.def("load_table_model", [](const std::string& path, const nb::dict& options) {
    const LoadOptions loading = Keywords(options).loading();
    return without_gil([&] { return load_table_model(path, loading); });
  });
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_model(module);
  bind_table_model(module);
}

}  // namespace tapegp::python
