#pragma once

#include <tapegp/io/container.hpp>
#include <tapegp/models/options.hpp>

namespace tapegp {

/// Rewrites a file of format 1 or 2 as the present one would have it. Nothing else knows of those formats.
void migrate(Container& container, const LoadOptions& options);

}  // namespace tapegp
