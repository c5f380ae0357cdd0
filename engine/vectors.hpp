// Long vectors on the host. In ordinary pages, their first use costs more than most work on them.
#pragma once

#include <span>
#include <vector>

#include <tapegp/engine/system.hpp>

namespace tapegp {

/// Empty, with room for `count`.
template <class T = double>
std::vector<T> reserved(Index count) {
  std::vector<T> values;
  values.reserve(count);
  prefer_huge_pages(values.data(), count * sizeof(T));
  return values;
}

template <class T = double>
std::vector<T> filled(Index count, T value = {}) {
  std::vector<T> values = reserved<T>(count);
  values.resize(count, value);
  return values;
}

template <class T>
std::vector<T> copied(std::span<const T> original) {
  std::vector<T> values = reserved<T>(std::ssize(original));
  values.assign(original.begin(), original.end());
  return values;
}

}  // namespace tapegp
