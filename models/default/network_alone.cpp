#include <tapegp/models/corrections/quantile_training.hpp>
#include <tapegp/models/default/network_alone.hpp>
#include <tapegp/models/default/networks.hpp>

namespace tapegp {

Predictor train_network_alone(MatrixView x, std::span<const double> y, const ModelOptions& options) {
  std::vector<Scaler> scalers;
  for (Index j = 0; j < x.cols; ++j) scalers.push_back(Scaler::of(x, j));
  NetworkTraining training = network_training(x.rows, x.cols, default_policy.small_network, options);
  training.held = x.rows - x.rows % FoldNetworks::folds;
  const CrossFittedNetwork trained = train_quantile_network(
      column_major(standardise(x, scalers), x.cols), y, std::vector<double>(x.rows, 1), training, 1,
      {.device = options.device, .threads = options.threads, .seed = options.seed});
  return [scalers, network = trained.network, threads = options.threads](MatrixView queries) {
    return Prediction::of_quantiles(
        network->quantiles(column_major(standardise(queries, scalers), queries.cols), threads));
  };
}

}  // namespace tapegp
