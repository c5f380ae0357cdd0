// Inside someone else's program.
#include <Eigen/Core>

#include <filesystem>
#include <latch>
#include <thread>

#include "support.hpp"

namespace tapegp::testing {
namespace {

Index thread_count() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

TEST_SUITE("models") {
  TEST_CASE("blocks of Eigen matrices, in both layouts, are read in place") {
    const Dataset data = smooth_data(30, 3);
    Eigen::MatrixXd by_columns = Eigen::MatrixXd::Constant(40, 7, std::nan(""));
    for (Index i = 0; i < 90; ++i) by_columns(4 + i / 3, 2 + i % 3) = data.inputs[i];
    const Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> by_rows = by_columns;
    const Eigen::VectorXd y = Eigen::Map<const Eigen::VectorXd>(data.y.data(), 30);
    const Numbers expected = fit(data.x(), data.y, quick(ModelKind::gp)).predict(data.x()).upper;
    for (const MatrixView x : {view_of(by_columns.block(4, 2, 30, 3)), view_of(by_rows.block(4, 2, 30, 3))}) {
      CHECK(fit(x, {y.data(), y.data() + y.size()}, quick(ModelKind::gp)).predict(x).upper == expected);
    }
  }

  TEST_CASE("many callers share one pool of threads, and get the answers of one") {
    constexpr Index callers = 12;
    const Dataset data = smooth_data(200);
    const Dataset queries = smooth_data(2000, 2, 0, 2);
    const CalibratedModel model = fit(data.x(), data.y, quick(ModelKind::ne_gp));
    const auto ask = [&] {
      return std::pair(model.predict(queries.x(), {.threads = 4}).upper,
                       model.model().gradients(data.x(), 4).mean);
    };
    const auto expected = ask();
    const Index before = thread_count();
    std::vector<std::pair<Numbers, Numbers>> answers(callers);
    std::latch answered(callers);
    std::latch counted(1);
    std::vector<std::jthread> threads;
    for (auto& answer : answers) {
      threads.emplace_back([&] {
        answer = ask();
        answered.count_down();
        counted.wait();
      });
    }
    answered.wait();
    CHECK(thread_count() < before + callers + std::thread::hardware_concurrency());
    counted.count_down();
    for (const auto& answer : answers) CHECK(answer == expected);
  }
}

}  // namespace
}  // namespace tapegp::testing
