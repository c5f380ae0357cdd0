// Each backend call against plain loops, on padded and transposed views whose surroundings must stay
// untouched.
#include <limits>

#include <tapegp/engine/order.hpp>
#include <tapegp/engine/philox.hpp>

#include "support.hpp"

namespace tapegp::testing {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();
using Entry = std::function<double(Index i, Index j, Index b)>;

Numbers tabulate(Shape shape, const Entry& entry) {
  Numbers values;
  for (Index b = 0; b < shape.batch; ++b) {
    for (Index j = 0; j < shape.cols; ++j) {
      for (Index i = 0; i < shape.rows; ++i) values.push_back(entry(i, j, b));
    }
  }
  return values;
}

/// Irregular values in (−1, 1), exact in a float.
Entry pattern(Index salt) {
  return [salt](Index i, Index j, Index b) {
    return static_cast<double>((i * 37 + j * 101 + b * 53 + i * j * 7 + salt * 17) % 255 - 127) / 128;
  };
}

/// A well-conditioned lower triangle with `above` over it.
Entry triangle(Index n, double above) {
  return [=](Index i, Index j, Index b) {
    return i < j ? above : i == j ? 2 + pattern(5)(i, j, b) : pattern(5)(i, j, b) / std::sqrt(n);
  };
}

Entry transposed(const Entry& entry) {
  return [=](Index i, Index j, Index b) { return entry(j, i, b); };
}

Entry product(const Entry& left, const Entry& right, Index inner) {
  return [=](Index i, Index j, Index b) {
    double total = 0;
    for (Index k = 0; k < inner; ++k) total += left(i, k, b) * right(k, j, b);
    return total;
  };
}

/// Makes tensors inside borders of NaN, and checks the borders when it ends.
class Guarded {
 public:
  explicit Guarded(DType dtype)
      : tolerance(dtype == DType::f32 ? 2e-5 : 1e-13), dtype_(dtype), arena_(backend()) {}
  Guarded(const Guarded&) = delete;
  Guarded& operator=(const Guarded&) = delete;
  ~Guarded() {  // NOLINT(*-exception-escape): a test may as well end if this cannot read

    for (const Tensor& whole : wholes_) {
      for (const Tensor& border : {whole.row_range(0, 1), whole.row_range(whole.rows() - 2, 2),
                                   whole.col_range(whole.cols() - 1, 1)}) {
        CHECK(std::ranges::all_of(read(backend(), border), [](double x) { return std::isnan(x); }));
      }
    }
  }

  Tensor make(Shape shape, const Entry& entry, bool transpose = false) {
    if (transpose) return make({shape.cols, shape.rows, shape.batch}, transposed(entry)).t();
    const Shape outer{shape.rows + 3, shape.cols + 1, shape.batch};
    const Entry bordered = [&](Index i, Index j, Index b) {
      return i >= 1 && i <= shape.rows && j < shape.cols ? entry(i - 1, j, b) : nan;
    };
    return wholes_.emplace_back(arena_.copy_of(tabulate(outer, bordered), outer, dtype_))
        .block(1, 0, shape.rows, shape.cols);
  }
  Tensor blank(Shape shape, bool transpose = false) {
    return make(shape, [](Index, Index, Index) { return nan; }, transpose);
  }

  static double error_of(const Tensor& tensor, const Entry& expected, Part part = Part::all) {
    const Numbers actual = read(backend(), tensor);
    const Entry masked = [&](Index i, Index j, Index b) {
      return part == Part::lower && i < j ? 0 : expected(i, j, b);
    };
    const Entry found = [&](Index i, Index j, Index b) {
      return part == Part::lower && i < j ? 0 : actual[(b * tensor.cols() + j) * tensor.rows() + i];
    };
    return error(tabulate(tensor.shape(), found), tabulate(tensor.shape(), masked));
  }

  double tolerance;

 private:
  DType dtype_;
  Arena arena_;
  std::vector<Tensor> wholes_;
};

void for_each_size(const std::function<void(Guarded&, Index n, Index m, Index batch)>& check) {
  for (const DType dtype : {DType::f64, DType::f32}) {
    for (const Shape size : {Shape{0, 3, 1},
                             {3, 0, 2},
                             {1, 1, 1},
                             {1, 33, 1},
                             {1, 33, 2},
                             {31, 1, 3},
                             {33, 16, 2},
                             {5, 4, 70},
                             {147, 70, 1}}) {
      INFO(size.rows, " x ", size.cols, " x ", size.batch, ", bytes ", size_of(dtype));
      Guarded guarded(dtype);
      check(guarded, size.rows, size.cols, size.batch);
    }
  }
}

TEST_SUITE("backend") {
  TEST_CASE("map broadcasts, accumulates, masks and sums") {
    for_each_size([](Guarded& g, Index n, Index m, Index batch) {
      const Operands in{g.make({n, m, batch}, pattern(1), true), g.make({n, 1, batch}, pattern(2)),
                        g.make({1, m, 1}, pattern(3))};
      const Entry value = [](Index i, Index j, Index b) {
        return pattern(1)(i, j, b) * pattern(2)(i, 0, b) + pattern(3)(0, j, 0);
      };
      for (const Part part : {Part::all, Part::lower}) {
        for (const Shape shape : {Shape{n, m, batch},
                                  {1, m, batch},
                                  {n, 1, batch},
                                  {n, m, 1},
                                  {1, m, 1},
                                  {1, 1, batch},
                                  {1, 1, 1}}) {
          Numbers expected(shape.size());
          const Elements<double> sums = Tensor(expected.data(), DType::f64, shape).elements<double>();
          tabulate({n, m, batch}, [&](Index i, Index j, Index b) {
            return sums(i, j, b) += part == Part::lower && i < j ? 0 : 2 * value(i, j, b);
          });
          const Tensor out = g.blank(shape, part == Part::lower);
          backend().map(out, Formula::multiply_add, in, part);
          backend().map({out, true}, Formula::multiply_add, in, part);
          CHECK(error(read(backend(), out), expected) <= g.tolerance);
        }
      }
    });
  }

  TEST_CASE("gemm, in every layout") {
    for_each_size([](Guarded& g, Index n, Index m, Index batch) {
      for (const int layout : {0, 1, 2, 3, 4, 5, 6, 7}) {
        const Part part = layout % 3 == 0 ? Part::lower : Part::all;
        const Index cols = part == Part::lower ? n : 3;
        const Tensor a = g.make({n, m, batch}, pattern(1), layout % 2 == 1);
        const Tensor b = g.make({m, cols, 1}, pattern(2), layout / 2 % 2 == 1);
        const Tensor c = g.blank({n, cols, batch}, layout >= 4);
        backend().gemm(c, a, b, 3, part);
        backend().gemm({c, true}, a, b, -2, part);
        const Entry shared = [](Index i, Index j, Index) { return pattern(2)(i, j, 0); };
        CHECK(Guarded::error_of(c, product(pattern(1), shared, m), part) <= g.tolerance);
      }
    });
  }

  TEST_CASE("trmm and trsm, in every layout, read one triangle") {
    for_each_size([](Guarded& g, Index n, Index m, Index batch) {
      for (const int layout : {0, 1, 2, 3, 4, 5, 6, 7}) {
        const bool is_lower = layout < 4;
        const Triangular l{g.make({m, m, batch}, triangle(m, nan), layout % 2 == 1)};
        const Tensor b = g.make({n, m, batch}, pattern(1), layout / 2 % 2 == 1);
        backend().trmm(b, is_lower ? l : l.t());
        CHECK(Guarded::error_of(b, product(pattern(1), is_lower ? triangle(m, 0) : transposed(triangle(m, 0)),
                                           m)) <= g.tolerance);
        backend().trsm(b, is_lower ? l : l.t());
        CHECK(Guarded::error_of(b, pattern(1)) <= g.tolerance);
      }
    });
  }

  TEST_CASE("potrf and potri read one triangle") {
    for_each_size([](Guarded& g, Index n, Index /*m*/, Index batch) {
      const Entry k = product(triangle(n, 0), transposed(triangle(n, 0)), n);
      const Tensor a =
          g.make({n, n, batch}, [&](Index i, Index j, Index b) { return i < j ? nan : k(i, j, b); });
      const Tensor failed = g.make({}, [](Index, Index, Index) { return 0; });
      backend().potrf(a, failed);
      CHECK(read(backend(), failed)[0] == 0);
      CHECK(Guarded::error_of(a, triangle(n, 0), Part::lower) <= g.tolerance);

      backend().potri(a);
      const Numbers inverse = read(backend(), a);
      const Numbers matrix = tabulate(a.shape(), k);
      const auto symmetric = [n](const Numbers& values) -> Entry {
        return [n, &values](Index i, Index j, Index b) {
          return values[(b * n + std::min(i, j)) * n + std::max(i, j)];
        };
      };
      CHECK(error(tabulate(a.shape(), product(symmetric(inverse), symmetric(matrix), n)),
                  tabulate(a.shape(), [](Index i, Index j, Index) { return i == j ? 1 : 0; })) <=
            g.tolerance);
    });
  }

  TEST_CASE("potrf flags an indefinite or non-finite matrix anywhere in a batch, and the flag sticks") {
    for (const double bad : {-1.0, 0.0, nan, std::numeric_limits<double>::infinity()}) {
      for (const Shape shape : {Shape{3, 3, 1}, {70, 70, 1}, {40, 40, 5}}) {
        Guarded g(DType::f64);
        const auto identity = [](Index i, Index j, Index) { return i == j ? 1.0 : 0.0; };
        const Tensor failed = g.make({}, [](Index, Index, Index) { return 0; });
        backend().potrf(
            g.make(shape,
                   [&](Index i, Index j, Index b) {
                     return i == j && i == shape.rows - 2 && b == shape.batch / 2 ? bad : identity(i, j, b);
                   }),
            failed);
        backend().potrf(g.make(shape, identity), failed);
        CHECK(read(backend(), failed)[0] == 1);
      }
    }
  }

  TEST_CASE("covariance") {
    for_each_size([](Guarded& g, Index n, Index m, Index batch) {
      for (const Part part : {Part::all, Part::lower}) {
        const Covariance k{Profile::rbf, g.make({}, [](Index, Index, Index) { return 1.5; }),
                           g.make({n, 5, batch}, pattern(1)), g.make({m, 5, batch}, pattern(2), true), part};
        const Tensor out = g.blank({n, m, batch});
        backend().covariance(out, k);
        backend().covariance({out, true}, k);
        const Entry twice = [&](Index i, Index j, Index b) {
          double r2 = 0;
          for (Index d = 0; d < 5; ++d) r2 += std::pow(pattern(1)(i, d, b) - pattern(2)(j, d, b), 2);
          return part == Part::lower && i < j ? 0 : 3 * std::exp(-r2 / 2);
        };
        CHECK(Guarded::error_of(out, twice) <= g.tolerance);
      }
    });
  }

  TEST_CASE("Philox gives its published answers") {
    CHECK(philox(0, {0, 0, 0, 0}) == PhiloxWords{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
    CHECK(philox(0x299f31d0a4093822, {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}) ==
          PhiloxWords{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
  }

  TEST_CASE("order statistics are the same whether they are selected or sorted") {
    Random random(1);
    Numbers values(70'000);
    for (double& value : values) value = std::round(100 * random.normal());
    const OrderStatistics statistics(values);
    std::ranges::sort(values);
    for (const Index place : {69'999, 0, 63'000, 63'000, 1, 35'000, 20, 69'998})
      CHECK(statistics[place] == values[place]);
    CHECK(std::ranges::equal(statistics.sorted(), values));
  }

  TEST_CASE("random numbers have the right moments, and depend on their key and place alone") {
    const auto draw = [](Backend& on, DType dtype, Shape shape, Distribution distribution, std::uint64_t seed,
                         Index step) {
      const Parameters none(on, dtype);
      Tape tape(none, Tape::Mode::training, seed);
      tape.restart(step);
      return read(on, tape.random(shape, distribution));
    };
    const Shape shape{1001, 67, 2};
    const auto n = static_cast<double>(shape.size());
    for (const Distribution distribution : {Distribution{}, {Distribution::Kind::dropout, 0.2}}) {
      const Numbers values = draw(backend(), DType::f64, shape, distribution, 1, 0);
      const bool normal = distribution.kind == Distribution::Kind::normal;
      double mean = 0;
      double squares = 0;
      for (const double value : values) mean += value / n, squares += value * value / n;
      CHECK_NEAR(mean, normal ? 0 : 1, 4 / std::sqrt(n));
      CHECK_NEAR(squares, normal ? 1 : 1.25, 6 / std::sqrt(n));
      CHECK(error(draw(open_backend(Device::cpu, 3), DType::f32, shape, distribution, 1, 0), values) < 1e-5);
      CHECK(error(draw(backend(), DType::f64, {5}, distribution, 1, 0), std::span(values).first(5)) < 1e-14);
      CHECK(draw(backend(), DType::f64, shape, distribution, 2, 0) != values);
      CHECK(draw(backend(), DType::f64, shape, distribution, 1, 1) != values);
    }
  }

  TEST_CASE("shuffled rows are a fair permutation, and a new one each epoch") {
    Arena arena(backend());
    const Tensor position = arena.zeros({}, DType::i64);
    constexpr Index rows = 7;
    constexpr Index epochs = 3000;
    const Tensor orders = arena.allocate({rows, epochs}, DType::i64);
    for (Index epoch = 0; epoch < epochs; ++epoch) {
      backend().shuffled_rows(orders.col_range(epoch, 1), rows, 1, position);
      backend().increment(position, rows);
    }
    const Numbers drawn = read(backend(), orders);
    Numbers first_pairs(rows * rows);
    for (Index epoch = 0; epoch < epochs; ++epoch) {
      const auto order = std::span(drawn).subspan(epoch * rows, rows);
      REQUIRE(std::ranges::is_permutation(order, Numbers{0, 1, 2, 3, 4, 5, 6}));
      first_pairs[static_cast<Index>(order[0] * rows + order[1])] += 1;
    }
    constexpr double expected = epochs / 42.0;
    double chi_square = -rows * expected;  // the seven pairs of a row with itself cannot occur
    for (const double count : first_pairs) chi_square += (count - expected) * (count - expected) / expected;
    CHECK(chi_square < 75);  // the 99.9% point for 41 degrees of freedom
  }

  TEST_CASE("an arena repeats its addresses after a rewind, and refuses the impossible") {
    Arena arena(backend());
    const auto addresses = [&] {
      arena.rewind();
      std::vector<void*> all;
      for (const Index size : {3, 100'000, 17, 40'000, 0, 9000})
        all.push_back(arena.allocate({size}, DType::f64).data());
      return all;
    };
    const std::vector<void*> first = addresses();
    const Index reserved = arena.reserved_bytes();
    CHECK(addresses() == first);
    CHECK(arena.reserved_bytes() == reserved);
    CHECK_FAILS(DeviceError, "needs 8000.00 GB", arena.allocate({1'000'000, 1'000'000}, DType::f64));
    CHECK_FAILS(DeviceError, "would not fit", arena.allocate({Index{1} << 40, Index{1} << 40}, DType::f64));
    CHECK_FAILS(InputError, "-1 x 2", arena.allocate({-1, 2}, DType::f64));
  }
}

}  // namespace
}  // namespace tapegp::testing
