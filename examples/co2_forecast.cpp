// co2_forecast FILE: fits the Mauna Loa record before 2010, and forecasts five years. FILE is a CSV with a
// header and two columns, the decimal date and the monthly mean in ppm, from NOAA GML and the Scripps
// Institution of Oceanography.
#include <iostream>

#include <tapegp/tapegp.hpp>

using namespace tapegp;

int main(int argc, char** argv) try {
  if (argc != 2) throw Error("give the CSV file");
  const Dataset record = read_table(argv[1]).rows;
  const auto between = [&](double from, double to) {
    std::vector<Index> rows;
    for (Index i = 0; i < record.rows(); ++i) {
      if (record.x()(i, 0) >= from && record.x()(i, 0) < to) rows.push_back(i);
    }
    return record.take(rows);
  };
  const Dataset past = between(0, 2010);
  const Dataset future = between(2010, 2015);

  // A trend, a yearly cycle that changes slowly, and the weather.
  const Model model =
      train(past.x(), past.y,
            {.model = ModelKind::gp, .kernel = parse_kernel("rbf + periodic(period=1) * rbf + matern12")});
  for (const auto& entry : model.parameters().entries())
    std::cout << entry.name << " = " << model.parameters().get(entry.parameter)[0] << '\n';

  // The future is not exchangeable with the past, so conformal intervals would promise nothing here.
  const Prediction p = model.predict(future.x());
  std::cout << "RMSE " << measure(future.y, p.mean, p.sd, gaussian_intervals(p.mean, p.sd, 0.1), 0.1).rmse
            << " ppm\n";
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
