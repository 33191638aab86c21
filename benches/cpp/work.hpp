// The work that both C++ libraries do, by the names that `speed/programs/cpp.rs` gives it.
//
// A library has what `Sequential` has, and `enter`, `count_in_tasks` and `sort`.
#pragma once

#include "fork.hpp"
#include "kernels.hpp"
#include "loops.hpp"
#include "reduction.hpp"

template <class L>
Sample tasks(const Request& request) {
  vector<uint64_t> cells(request.count());
  uint64_t calls = 0;
  const Sample sample = back_to_back(request.time, [&] {
    L::count_in_tasks(cells);
    ++calls;
  });
  for (const uint64_t count : cells) check(count == calls);
  return sample;
}

template <class L>
Sample random_sort(const Request& request) {
  const auto values = tabulate(4'000'000, [](size_t at) { return churn(2 * at, 3); });
  return sorting(request.time, values, [&](auto& copy) { L::sort(copy, request.count()); });
}

template <class L>
Sample sample(const Request& request) {
  const std::string& work = request.work;
  if (work == "axpy") return axpy<L>(request);
  if (work == "uneven") return uneven<L>(request);
  if (work == "nested") return nested<L>(request);
  if (work == "decoder") return decoder<L>(request);
  if (work == "callers") return callers<L>(request);
  if (work == "gap") return after_gaps<L>(request);
  if (work == "bodies") return bodies<L>(request);
  if (work == "matrix") return matrix<L>(request);
  if (work == "sparse") return sparse<L>(request);
  if (work == "sum") return sum<L>(request);
  if (work == "histogram") return histogram<L>(request);
  if (work == "levels") return levels<L>(request);
  if (work == "sort") return random_sort<L>(request);
  return L::enter([&] { return work == "tasks" ? tasks<L>(request) : forks<L>(request); });
}
