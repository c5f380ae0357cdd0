// fit_arrays TABLE MODEL OTHER: fits a table's numbers as plain arrays, and saves that model. Then it prints
// the ends of each row's interval by it, and by another model file. The Python tests compare their own with
// these.
#include <cstdio>
#include <print>

#include <tapegp/tapegp.hpp>

int main(int /*argc*/, char** argv) try {
  const tapegp::Dataset rows = tapegp::read_table(argv[1]).rows;
  const tapegp::CalibratedModel model = tapegp::fit(rows.x(), rows.y);
  tapegp::save(argv[2], model);
  const auto own = model.predict(rows.x());
  const auto other = tapegp::load_calibrated_model(argv[3]).predict(rows.x());
  for (tapegp::Index i = 0; i < rows.rows(); ++i)
    std::println("{} {} {} {}", own.lower[i], own.upper[i], other.lower[i], other.upper[i]);
} catch (const std::exception& error) {
  (void)std::fputs(error.what(), stderr);
  return 1;
}
