#include <algorithm>
#include <cerrno>
#include <numeric>
#include <utility>

#include <tapegp/engine/require.hpp>
#include <tapegp/io/text_lines.hpp>

namespace tapegp {
namespace {

int leave_open(std::FILE* /*file*/) { return 0; }

bool is_ascii(std::string_view bytes) {
  return (std::accumulate(bytes.begin(), bytes.end(), char{}, std::bit_or<>()) & 0x80) == 0;
}

}  // namespace

TextLines::TextLines(const std::string& path, std::string encoding)
    : name_(path == "-" ? "standard input" : path),
      encoding_(std::move(encoding)),
      file_(path == "-" ? stdin : std::fopen(path.c_str(), "rb"), path == "-" ? leave_open : std::fclose) {
  if (!file_)
    throw InputError(fmt::format("{} cannot be opened: {}", path, std::generic_category().message(errno)));
}

Line TextLines::next() {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::size_t end = text_.find('\n', start_);
  while (end == std::string::npos) {
    if (ended_) return {lines_, {}};
    text_.erase(0, std::exchange(start_, 0));
    const std::size_t searched = text_.size();
    require(searched <= longest_row, "{}, line {}: it is longer than the limit of {} MB", name_, lines_ + 1,
            longest_row >> 20);
    read_block();
    end = text_.find('\n', searched);
  }
  std::string_view line = std::string_view(text_).substr(start_, end + 1 - start_);
  start_ = end + 1;
  if (lines_ == 0 && line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  return {++lines_, line};
}

void TextLines::read_block() {
  constexpr std::size_t block = std::size_t{64} << 10;
  const std::size_t left_over = undecoded_.size();
  undecoded_.resize(left_over + block);
  undecoded_.resize(left_over + std::fread(&undecoded_[left_over], 1, block, file_.get()));
  require(std::ferror(file_.get()) == 0, "{} cannot be read; is it a folder?", name_);
  ended_ = undecoded_.size() < left_over + block;
  if (!decoder_) start_decoding();

  const std::string decoded = decode();
  require(!decoded.contains('\0'),
          "{} is not text in {}; save it as CSV, or give its `encoding`, such as UTF-16LE", name_, encoding_);
  for (std::string_view rest = decoded; !rest.empty();) {
    if (std::exchange(after_return_, false) && rest[0] == '\n') rest.remove_prefix(1);
    const std::string_view part = rest.substr(0, rest.find('\r'));
    text_ += part;
    after_return_ = part.size() < rest.size();
    if (after_return_) text_ += '\n';
    rest.remove_prefix(part.size() + (after_return_ ? 1 : 0));
  }
  if (ended_ && !text_.ends_with('\n')) text_ += '\n';
}

void TextLines::start_decoding() {
  const auto begins = [&](std::string_view mark) { return undecoded_.starts_with(mark); };
  require(!begins("PK\x03\x04") && !begins("\xD0\xCF\x11\xE0"),
          "{} is a spreadsheet or a zip archive; save the table as CSV", name_);
  require(!begins("\x1F\x8B"), "{} is compressed; unpack it, or pipe it in with zcat and give - as the file",
          name_);
  require(!begins("\x89TAPEGP"), "{} is a model file, where a table was expected", name_);
  if (encoding_.empty()) encoding_ = begins("\xFF\xFE") || begins("\xFE\xFF") ? "UTF-16" : "UTF-8";
  iconv_t decoder = iconv_open("UTF-8", encoding_.c_str());
  require<OptionError>(reinterpret_cast<std::intptr_t>(decoder) != -1,
                       "the encoding '{}' is unknown; `iconv -l` lists them", encoding_);
  decoder_.reset(decoder);
}

std::string TextLines::decode() {
  if (encoding_ == "UTF-8" && is_ascii(undecoded_))
    return std::exchange(undecoded_, {});  // five times as fast
  std::string decoded(4 * undecoded_.size(), '\0');
  char* from = undecoded_.data();
  char* to = decoded.data();
  std::size_t unread = undecoded_.size();
  std::size_t room = decoded.size();
  const bool invalid =
      iconv(decoder_.get(), &from, &unread, &to, &room) == std::string::npos && (errno != EINVAL || ended_);
  decoded.resize(decoded.size() - room);
  require(!invalid,
          "{}, line {}: this is not text in {}; save it as CSV in UTF-8, or give its `encoding`, such as "
          "windows-1252",
          name_, lines_ + 1 + std::ranges::count(decoded, '\n'), encoding_);
  undecoded_.erase(0, undecoded_.size() - unread);
  return decoded;
}

}  // namespace tapegp
