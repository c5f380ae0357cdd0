// The kernels, for the host compiler.
// NOLINTBEGIN(bugprone-suspicious-include)
#include <tapegp/cuda/covariance.cu>
#include <tapegp/cuda/kernels.cu>
// NOLINTEND(bugprone-suspicious-include)
