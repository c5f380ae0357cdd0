// Inside someone else's program.
#include <Eigen/Core>
#include <sched.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <latch>
#include <mutex>
#include <set>
#include <thread>

#include <tapegp/engine/system.hpp>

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

// Each of these runs in a process of its own.
TEST_SUITE("threads") {
  TEST_CASE("256 threads share a model") {
    constexpr int callers = 256;
    const Dataset data = smooth_data(600);
    const CalibratedModel model = fit(data.x(), data.y, {.model = ModelKind::gp, .training = {.epochs = 0}});
    const Numbers expected = model.predict(data.x(), {.threads = 1}).upper;
    std::atomic<int> right = 0;
    std::latch ready(callers);
    std::vector<std::jthread> threads;
    for (int i = 0; i < callers; ++i) {
      threads.emplace_back([&] {
        ready.arrive_and_wait();
        for (int round = 0; round < 3; ++round)
          right += model.predict(data.x(), {.threads = 1}).upper == expected ? 1 : 0;
      });
    }
    threads.clear();
    CHECK(right == 3 * callers);
  }

  TEST_CASE("work reaches a second core, though OpenMP has pinned the first thread") {
    const int cores = std::min(2, open_backend().threads());
    std::mutex mutex;
    // Where a thread runs is up to a scheduler with other work to place, so what counts is where it may.
    std::set<std::thread::id> threads;
    cpu_set_t allowed{};
    const auto all_used = [&] {
      const std::scoped_lock lock(mutex);
      cpu_set_t own{};
      if (sched_getaffinity(0, sizeof(own), &own) == 0) CPU_OR(&allowed, &allowed, &own);
      threads.insert(std::this_thread::get_id());
      return std::ssize(threads) >= cores;
    };
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    open_backend().for_each_chunk(4096, Index{1} << 20, 0, [&](Backend&, Index, Index) {
      while (!all_used() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    });
    CHECK(std::ssize(threads) >= cores);
    CHECK(CPU_COUNT(&allowed) >= cores);
  }

  TEST_CASE("a container's quota limits the cores") {
    const TemporaryFile name;
    const std::filesystem::path root = name.path + ".root";
    const auto write = [&](const char* path, const char* text) {
      std::filesystem::create_directories((root / path).parent_path());
      std::ofstream(root / path) << text;
    };
    write("proc/self/cgroup", "0::/pod/box\n");
    write("sys/fs/cgroup/pod/box/cpu.max", "max 100000\n");
    CHECK(cores_in_quota(root) > 1'000'000);
    write("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
    CHECK(cores_in_quota(root) == 3);
    write("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1\n");
    write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
    write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    CHECK(cores_in_quota(root) == 1);
    std::filesystem::remove_all(root);
  }
}

}  // namespace
}  // namespace tapegp::testing
