// Calibrating and then answering as many queries: calibrate/METHOD/cpu/f64/rows:N/queries:N
#include <tapegp/tapegp.hpp>

#include "registry.hpp"

namespace tapegp::bench {
namespace {

constexpr Index group_count = 10;

struct Output {
  Output(Index rows, Random& random) {
    for (Index i = 0; i < rows; ++i) {
      mean.push_back(random.normal());
      sd.push_back(0.5 + random.uniform());
      y.push_back(mean[i] + sd[i] * random.normal());
      lower.push_back(mean[i] - sd[i]);
      upper.push_back(mean[i] + sd[i]);
      groups.push_back(random.below(group_count));
    }
  }

  [[nodiscard]] Predicted view(const std::string& method) const {
    Predicted rows{mean, sd, lower, upper};
    if (method == "split" || method == "tails") rows.sd = {};
    if (method == "grouped") rows.groups = {groups};
    if (method == "weighted") rows.weights = sd;
    return rows;
  }

  std::vector<double> y, mean, sd, lower, upper;
  std::vector<Index> groups;
};

std::vector<double> answer(const std::string& method, const Output& held, const Output& fresh) {
  const Predicted before = held.view(method);
  const Predicted after = fresh.view(method);
  if (method == "martingale")
    return log_martingale(online_p_values(held.y, fresh.y), {0.01}, {-1, -0.5, 0, 0.5, 1});
  if (method == "cv+")
    return CrossConformal(held.y, held.view("grouped"), Score::absolute)
        .intervals(std::vector(group_count, after))
        .upper;
  if (method == "aci" || method == "pid" || method == "growing") {
    OnlineOptions options{method == "pid" ? Online::pid : Online::aci};
    if (method == "growing") options = {.method = Online::aci, .step = 0, .window = Index{1} << 40};
    return OnlineConformal(held.y, before, options).run(fresh.y, after).upper;
  }
  const SplitConformal calibration(held.y, before,
                                   method == "quantile" ? Score::quantile
                                   : before.sd.empty()  ? Score::absolute
                                                        : Score::normalized);
  if (method == "p-values") return calibration.p_values(fresh.y, after);
  return calibration.intervals(after, {.sides = method == "tails" ? Sides::each : Sides::both}).upper;
}

void calibrate(benchmark::State& state, const Case& c) {
  Random random(1);
  const Output held(c.size("rows", 1'000'000), random);
  const Output fresh(c.size("queries", 1'000'000), random);
  while (state.KeepRunning()) benchmark::DoNotOptimize(answer(c.subject, held, fresh));
}

}  // namespace

void add_calibrator_jobs(Jobs& jobs) { jobs["calibrate"] = calibrate; }

}  // namespace tapegp::bench
