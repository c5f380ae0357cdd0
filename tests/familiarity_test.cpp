// Seeded simulations of tables whose rows repeat or belong to subjects, for familiar and for new queries.
#include <set>

#include <tapegp/data/familiarity.hpp>

#include "support.hpp"

namespace tapegp::testing {
namespace {

const ModelOptions fast{
    .model = ModelKind::gp, .kernel = smooth_and_rough(), .training = {.epochs = 25}, .threads = 1};

/// Rows of (age, dose), where each subject has an effect of its own, six times the noise.
class Clinic {
 public:
  explicit Clinic(Random& random) : random_(random) {}

  /// The first subject is the one after all so far.
  Dataset admit(Index subjects, const std::function<Index()>& visits) {
    Dataset rows{.columns = 2, .names = {"age", "dose"}};
    for (Index i = 0; i < subjects; ++i) {
      const double age = 20 + 60 * random_.uniform();
      people_.emplace_back(age, 3 * random_.normal());
      for (Index visit = visits(); visit > 0; --visit) add_visit(std::ssize(people_) - 1, rows);
    }
    return rows;
  }
  Dataset admit(Index subjects, Index visits) {
    return admit(subjects, [=] { return visits; });
  }

  Dataset revisit(Index subjects) {
    Dataset rows{.columns = 2};
    for (Index subject = 0; subject < subjects; ++subject) add_visit(subject, rows);
    return rows;
  }

 private:
  void add_visit(Index subject, Dataset& rows) {
    const auto [age, own] = people_[subject];
    const double dose = random_.uniform();
    rows.inputs.insert(rows.inputs.end(), {age, dose});
    rows.y.push_back(age / 10 + 4 * dose + own + random_.normal() / 2);
    rows.subjects.push_back(subject);
  }

  Random& random_;
  std::vector<std::pair<double, double>> people_;
};

Dataset unnamed(Dataset rows) {
  rows.subjects.clear();
  return rows;
}

Dataset with_copies(const Dataset& rows, const std::function<Index()>& copies) {
  std::vector<Index> chosen;
  for (Index row = 0; row < rows.rows(); ++row) chosen.insert(chosen.end(), copies(), row);
  return rows.take(chosen);
}

struct Outcome {
  void add(const CalibratedModel& model, const Dataset& test) {
    const IntervalMetrics m = measure(test.y, model.predict(test.x(), {.threads = 1}), 0.1);
    coverage.add(m.coverage);
    width.add(m.width);
  }
  /// At least 90%, within sampling error, by intervals no wider than that.
  [[nodiscard]] bool holds_within(double widest) const {
    MESSAGE("coverage ", coverage.mean(), " ± ", coverage.margin(), ", width ", width.mean());
    return coverage.mean() > 0.9 - coverage.margin() && coverage.margin() < 0.08 && width.mean() < widest;
  }

  Tally coverage, width;
};

TEST_SUITE("splits") {
  TEST_CASE("a split loses no row, looks at no target, and keeps subjects whole") {
    Random random(1);
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
      Dataset rows =
          with_copies(Clinic(random).admit(12 + random.below(20), 2), [&] { return 1 + random.below(4); });
      rows.row_numbers.clear();
      if (seed % 2 == 0) rows.subjects.clear();
      Dataset other = rows;
      other.y = normals(rows.rows(), seed);
      const std::array<std::function<Split(const Dataset&)>, 3> ways{
          [&](const Dataset& d) { return hold_out(d, 0.25, seed); },
          [&](const Dataset& d) { return split_rows(d, seed); },
          [&](const Dataset& d) { return fold_out(d, 2, 5, seed); }};
      for (const auto& way : ways) {
        const Split split = way(rows);
        CHECK(way(other).calibration.row_numbers == split.calibration.row_numbers);
        std::vector<Index> numbers;
        std::size_t subjects = 0;
        for (const Dataset* part : {&split.train, &split.calibration, &split.test}) {
          extend(numbers, part->row_numbers);
          subjects += std::set(part->subjects.begin(), part->subjects.end()).size();
        }
        std::ranges::sort(numbers);
        CHECK(numbers == index_range(1, rows.rows()));
        CHECK(subjects == std::set(rows.subjects.begin(), rows.subjects.end()).size());
      }
    }
  }

  TEST_CASE("pasting is told from rows that repeat by chance") {
    const Dataset rows = smooth_data(40);
    Dataset pasted = with_copies(rows, [] { return 3; });
    pasted.append(smooth_data(2, 2, 0.1, 2));
    const Dataset once = without_pasting(pasted).value_or(Dataset());
    CHECK((once.rows() == 42 && once.times_pasted == 3));
    Dataset narrowed = rows;
    for (double& value : narrowed.inputs) value = static_cast<float>(value);
    narrowed.append(rows);
    CHECK(without_pasting(narrowed).value_or(Dataset()).rows() == 40);
    for (const Index times : {2, 5}) {
      Index row = 0;
      CHECK(
          without_pasting(with_copies(rows, [&] { return ++row <= 25 ? times : 1; })).value_or(Dataset()).y ==
          rows.y);
    }
    Random random(1);
    for (int trial = 0; trial < 200; ++trial) {
      std::vector<Index> drawn(20 + random.below(300));
      for (Index& row : drawn) row = random.below(40);
      CHECK_FALSE(without_pasting(rows.take(drawn)).has_value());
    }
  }

  TEST_CASE("a kind with too few scores is bounded, and takes in its own") {
    const Numbers scores{1, 2, 3, 4, 5, 6, 7, 8, 9, 50, 70};
    const std::vector<Index> kinds{0, 0, 0, 0, 0, 0, 0, 0, 0, familiarity::repeat, familiarity::new_subject};
    const std::vector<Index> asked{0, familiarity::repeat, familiarity::new_subject, familiarity::new_level};
    std::string warning;
    const Cutoffs q =
        ScorePools(scores, {.kinds = kinds, .stand_ins = 1}).quantiles(0.2, 4, {.kinds = asked}, warning);
    CHECK(q[0] == 8);
    CHECK_NEAR(q[1], 50 * std::sqrt(3) * normal_half_width(0.2) / normal_half_width(1.0 / 3), 1e-9);
    CHECK_NEAR(q[2], 70 * std::sqrt(3) * normal_half_width(0.2) / normal_half_width(1.0 / 3), 1e-9);
    CHECK(q[3] == 9);  // of the ten that are no stand-ins
    CHECK(warning.find("may still miss") != std::string::npos);

    // A group that has only repeats takes after the other groups' new rows.
    const std::vector<Index> groups{0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1};
    const std::vector<Index> by_group{1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0};
    const std::vector<Index> first{0};
    CHECK(ScorePools(scores, {{groups}, {}, by_group}).quantiles(0.3, 1, {{first}, {}, first}, warning)[0] ==
          50);

    // Of two levels with five rows each, one gross row decides nothing.
    const Numbers levels{1, 1, 1, 1, 1, 2, 2, 2, 2, 1000};
    CHECK(ConformalQuantiles(levels, Numbers(10, 0.2)).beyond_largest(0.1) < 6);
  }
}

TEST_SUITE("default model") {
  TEST_CASE("independent rows keep the exact guarantee, for repeats and for new inputs") {
    Random random(1);
    const auto draw = [&](Index rows, double repeats) {
      Dataset data{.columns = 1};
      for (Index i = 0; i < rows; ++i) {
        const bool repeat = random.uniform() < repeats;
        data.inputs.push_back(repeat ? static_cast<double>(random.below(3)) / 3 : random.uniform());
        data.y.push_back(data.inputs.back() + (repeat ? 2 : 0.1) * random.normal());
      }
      return data;
    };
    Tally repeats, fresh;
    for (int trial = 0; trial < 300; ++trial) {
      Split split{draw(40, 0.5), draw(14, 1), {}, true};
      split.calibration.append(draw(19, 0));
      const CalibratedModel model =
          fit(split, {.model = ModelKind::gp, .training = {.epochs = 3}, .threads = 1},
              {.method = trial % 2 == 0 ? Conformal::split : Conformal::full});
      for (const auto& [tally, test] : {std::pair(&repeats, draw(40, 1)), {&fresh, draw(40, 0)}})
        tally->add(measure(test.y, model.predict(test.x()), 0.1).coverage);
    }
    CHECK_MEAN(repeats, 14.0 / 15);
    CHECK_MEAN(fresh, 18.0 / 20);
  }

  TEST_CASE("a subject that is found is covered when known and when new, by every method") {
    Random random(2);
    for (const Conformal method : {Conformal::split, Conformal::full, Conformal::cross}) {
      Outcome known, fresh;
      for (int trial = 0; trial < 16; ++trial) {
        Clinic clinic(random);
        const CalibratedModel model = fit(unnamed(clinic.admit(30, 5)), fast, {.method = method, .folds = 4});
        CHECK(model.promise().found_subjects == std::vector<std::string>{"age"});
        known.add(model, clinic.revisit(30));
        fresh.add(model, clinic.admit(200, 1));
      }
      CHECK(known.holds_within(6));   // the noise alone needs 1.6
      CHECK(fresh.holds_within(16));  // and the subjects 10
    }
  }

  TEST_CASE("no subject is found among rounded numbers, or in the hours of a day") {
    Random random(3);
    for (int trial = 0; trial < 20; ++trial) {
      Dataset rows{.columns = 3};
      for (int i = 0; i < 400; ++i) {
        const auto hour = static_cast<double>(random.below(24));
        const double age = std::round(40 + 10 * random.normal());
        rows.inputs.insert(rows.inputs.end(), {hour, age, random.uniform()});
        rows.y.push_back(3 * std::sin(hour / 2) + age * age / 500 + random.normal());
      }
      CHECK(find_subjects(rows).empty());
    }
  }

  TEST_CASE("named subjects weigh alike, however many rows each has") {
    Random random(4);
    Tally weighed, crossed;
    for (int trial = 0; trial < 300; ++trial) {
      // Those who come often are the easy ones, so pooling the rows would cover a new subject about half the
      // time.
      Dataset rows{.columns = 1};
      Dataset test{.columns = 1};
      for (Index subject = 0; subject < 116; ++subject) {
        Dataset& part = subject < 76 ? rows : test;
        const bool regular = random.uniform() < 0.4;
        const double own = (regular ? 0.1 : 3) * random.normal();
        for (Index visit = 0; visit < (regular && subject < 76 ? 12 : 1); ++visit) {
          part.inputs.push_back(random.uniform());
          part.y.push_back(own + 0.01 * random.normal());
          part.subjects.push_back(subject);
        }
      }
      const ModelOptions level{
          .model = ModelKind::svgp, .inducing = 2, .training = {.epochs = 0}, .threads = 1};
      const CalibratedModel model = fit(rows, level);
      CHECK(model.promise().units == 19);
      weighed.add(measure(test.y, model.predict(test.x()), 0.1).coverage);
      crossed.add(
          measure(test.y, fit(rows, level, {.method = Conformal::cross, .folds = 2}).predict(test.x()), 0.1)
              .coverage);
    }
    CHECK_MEAN(weighed, 0.9);
    CHECK(crossed.mean() > 0.9 - crossed.margin());
  }

  TEST_CASE("after an uneven join, new rows are covered and copies are recalled") {
    Random random(5);
    Outcome fresh;
    for (std::uint64_t trial = 0; trial < 20; ++trial) {
      const Dataset rows = smooth_data(60, 2, 0.1, trial);
      const CalibratedModel model = fit(with_copies(rows, [&] { return 4 + random.below(8); }), fast);
      fresh.add(model, smooth_data(200, 2, 0.1, 100 + trial));
      CHECK(model.model().summary().noise_sd > 0.03);
      const IntervalMetrics copies = measure(rows.y, model.predict(rows.x()), 0.1);
      CHECK((copies.coverage > 0.95 && copies.width < 0.05));
    }
    CHECK(fresh.holds_within(0.8));
  }

  TEST_CASE("a level that training never saw is covered") {
    Random random(6);
    constexpr Index levels = 12;
    Outcome fresh;
    for (int trial = 0; trial < 32; ++trial) {
      const Numbers effects = normals(levels, trial);
      const auto draw = [&](Index rows, bool known) {
        Dataset data{.columns = 2, .kinds = {ColumnKind::number, ColumnKind::category}};
        for (Index i = 0; i < rows; ++i) {
          data.inputs.push_back(random.uniform());
          data.y.push_back(data.inputs.back() + (known ? effects[i % levels] : random.normal()) +
                           0.1 * random.normal());
          data.inputs.push_back(static_cast<double>(known ? i % levels : levels + i));
        }
        return data;
      };
      fresh.add(fit(draw(160, true), fast), draw(200, false));
    }
    CHECK(fresh.holds_within(5));
  }

  TEST_CASE("a split of one's own calibrates on just its rows, by split conformal") {
    Random random(7);
    Clinic clinic(random);
    const Split split{unnamed(clinic.admit(20, 4)), unnamed(clinic.admit(700, 3))};
    const CalibratedModel model = fit(split);
    CHECK((model.method() == Conformal::split && model.calibration_rows() == 2100));
    const Dataset named = clinic.admit(20, 4);
    CHECK_FAILS(InputError, "subjects that also train", fit(Split{named, named}, fast));
    const CalibratedModel plain(model.model(), split.calibration.x(), split.calibration.y);
    CHECK(model.predict(split.train.x()).upper == plain.predict(split.train.x()).upper);
  }

  TEST_CASE("what it has seen is saved, with groups, bins and classes too") {
    Random random(8);
    Clinic clinic(random);
    Dataset rows = with_copies(unnamed(clinic.admit(40, 5)), [&] { return 1 + random.below(2); });
    Dataset queries = clinic.admit(20, 1);
    queries.append(clinic.revisit(20));
    queries = unnamed(queries);
    queries.append(rows.take(index_range(0, 20)));
    const auto check = [&](const CalibratedModel& model, const Groups& groups) {
      const TemporaryFile file;
      save(file.path, model);
      const CalibratedModel loaded = load_calibrated_model(file.path);
      const CalibratedPrediction p = model.predict(queries.x(), {.threads = 1}, groups);
      CHECK(loaded.predict(queries.x(), {.threads = 1}, groups).upper == p.upper);
      CHECK(loaded.promise().scope == model.promise().scope);
      CHECK(std::isfinite(measure(queries.y, p, 0.1).width));
    };
    for (const CalibrationOptions& way : {CalibrationOptions{.bins = 2},
                                          {.score = Score::quantile},
                                          {.method = Conformal::cross, .folds = 3}})
      check(fit(rows, fast, way), {});
    for (const double age : columns_of(rows.x().column(0))) rows.groups.push_back(age > 50 ? 1 : 0);
    const std::vector<Index> groups(60, 1);
    check(fit(rows, fast), {groups});
    for (double& y : rows.y) y = std::clamp(std::round(y / 4), 1.0, 3.0);
    check(fit(rows, {.inducing = 10, .training = {.epochs = 10}, .threads = 1, .ordinal = true}), {groups});
  }
}

}  // namespace
}  // namespace tapegp::testing
