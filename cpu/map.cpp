// Each formula has one vector loop, over contiguous runs. Strided and broadcast operands are staged into such
// runs, and sums are taken from them, so layouts multiply no code.
#include <tapegp/cpu/map.hpp>
#include <tapegp/cpu/simd.hpp>
#include <tapegp/engine/operands.hpp>

namespace tapegp::cpu {
namespace {

constexpr Index run_length = 512;
constexpr std::size_t arity = std::tuple_size_v<Operands>;

template <class T>
using RunLoop = void (*)(T* out, const std::array<const T*, arity>& in, Index count);

template <class T, Formula formula>
void run_loop(T* out, const std::array<const T*, arity>& in, Index count) {
  vectorised([&](auto) TAPEGP_INLINE {
    T* const result = out;
    const std::array<const T*, arity> x = in;
    const Index n = count;
#pragma omp simd
    for (Index i = 0; i < n; ++i) result[i] = evaluate(formula, x[0][i], x[1][i], x[2][i], x[3][i]);
  });
}

template <class T>
struct Plan {
  RunLoop<T> loop;
  Shape domain;
  Elements<T> out;
  std::array<Elements<const T>, arity> in;
  bool accumulate;
  Part part;

  template <class Visit>
  void for_each_strides(const Visit& visit) {
    visit(out.strides);
    for (auto& operand : in) visit(operand.strides);
  }

  /// Makes runs as long as the layout allows: along the contiguous axis, and across columns without gaps.
  void lengthen_runs() {
    if (part == Part::lower) return;
    Index votes_to_transpose = 0;
    for_each_strides([&](Strides s) { votes_to_transpose += Index{s.row > 1} - Index{s.col > 1}; });
    if (domain.rows == 1 || (domain.cols > 1 && votes_to_transpose > 0)) {
      std::swap(domain.rows, domain.cols);
      for_each_strides([](Strides& s) { std::swap(s.row, s.col); });
    }
    bool gapless = true;
    for_each_strides([&](Strides s) { gapless &= s.col == s.row * domain.rows; });
    if (gapless) domain = {domain.rows * domain.cols, 1, domain.batch};
  }
};

/// Presents an operand as contiguous runs.
template <class T>
class Stage {
 public:
  [[gnu::always_inline]] const T* load(const T* first, Index stride, Index count) {
    if (stride == 1 || count == 1) return first;
    if (stride != 0) {
      for (Index i = 0; i < count; ++i) buffer_[i] = first[i * stride];
    } else if (first != repeated_ || count > repeats_) {
      std::fill_n(buffer_.data(), count, *first);
      repeated_ = first;
      repeats_ = count;
    }
    return buffer_.data();
  }

 private:
  alignas(64) std::array<T, run_length> buffer_;
  const T* repeated_ = nullptr;
  Index repeats_ = 0;
};

template <class T>
[[gnu::always_inline]] inline void store(T* out, Index stride, const T* run, Index count, bool accumulate) {
  if (stride == 0) {
    T sum = 0;
#pragma omp simd reduction(+ : sum)
    for (Index i = 0; i < count; ++i) sum += run[i];
    *out = accumulate ? *out + sum : sum;
  } else if (accumulate) {
    for (Index i = 0; i < count; ++i) out[i * stride] += run[i];
  } else {
    for (Index i = 0; i < count; ++i) out[i * stride] = run[i];
  }
}

template <class T>
void run_block(const Plan<T>& plan, Range rows, Range cols, Range batch) {
  vectorised([&](auto) TAPEGP_INLINE {
    std::array<Stage<T>, arity> stages;
    alignas(64) std::array<T, run_length> result;
    const Index stride = plan.out.strides.row;
    for (Index b = batch.first; b < batch.end(); ++b) {
      for (Index j = cols.first; j < cols.end(); ++j) {
        const Index top = plan.part == Part::lower ? std::clamp(j, rows.first, rows.end()) : rows.first;
        if (!plan.accumulate) {
          for (Index i = rows.first; i < top; ++i) plan.out(i, j, b) = 0;
        }
        for (Index i = top; i < rows.end(); i += run_length) {
          const Index count = std::min(run_length, rows.end() - i);
          std::array<const T*, arity> in;
          for (std::size_t k = 0; k < arity; ++k) {
            in[k] = stages[k].load(&plan.in[k](i, j, b), plan.in[k].strides.row, count);
          }
          const bool direct = stride == 1 && !plan.accumulate;
          plan.loop(direct ? &plan.out(i, j, b) : result.data(), in, count);
          if (!direct) store(&plan.out(i, j, b), stride, result.data(), count, plan.accumulate);
        }
      }
    }
  });
}

/// Threads take slices along an axis that is not summed over, so that no two write one entry. They take rows
/// where those are long, as in the products before and after, so that each finds its data in its own cache.
template <class T>
void run(Team team, const Plan<T>& plan) {
  const Range rows{0, plan.domain.rows};
  const Range cols{0, plan.domain.cols};
  const Range batch{0, plan.domain.batch};
  const Strides out = plan.out.strides;
  const bool long_rows = out.row == 1 && plan.part == Part::all && rows.count >= 128 * team.threads;
  if (out.batch != 0) {
    team.for_each_range(batch.count, 1, [&](Range slice) { run_block(plan, rows, cols, slice); });
  } else if (out.col != 0 && !long_rows) {
    team.for_each_range(cols.count, 1, [&](Range slice) { run_block(plan, rows, slice, batch); });
  } else if (out.row != 0) {
    team.for_each_range(rows.count, 16, [&](Range slice) { run_block(plan, slice, cols, batch); });
  } else {
    run_block(plan, rows, cols, batch);
  }
}

}  // namespace

void map(Team team, const Output& out, Formula formula, const Operands& operands, Part part) {
  const Shape domain = map_domain(out.tensor, operands);
  const bool sums = domain != out.tensor.shape();
  if (sums && !out.accumulate) map(team, out.tensor, Formula::copy, {0.0});
  if (domain.size() == 0) return;
  with_real(out.tensor.dtype(), [&]<class T>(T) {
    Plan<T> plan{.domain = domain,
                 .out = out.tensor.elements<T>(),
                 .accumulate = out.accumulate || sums,
                 .part = part};
    std::array<T, arity> constants;
    for (std::size_t k = 0; k < arity; ++k) {
      constants[k] = static_cast<T>(operands[k].constant);
      plan.in[k] =
          operands[k].tensor ? operands[k].tensor.elements<const T>() : Elements<const T>{&constants[k]};
    }
    with_constant(formula, [&](auto constant) { plan.loop = run_loop<T, constant()>; });
    plan.lengthen_runs();
    run(team.for_flops(16 * domain.size()), plan);
  });
}

}  // namespace tapegp::cpu
