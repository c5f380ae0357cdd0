// Internal: splits text into fields.
#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

struct CsvRecord {
  Index line = 0;  ///< where it ends, counted from 1
  std::vector<std::string> fields;
};

/// Calls `use` with each record of comma-separated UTF-8 text that has a field that is not empty. Spaces
/// around fields are dropped. Messages call the input `name`.
void for_each_csv_record(std::istream& input, const std::string& name,
                         const std::function<void(const CsvRecord&)>& use);

}  // namespace tapegp
