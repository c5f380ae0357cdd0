#pragma once

#include <string_view>

#include <tapegp/models/kernels/kernel.hpp>

namespace tapegp {

/// Reads an expression such as "rbf(ard) + periodic(period=1, columns=[2]) * (matern32 + constant)". Columns
/// are numbered from 1, or named, and are looked up by the fit. Throws OptionError, pointing at the place.
KernelRecipe parse_kernel(std::string_view expression);

}  // namespace tapegp
