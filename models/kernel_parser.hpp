#pragma once

#include <span>
#include <string>
#include <string_view>

#include <tapegp/models/kernel.hpp>

namespace tapegp {

/// Reads an expression such as "rbf(ard) + periodic(period=1, columns=[2]) * (matern32 + constant)". Columns
/// are numbered from 1; if their names are given, they can be named too, and are checked. Throws OptionError,
/// pointing at the place.
KernelRecipe parse_kernel(std::string_view expression, std::span<const std::string> column_names = {});

}  // namespace tapegp
