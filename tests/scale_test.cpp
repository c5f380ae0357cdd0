// The tree, regions, checkpoints, and ranks, which are threads here.
#include <barrier>
#include <filesystem>
#include <future>
#include <numeric>

#include <tapegp/data/partition.hpp>

#include "support.hpp"

namespace tapegp::testing {
namespace {

struct Meeting {
  std::barrier<> barrier{2};
  std::array<Numbers, 2> brought;
};

class ThreadCommunicator final : public Communicator {
 public:
  ThreadCommunicator(Meeting& meeting, int rank) : meeting_(meeting), rank_(rank) {}

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return 2; }
  void sum(std::span<double> values) const override {
    const Numbers both = gather(values);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = both.at(i) + both.at(values.size() + i);
  }
  void sum(std::span<float> values) const override {
    Numbers wide(values.begin(), values.end());
    sum(wide);
    std::ranges::copy(wide, values.begin());
  }
  [[nodiscard]] Numbers gather(std::span<const double> values) const override {
    meeting_.brought.at(rank_).assign(values.begin(), values.end());
    meeting_.barrier.arrive_and_wait();
    Numbers both = meeting_.brought[0];
    both.insert(both.end(), meeting_.brought[1].begin(), meeting_.brought[1].end());
    meeting_.barrier.arrive_and_wait();
    return both;
  }

 private:
  Meeting& meeting_;
  int rank_;
};

/// Runs `work` as each of two ranks, which must agree.
Numbers on_two_ranks(const std::function<Numbers(const Ranks&)>& work) {
  Meeting meeting;
  const auto as_rank = [&](int rank) {
    try {
      return work(Ranks(std::make_shared<ThreadCommunicator>(meeting, rank)));
    } catch (...) {
      meeting.barrier.arrive_and_drop();  // or the other would wait for ever
      throw;
    }
  };
  std::future<Numbers> second = std::async(std::launch::async, as_rank, 1);
  Numbers first = as_rank(0);
  CHECK(first == second.get());
  return first;
}

/// A third of the rows for the first rank, and the rest for the second.
Dataset uneven_share(const Dataset& all, const Ranks& ranks) {
  if (ranks.alone()) return all;
  std::vector<Index> own(ranks.rank() == 0 ? all.rows() / 3 : all.rows() - all.rows() / 3);
  std::ranges::iota(own, ranks.rank() == 0 ? 0 : all.rows() / 3);
  return all.take(own);
}

/// Ripples that are too fine for a briefly trained network.
Dataset rippled(Index rows, std::uint64_t seed) {
  Random random(seed);
  Dataset data{.columns = 2};
  for (Index i = 0; i < rows; ++i) {
    const double a = random.uniform(), b = random.uniform();
    data.inputs.insert(data.inputs.end(), {a, b});
    data.y.push_back(3 * a + std::sin(20 * a) * std::sin(20 * b) + (0.01 + 0.1 * b * b) * random.normal());
  }
  return data;
}

ModelOptions small_tree() {
  ModelOptions options = quick(ModelKind::tree_gp);
  options.local = {.block_size = 64, .blocks = 4, .leaf_size = 48};
  options.training = {.epochs = 75, .steps_per_epoch = 1};
  return options;
}

TEST_SUITE("scale") {
  TEST_CASE("a partition keeps equal values together, in cells of bounded size") {
    Random random(1);
    for (int trial = 0; trial < 60; ++trial) {
      const Index rows = 1 + random.below(400), most = 1 + random.below(40),
                  levels = 1 + random.below(trial % 2 == 0 ? 6 : 1000);
      Numbers values(3 * rows);
      for (double& value : values) value = std::pow(static_cast<double>(random.below(levels)), 5);
      const MatrixView x = row_major(values, 3);
      const Partition partition(Partition::of(x, Numbers{1, 0, 2}, most).record(), 3);
      std::map<Index, std::vector<Numbers>> cells;
      for (Index row = 0; const Index leaf : partition.locate(x)) {
        cells[leaf].push_back({x(row, 0), x(row, 1), x(row, 2)});
        ++row;
      }
      CHECK(std::ssize(cells) == partition.leaves());
      for (const auto& [leaf, points] : cells)
        CHECK((std::ssize(points) <= most || std::ranges::count(points, points[0]) == std::ssize(points)));
    }
    CHECK_FAILS(InputError, "unsound", Partition({{0, -1}, {0, 0}}, 1));
    CHECK_FAILS(InputError, "unsound", Partition({{1, -1, -1}, {0, 0, 0}}, 1));
  }

  TEST_CASE(
      "a tree learns what its trend cannot, with no jump at a border, in any batch, and is saved whole") {
    const Dataset data = rippled(1500, 1), test = rippled(200, 2);
    const Model model = train(data.x(), data.y, small_tree());
    CHECK(model.summary().leaves == 32);
    const Prediction p = model.predict(test.x());
    CHECK(measure(test.y, p.mean, p.sd, gaussian_intervals(p.mean, p.sd, 0.1), 0.1).rmse < 0.1);
    CHECK_NEAR(model.predict(test.x().row_range(7, 1)).mean[0], p.mean[7], 1e-6);  // the trend is in f32
    CHECK(model.predict(test.x().row_range(0, 0)).mean.empty());

    // Along a line through many leaves, a jump would not shrink with the step.
    const auto largest_step = [&](Index points) {
      Numbers line;
      for (Index i = 0; i < points; ++i)
        line.insert(line.end(), {static_cast<double>(i) / static_cast<double>(points),
                                 0.9 - 0.8 * static_cast<double>(i) / static_cast<double>(points)});
      const Prediction along = model.predict(row_major(line, 2));
      double largest = 0;
      for (Index i = 1; i < points; ++i)
        largest = std::max(
            {largest, std::abs(along.mean[i] - along.mean[i - 1]), std::abs(along.sd[i] - along.sd[i - 1])});
      return largest;
    };
    CHECK(largest_step(8000) < largest_step(1000) / 6);
    CHECK(largest_step(8000) < 0.01);

    const TemporaryFile file;
    save(file.path, model);
    CHECK(load_model(file.path, {.device = device()}).predict(test.x()).sd == p.sd);
  }

  TEST_CASE("a tree copes with repeated inputs, and with uneven leaves") {
    Dataset data = smooth_data(600);
    for (Index i = 0; i < 600; ++i) {
      for (const Index j : {0, 1}) data.inputs[2 * i + j] = std::round(data.inputs[2 * i + j]);
      data.y[i] = std::cos(9 * data.inputs[2 * i] * data.inputs[2 * i + 1]) + 0.01 * data.y[i];
    }
    CHECK(error(train(data.x(), data.y, small_tree()).predict(data.x()).mean, data.y) < 0.1);
  }

  TEST_CASE("regions are covered one by one, and do not depend on the calibration rows") {
    ModelOptions options = quick(ModelKind::svgp);
    options.training.epochs = 0;
    const auto uneven = [](Index rows, std::uint64_t seed) {
      Dataset data = smooth_data(rows, 1, 0, seed);
      const Numbers noise = normals(rows, seed + 100);
      for (Index i = 0; i < rows; ++i) data.y[i] = std::exp(data.inputs[i]) * noise[i];
      return data;
    };
    const Dataset training = uneven(1000, 1), test = uneven(8000, 3);
    const auto predicted = [&](std::uint64_t seed, bool regions) {
      const TemporaryFile file;
      save(file.path, fit(Split{training, uneven(3200, seed)}, options, {.regions = regions}));
      return load_calibrated_model(file.path, {.device = device()}).predict(test.x());
    };
    const CalibratedPrediction p = predicted(2, true);
    CHECK(p.region == predicted(4, true).region);
    const std::vector<Slice> slices = measure_by_group(test.y, p, {p.region}, 0.1);
    CHECK(slices.size() == 4);
    for (const Slice& slice : slices)
      CHECK_NEAR(slice.metrics.coverage, 0.9, 3 * std::sqrt(0.09 / 800 + 0.09 / 2000));
    CHECK(fit(Split{training, uneven(3200, 2)}, options, {.alpha = 0.001, .regions = true})
              .predict(test.x(), {0.001})
              .warning.empty());
    CHECK(measure_by_group(test.y, predicted(2, false), {p.region}, 0.1).back().metrics.coverage < 0.75);
  }

  TEST_CASE("a fit that is killed at any point resumes to the same result") {
    const Dataset data = rippled(300, 1);
    ModelOptions tree = small_tree(), natural = quick(ModelKind::svgp), dropout = quick(ModelKind::ne_gp);
    tree.training.epochs = 30;
    natural.training.batch_size = dropout.training.batch_size = 70;
    for (ModelOptions options : {tree, natural, dropout}) {
      int epochs = 0, fatal = -1;
      options.training.progress = [&](const Progress&) {
        return ++epochs != fatal ? true : throw Error("killed");
      };
      const auto predictions = [&](const Dataset& rows) {
        return train(rows.x(), rows.y, options).predict(data.x()).mean;
      };
      const Numbers whole = predictions(data);
      const int all = epochs;
      for (const int kill : {2, all - 2}) {
        const TemporaryFile file;
        std::filesystem::remove(file.path);
        const auto run = [&](int until, const Dataset& rows) {
          std::tie(epochs, fatal, options.training.checkpoint) =
              std::tuple(0, until, checkpoint_file(file.path, 0));
          return predictions(rows);
        };
        CHECK_FAILS(Error, "killed", run(kill, data));
        CHECK(run(-1, data) == whole);
        CHECK(epochs == all - kill);
        (void)run(-1, rippled(300, 2));
        CHECK(!options.training.checkpoint->resumed());
      }
    }
    Parameters own;
    const Parameter w = own.add("w", 1);
    CHECK_FAILS(OptionError, "depend_on",
                minimise(own, {[&](const Batch& batch) { return square(batch.tape(w)); }},
                         {.checkpoint = std::make_shared<Checkpoint>()}));
    CHECK_FAILS(InputError, "not a sound checkpoint", checkpoint_file("samples/model/gp.tgp"));
  }
}

TEST_SUITE("default model") {
  TEST_CASE("two ranks give the gradients and the intervals of one") {
    const Dataset data = smooth_data(330), held = smooth_data(99, 2, 0.1, 2);
    ModelOptions sparse = quick(ModelKind::ne_svgp), natural = quick(ModelKind::svgp),
                 blocks = quick(ModelKind::local_gp);
    sparse.mlp.dropout = 0;
    sparse.warp = true;
    sparse.training.batch_size = natural.training.batch_size = 0;
    blocks.local.block_size = 66;
    for (const ModelOptions& given : {sparse, natural, blocks}) {
      const auto fitted = [&](const Ranks& ranks) {
        ModelOptions options = given;
        options.ranks = ranks;
        options.threads = 1;
        const CalibratedModel model =
            fit(Split{uneven_share(data, ranks), uneven_share(held, ranks)}, options);
        Numbers all = read(backend(), model.model().parameters().gradients());
        REQUIRE(std::ranges::max(all) > 1e-4);
        for (const Numbers& more : {model.predict(held.x()).upper, model.model().summary().training.losses})
          all.insert(all.end(), more.begin(), more.end());
        return all;
      };
      CHECK(error(on_two_ranks(fitted), fitted({})) < 1e-8);
    }
  }

  TEST_CASE("ranks stop together, and share small batches of uneven shares") {
    const Dataset data = smooth_data(301);
    for (const ModelKind kind : {ModelKind::svgp, ModelKind::gp}) {
      (void)on_two_ranks([&](const Ranks& ranks) {
        ModelOptions options = quick(kind);
        options.ranks = ranks;
        options.training = {.batch_size = 64};
        if (ranks.rank() == 1) options.training.progress = [](const Progress& p) { return p.epoch < 20; };
        const Dataset own = uneven_share(data, ranks);
        const Model model = train(own.x(), own.y, options);
        CHECK(model.summary().training.epochs() == 20);
        Numbers mean = model.predict(data.x()).mean;
        CHECK(measure(data.y, gaussian_intervals(mean, Numbers(301, 0.2), 0.1), 0.1).coverage > 0.9);
        return mean;
      });
    }
  }

  TEST_CASE("gross outliers do not reach a tree's predictions, but extremes that can be foreseen do") {
    Dataset data = rippled(1500, 1);
    const Dataset test = rippled(300, 2);
    for (const Index row : {5, 50, 500, 1000}) data.y[row] = 1e4;
    const Model tree = train(data.x(), data.y, small_tree());
    const Prediction p = tree.predict(test.x());
    CHECK(measure(test.y, p.mean, p.sd, gaussian_intervals(p.mean, p.sd, 0.1), 0.1).rmse < 0.2);
    REQUIRE(tree.summary().outliers.size() == 4);
    CHECK(tree.summary().outliers[2].row == 501);

    for (Index i = 0; i < 1500; ++i) data.y[i] = std::exp(2 * (data.inputs[2 * i] = normals(1, i)[0]));
    ModelOptions longer = small_tree();
    longer.training.steps_per_epoch = 6;
    Numbers sorted = data.y;
    std::ranges::sort(sorted);
    REQUIRE(sorted.back() > 6 * sorted[1469]);
    CHECK(std::ranges::max(train(data.x(), data.y, longer).predict(data.x()).mean) > 0.8 * sorted.back());
  }

  TEST_CASE("ranks see each other's copies and subjects") {
    Random random(1);
    const Dataset people = smooth_data(60, 1, 3);
    Dataset rows{.columns = 2};
    for (Index i = 0; i < 300; ++i) {
      rows.inputs.insert(rows.inputs.end(), {people.inputs[i % 60], random.uniform()});
      rows.y.push_back(people.y[i % 60] + random.normal() / 4);
    }
    for (const Index count : {70, 30}) rows.append(rows.take(index_range(0, count)));
    for (const bool named : {false, true}) {
      for (Index i = 0; i < 400 && named; ++i) rows.subjects.push_back(i % 60);
      const Numbers found = on_two_ranks([&](const Ranks& ranks) {
        const ModelOptions options{.model = ModelKind::svgp,
                                   .inducing = 10,
                                   .training = {.epochs = 5},
                                   .threads = 1,
                                   .ranks = ranks};
        const CalibratedModel model = fit(uneven_share(rows, ranks), options);
        const Promise promise = model.promise();
        return Numbers{static_cast<double>(promise.found_subjects.size()), static_cast<double>(promise.units),
                       model.predict(rows.x(), {.threads = 1}).upper[150],
                       static_cast<double>(model.model().summary().rows)};
      });
      CHECK(found[0] == (named ? 0 : 1));
      CHECK(found[1] == (named ? 15 : 101));
      CHECK(found[3] < 260);  // of about 300 that train, a fifth are copies
    }
  }

  TEST_CASE("on many rows it takes a tree, and calibrates by regions") {
    const Dataset data = rippled(280'000, 1), test = rippled(5000, 2);
    const Numbers found = on_two_ranks([&](const Ranks& ranks) {
      ModelOptions options{.threads = 1, .ranks = ranks};
      options.training.epochs = 1;
      const CalibratedModel model = fit(uneven_share(data, ranks), options);
      const CalibratedPrediction p = model.predict(test.x().row_range(0, 5000), {.threads = 1});
      const IntervalMetrics m = measure(test.y, p, 0.1);
      return Numbers{m.coverage, m.width, static_cast<double>(model.model().summary().leaves),
                     static_cast<double>(std::ranges::max(p.region))};
    });
    CHECK_NEAR(found[0], 0.9, 0.015);
    CHECK(found[1] < 0.17);  // the noise alone needs 0.143
    CHECK((found[2] > 1000 && found[3] > 15));
  }
}

}  // namespace
}  // namespace tapegp::testing
