// The work of `common/work/kernels.rs`.
#pragma once

#include <array>
#include <cmath>

#include "loops.hpp"

template <class L>
Sample bodies(const Request& request) {
  using Vector = std::array<double, 3>;
  struct Body {
    double x, y, z, mass;
  };
  const auto all = tabulate(request.count(), [](size_t at) {
    return Body{fraction(4 * at), fraction(4 * at + 1), fraction(4 * at + 2), fraction(4 * at + 3)};
  });
  auto acceleration = [&](Body body) {
    Vector sum{};
    for (const Body& other : all) {
      const double dx = other.x - body.x, dy = other.y - body.y, dz = other.z - body.z;
      const double squared = dx * dx + dy * dy + dz * dz + 1e-4;
      const double pull = other.mass / (squared * std::sqrt(squared));
      sum = {sum[0] + pull * dx, sum[1] + pull * dy, sum[2] + pull * dz};
    }
    return sum;
  };
  return filling<L>(request.time, vector<Vector>(all.size()), [&](auto library, auto& cells) {
    library.for_each(cells.size(), [&](size_t at) { cells[at] = acceleration(all[at]); });
  });
}

constexpr size_t kSide = 32;
using Block = std::array<std::array<float, kSide>, kSide>;

inline void add_product(const Block& a, const Block& b, Block& __restrict product) {
  for (size_t y = 0; y < kSide; ++y) {
    for (size_t step = 0; step < kSide; ++step) {
      for (size_t x = 0; x < kSide; ++x) product[y][x] += a[y][step] * b[step][x];
    }
  }
}

template <class L>
Sample matrix(const Request& request) {
  const size_t across = request.count() / kSide, count = across * across;
  auto block = [](size_t at) {
    Block block;
    for (size_t y = 0; y < kSide; ++y) {
      for (size_t x = 0; x < kSide; ++x) block[y][x] = fraction((at * kSide + y) * kSide + x);
    }
    return block;
  };
  const auto a = tabulate(count, block);
  const auto b = tabulate(count, [&](size_t at) { return block(count + at); });
  return filling<L>(request.time, vector<Block>(count), [&](auto library, auto& cells) {
    library.for_each(count, [&](size_t at) {
      cells[at] = {};
      for (size_t step = 0; step < across; ++step) {
        add_product(a[at / across * across + step], b[step * across + at % across], cells[at]);
      }
    });
  });
}

template <class L>
Sample sparse(const Request& request) {
  struct Entry {
    uint32_t column;
    float value;
  };
  const size_t side = request.count();
  vector<size_t> starts{0};
  for (size_t row = 0; row < side; ++row) {
    starts.push_back(starts[row] + 5 * side / ((row + 1) * 7919 % side + 1));
  }
  const auto entries = tabulate(starts[side], [&](size_t at) {
    return Entry{static_cast<uint32_t>(scatter(at) % side), fraction(at)};
  });
  const auto xs = tabulate(side, fraction);
  return filling<L>(request.time, vector<float>(side, -1), [&](auto library, auto& ys) {
    library.for_each(side, [&](size_t row) {
      float sum = 0;
      for (size_t at = starts[row]; at < starts[row + 1]; ++at) {
        sum += entries[at].value * xs[entries[at].column];
      }
      ys[row] = sum;
    });
  });
}
