#include "data/words.hpp"

#include <fmt/format.h>
#include <iconv.h>

namespace rectiflow {

std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

std::string extension_of(const std::filesystem::path& path) { return lower_case(path.extension().string()); }

bool is_utf8(std::string_view text) {
  std::string copy(text);
  std::wstring wide(text.size(), L'\0');
  char* from = copy.data();
  char* to = reinterpret_cast<char*>(wide.data());
  std::size_t unread = copy.size();
  std::size_t room = wide.size() * sizeof(wchar_t);
  iconv_t converter = iconv_open("WCHAR_T", "UTF-8");
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  return unread == 0;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 40;
  std::size_t length = std::min(text.size(), kLongest);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80) --length;  // Keep characters whole.
  std::string shown(text.substr(0, length));
  const bool valid = is_utf8(shown);
  for (char& c : shown) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < ' ' || byte == 127 || (byte > 127 && !valid)) c = '?';
  }
  return fmt::format("\"{}{}\"", shown, length < text.size() ? "..." : "");
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
}

}  // namespace rectiflow
