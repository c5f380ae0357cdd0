// A file as lines of UTF-8.
#pragma once

#include <iconv.h>

#include <cstdio>
#include <memory>
#include <string>

#include <tapegp/engine/tensor.hpp>

namespace tapegp {

constexpr std::size_t longest_row = std::size_t{16} << 20;  // bytes

struct Line {
  Index number = 0;       ///< from 1
  std::string_view text;  ///< ends in '\n', whatever the file's lines end in; empty after the last
};

class TextLines {
 public:
  /// "-" is standard input. With no encoding given it is UTF-8, or what a byte-order mark declares.
  TextLines(const std::string& path, std::string encoding);

  /// Valid until the next call.
  Line next();
  /// What messages call the file.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  void read_block();
  void start_decoding();
  std::string decode();

  std::string name_;
  std::string encoding_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::unique_ptr<void, int (*)(iconv_t)> decoder_{nullptr, iconv_close};
  std::string undecoded_;
  std::string text_;
  std::size_t start_ = 0;
  Index lines_ = 0;
  bool after_return_ = false;
  bool ended_ = false;
};

}  // namespace tapegp
