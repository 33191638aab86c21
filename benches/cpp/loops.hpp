// The work of `common/work/loops.rs`.
#pragma once

#include <thread>

#include "churn.hpp"
#include "sequential.hpp"

// The items of a loop whose length is given as a time.
constexpr size_t kSmallItems = 100;

// Times `fill(library, cells)`, and checks that it overwrites the cells as sequential code does.
template <class L, class Cells, class Fill>
Sample filling(Nanos time, Cells blank, Fill fill) {
  Cells cells = blank, expected = blank;
  const Sample sample = back_to_back(time, [&] { fill(L{}, *opaque(&cells)); });
  fill(L{}, blank);
  fill(Sequential{}, expected);
  check(blank == expected);
  return sample;
}

// Cells to which each call of a loop adds `item(index)`.
template <class Item>
struct Totals {
  Totals(size_t len, Item item) : cells(len), item(item) {}

  // The body of one more call.
  auto next() {
    ++calls;
    return [cells = cells.data(), item = item](size_t at) { cells[at] += item(at); };
  }

  void verify() const {
    for (size_t at = 0; at < cells.size(); ++at) check(cells[at] == item(at) * calls);
  }

  vector<uint64_t> cells;
  Item item;
  uint64_t calls = 0;
};

template <class L>
Sample axpy(const Request& request) {
  const size_t len = request.count();
  const auto xs = tabulate(len, [](size_t at) { return static_cast<float>(at % 3); });
  vector<float> ys(len);
  long calls = 0;
  auto call = [&] {
    const float a = opaque(0.5f), *x = opaque(xs.data());
    float* y = opaque(ys.data());
    L::for_each(len, [=](size_t at) { y[at] += a * x[at]; });
    ++calls;
  };
  auto sleep = [] { std::this_thread::sleep_for(std::chrono::milliseconds(1)); };
  const bool cold = request.count(1);
  const Sample sample =
      cold ? between_pauses(request.time, sleep, call) : back_to_back(request.time, call);
  const float factor = std::min(calls, 1L << 24) * 0.5f;
  for (size_t at = 0; at < len; ++at) check(ys[at] == factor * xs[at]);
  return sample;
}

template <class L>
Sample uneven(const Request& request) {
  const size_t len = request.count(), first = request.count(2), end = first + request.count(3);
  const uint64_t light = request.steps(request.numbers.at(1));
  const uint64_t heavy = request.steps(request.numbers.at(4));
  Totals totals(len, [=](size_t at) { return churn(at, first <= at && at < end ? heavy : light); });
  const Sample sample = back_to_back(request.time, [&] { L::for_each_uneven(len, totals.next()); });
  totals.verify();
  return sample;
}

template <class L>
Sample nested(const Request& request) {
  const bool even = request.count();
  const uint64_t steps = request.steps(0.5);
  auto row = [&](size_t at) { return vector<uint64_t>(even ? 256 : 5000 / ((at + 1) * (at + 1))); };
  return filling<L>(request.time, tabulate(32, row), [&](auto library, auto& rows) {
    library.for_each_uneven(rows.size(), [&](size_t outer) {
      auto item = [&](size_t inner) { rows[outer][inner] = churn(outer + inner, steps); };
      library.for_each_inner(rows[outer].size(), item);
    });
  });
}

template <class L>
Sample decoder(const Request& request) {
  return filling<L>(request.time, vector<uint64_t>(64), [&](auto library, auto& cells) {
    constexpr double kMicros[] = {2, 12, 4, 50, 3, 25};
    std::fill(cells.begin(), cells.end(), 1);
    for (size_t loop = 0; loop < request.count(); ++loop) {
      const uint64_t steps = request.steps(kMicros[loop % 6] / cells.size());
      uint64_t* cell = cells.data();
      library.for_each(cells.size(), [=](size_t at) { cell[at] = churn(cell[at] ^ at, steps); });
    }
  });
}

template <class L>
Sample callers(const Request& request) {
  constexpr uint64_t kLoops = 25;
  auto item = [steps = request.steps(1)](size_t at) { return churn(at, steps); };
  const auto expected = tabulate(kSmallItems, [&](size_t at) { return item(at) * kLoops; });
  auto caller = [&] {
    Totals totals(kSmallItems, item);
    while (totals.calls < kLoops) L::for_each(kSmallItems, totals.next());
    check(totals.cells == expected);
  };
  return back_to_back(request.time, [&] {
    auto threads = tabulate(request.count(), [&](size_t) { return std::thread(caller); });
    for (auto& thread : threads) thread.join();
  });
}

template <class L>
Sample after_gaps(const Request& request) {
  const Nanos gap = std::chrono::microseconds(request.count());
  auto serial_work = [&] {
    for (const auto start = Clock::now(); since(start) < gap;) {
    }
  };
  Totals totals(kSmallItems, [steps = request.steps(0.2)](size_t at) { return churn(at, steps); });
  auto call = [&] { L::for_each(kSmallItems, totals.next()); };
  const Sample sample = between_pauses(std::max(request.time, gap * 6), serial_work, call);
  totals.verify();
  return sample;
}
