// oneTBB: its algorithms with their default partitioner, which is meant for uneven items too.

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/enumerable_thread_specific.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/parallel_sort.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>

#include <functional>

#include "work.hpp"

namespace {

using Range = tbb::blocked_range<size_t>;

// The copy of `body` tells the compiler that no item changes what it captures.
template <class Body>
void walk(const Range& range, Body body) {
  for (size_t at = range.begin(), end = range.end(); at < end; ++at) body(at);
}

struct Tbb {
  template <class Body>
  static void for_each(size_t len, Body body) {
    tbb::parallel_for(Range(0, len), [&](const Range& range) { walk(range, body); });
  }

  template <class Body>
  static void for_each_uneven(size_t len, Body body) {
    for_each(len, body);
  }

  template <class Body>
  static void for_each_inner(size_t len, Body body) {
    for_each(len, body);
  }

  template <class Op>
  static Sample enter(Op op) {
    return op();
  }

  template <class A, class B>
  static void join(A a, B b) {
    tbb::parallel_invoke(a, b);
  }

  static void count_in_tasks(vector<uint64_t>& cells) {
    tbb::task_group group;
    for (uint64_t& cell : cells) group.run([&cell] { ++cell; });
    group.wait();
  }

  template <class Term>
  static uint32_t sum(size_t len, Term term) {
    auto add = [&](const Range& range, uint32_t total) {
      walk(range, [&](size_t at) { total += term(at); });
      return total;
    };
    return tbb::parallel_reduce(Range(0, len), uint32_t{0}, add, std::plus<uint32_t>());
  }

  template <class Make, class Body, class Merge>
  static auto fold(size_t len, Make make, Body body, Merge merge) {
    tbb::enumerable_thread_specific<decltype(make())> parts(make);
    tbb::parallel_for(Range(0, len), [&](const Range& range) {
      auto& part = parts.local();
      walk(range, [&](size_t at) { body(part, at); });
    });
    std::optional<decltype(make())> whole;
    for (auto& part : parts) gather(whole, part, merge);
    return std::move(*whole);
  }

  static void sort(vector<uint64_t>& values, bool stable) {
    check(!stable, "oneTBB has no stable sort");
    tbb::parallel_sort(values.begin(), values.end());
  }
};

}  // namespace

int main(int argc, char** argv) {
  const Request request(argc, argv);
  // The limit alone gives no more threads than there are cores.
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism, request.threads);
  tbb::task_arena arena(request.threads);
  print(arena.execute([&] { return sample<Tbb>(request); }));
}
