#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace tapegp {

/// Replaces a file by these parts. Whatever goes wrong, it is afterwards either the old file or the whole new
/// one.
void write_atomically(const std::string& path, std::initializer_list<std::string_view> parts);

/// For before long work: throws if the path cannot be written, or is one of the files to `spare`.
void require_writable(const std::string& path, std::initializer_list<std::string> spare = {});

}  // namespace tapegp
