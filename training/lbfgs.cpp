// L-BFGS with bounds from NLopt, on the host, over the entries that are not frozen.
#include <nlopt.h>

#include <algorithm>
#include <limits>
#include <memory>

#include <tapegp/engine/require.hpp>
#include <tapegp/training/stepper.hpp>

namespace tapegp {
namespace {

using Numbers = std::vector<double>;

class Search {
 public:
  Search(Parameters& parameters, Stepper& stepper, Numbers& journal, const std::function<bool(double)>& go_on)
      : parameters_(parameters),
        stepper_(stepper),
        journal_(journal),
        go_on_(go_on),
        values_(read(parameters.backend(), parameters.values())) {
    const Numbers paces = read(parameters.backend(), parameters.paces());
    for (Index i = 0; i < std::ssize(paces); ++i) {
      if (paces[i] != 0) free_.push_back(i);
    }
    best_ = free_part(parameters.values());
    reach_.assign(values_.size(), std::numeric_limits<double>::infinity());
    for (const Parameters::Entry& entry : parameters.entries()) {
      if (entry.options.positive) std::fill_n(&reach_[entry.offset], entry.shape.size(), longest_log_step);
    }
  }

  std::optional<StopReason> run(double tolerance) {
    if (free_.empty()) return StopReason::converged;
    solver_.reset(nlopt_create(NLOPT_LD_LBFGS, free_.size()));
    nlopt_set_min_objective(solver_.get(), call, this);
    nlopt_set_lower_bounds(solver_.get(), free_part(parameters_.lower_bounds()).data());
    nlopt_set_upper_bounds(solver_.get(), free_part(parameters_.upper_bounds()).data());
    nlopt_set_vector_storage(solver_.get(), 30);
    nlopt_set_ftol_abs(solver_.get(), tolerance / 100);
    nlopt_result result = NLOPT_SUCCESS;
    // When a line search gives up, its memory of the curvature is often at fault: start afresh while that
    // gains.
    for (bool again = true; again;) {
      const double before = best_loss_;
      Numbers point = best_;
      double loss = 0;
      scale_ = 0;
      result = nlopt_optimize(solver_.get(), point.data(), &loss);
      again = (result < 0 || scale_ < 0.1) && !stopped_ && best_loss_ < before - tolerance;
    }
    move_to(best_);
    if (error_) std::rethrow_exception(error_);
    require<NumericalError>(result != NLOPT_INVALID_ARGS && result != NLOPT_OUT_OF_MEMORY,
                            "L-BFGS could not start: {}", nlopt_result_to_string(result));
    return stopped_ ? std::nullopt
                    : std::optional(result > 0 ? StopReason::converged : StopReason::no_improvement);
  }

 private:
  // A longer one can land on a plateau that is better than a poor start, but from which there is no way back.
  static constexpr double longest_log_step = 5;

  /// Called from C, which an exception must not cross.
  static double call(unsigned size, const double* point, double* gradient, void* self) {
    auto& search = *static_cast<Search*>(self);
    double loss = search.best_loss_;
    try {
      if (search.stopped_) return loss;
      const std::span slopes(gradient, size);
      const bool within_reach = search.is_within_reach({point, size});
      loss = within_reach ? search.loss_at({point, size}, slopes) : search.steep_rise(slopes);
      search.stopped_ = within_reach && !search.go_on_(search.best_loss_);
      // The first step is the gradient itself, so the loss is scaled to make that short.
      if (search.scale_ == 0)
        search.scale_ = 1 / std::max({1.0, std::ranges::max(slopes), -std::ranges::min(slopes)});
      for (double& slope : slopes) slope *= search.scale_;
    } catch (...) {
      search.error_ = std::current_exception();
      search.stopped_ = true;
    }
    if (search.stopped_) nlopt_force_stop(search.solver_.get());
    return search.scale_ * loss;
  }

  [[nodiscard]] bool is_within_reach(std::span<const double> point) const {
    for (std::size_t i = 0; i < point.size(); ++i) {
      if (std::abs(point[i] - best_[i]) > reach_[free_[i]]) return false;
    }
    return true;
  }

  /// What a point is said to have, for the line search to back off from it.
  [[nodiscard]] double steep_rise(std::span<double> gradient) const {
    std::ranges::fill(gradient, 0);
    return best_loss_ + 1 + std::abs(best_loss_);
  }

  double loss_at(std::span<const double> point, std::span<double> gradient) {
    if (journal_read_ + gradient.size() >= journal_.size()) add_to_journal(point, gradient);
    const double loss = journal_[journal_read_];
    std::ranges::copy_n(&journal_[journal_read_ + 1], std::ssize(gradient), gradient.begin());
    journal_read_ += 1 + gradient.size();
    if (std::isnan(loss)) return steep_rise(gradient);
    if (loss < best_loss_) {
      best_loss_ = loss;
      best_.assign(point.begin(), point.end());
    }
    return loss;
  }

  void add_to_journal(std::span<const double> point, std::span<double> gradient) {
    move_to(point);
    Stepper::Outcome outcome = evaluate(gradient);
    while (!outcome.sound() && std::isinf(best_loss_)) {  // at the start there is nowhere to back off to
      stepper_.recover(outcome, [] {});
      outcome = evaluate(gradient);
    }
    journal_.resize(journal_read_);
    journal_.push_back(outcome.sound() ? outcome.loss : std::nan(""));
    journal_.insert(journal_.end(), gradient.begin(), gradient.end());
  }

  Stepper::Outcome evaluate(std::span<double> gradient) {
    stepper_.restart();  // the same dropout masks each time, as a line search needs one fixed function
    Stepper::Outcome outcome = stepper_.epoch();
    std::ranges::copy(free_part(parameters_.gradients()), gradient.begin());
    if (!std::ranges::all_of(gradient, [](double g) { return std::isfinite(g); }))
      outcome.loss = std::numeric_limits<double>::quiet_NaN();
    return outcome;
  }

  [[nodiscard]] Numbers free_part(const Tensor& buffer) const {
    const Numbers all = read(parameters_.backend(), buffer);
    Numbers part;
    for (const Index i : free_) part.push_back(all[i]);
    return part;
  }

  void move_to(std::span<const double> point) {
    for (std::size_t i = 0; i < point.size(); ++i) values_[free_[i]] = point[i];
    write(parameters_.backend(), parameters_.values(), values_);
  }

  Parameters& parameters_;
  Stepper& stepper_;
  Numbers& journal_;  ///< of each evaluation: the loss, or NaN if it is unsound, and the gradient
  std::size_t journal_read_ = 0;
  const std::function<bool(double)>& go_on_;
  Numbers values_;
  std::vector<Index> free_;
  std::unique_ptr<nlopt_opt_s, decltype(&nlopt_destroy)> solver_{nullptr, nlopt_destroy};
  Numbers reach_;
  double scale_ = 0;
  Numbers best_;
  double best_loss_ = std::numeric_limits<double>::infinity();
  bool stopped_ = false;
  std::exception_ptr error_;
};

}  // namespace

std::optional<StopReason> run_lbfgs(Parameters& parameters, Stepper& stepper, double tolerance,
                                    std::vector<double>& journal,
                                    const std::function<bool(double loss)>& go_on) {
  return Search(parameters, stepper, journal, go_on).run(tolerance);
}

}  // namespace tapegp
