// Synthetic work of a known length, and synthetic input, as in `common/work/churn.rs`.
#pragma once

#include "sample.hpp"

[[gnu::noinline]] inline uint64_t churn(uint64_t seed, uint64_t steps) {
  uint64_t state = seed | 1;
  while (steps-- > 0) state = (state ^ state >> 29) * 0x2545F4914F6CDD1D;
  return state;
}

inline size_t scatter(size_t index) { return churn(2 * index, 3) >> 32; }

// From 0 to 1.
inline float fraction(size_t index) { return static_cast<float>(scatter(index) % 1024) / 1024; }

template <class Make>
auto tabulate(size_t len, Make make) {
  vector<decltype(make(len))> values;
  values.reserve(len);
  for (size_t at = 0; at < len; ++at) values.push_back(make(at));
  return values;
}

inline vector<uint32_t> random_below(size_t len, uint32_t below) {
  return tabulate(len, [&](size_t at) { return static_cast<uint32_t>(scatter(at) * below >> 32); });
}
