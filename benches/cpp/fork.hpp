// The work of `common/work/fork.rs`.
#pragma once

#include <array>
#include <memory>
#include <utility>

#include "churn.hpp"
#include "sequential.hpp"

// The sum of the results of a join.
template <class L, class A, class B>
uint64_t both(A a, B b) {
  uint64_t left, right;
  L::join([&] { left = a(); }, [&] { right = b(); });
  return left + right;
}

template <class L>
uint64_t fib(uint64_t n) {
  if (n < 2) return opaque(n);
  return both<L>([=] { return fib<L>(n - 1); }, [=] { return fib<L>(n - 2); });
}

struct Node {
  explicit Node(size_t levels, size_t place = 1) : value(levels) {
    if (levels == 1) return;
    Node left(levels - 1, 2 * place), right(levels - 1, 2 * place + 1);
    if (scatter(place) % 2) std::swap(left, right);
    children.reset(new std::array<Node, 2>{std::move(left), std::move(right)});
  }

  uint64_t value;
  std::unique_ptr<std::array<Node, 2>> children;
};

template <class L>
uint64_t tree_sum(const Node& node) {
  if (!node.children) return node.value;
  const auto& children = *node.children;
  return node.value + both<L>([&] { return tree_sum<L>(children[0]); },
                              [&] { return tree_sum<L>(children[1]); });
}

template <class L>
uint64_t search(uint64_t seed) {
  const uint64_t state = churn(seed, 64);
  if ((state >> 32) % 1000 >= 495) return 1;
  return 1 + both<L>([=] { return search<L>(state); }, [=] { return search<L>(~state); });
}

template <class L>
uint64_t forest(size_t start, size_t end) {
  if (end - start == 1) return search<L>(scatter(start));
  const size_t middle = (start + end) / 2;
  return both<L>([=] { return forest<L>(start, middle); }, [=] { return forest<L>(middle, end); });
}

// Partitions around the last value, and returns where that ends up.
inline size_t partition(uint64_t* values, size_t len) {
  const uint64_t pivot = values[len - 1];
  size_t low = 0;
  for (size_t at = 0; at < len - 1; ++at) {
    const bool is_low = values[at] < pivot;
    std::swap(values[at], values[low]);
    low += is_low;
  }
  std::swap(values[low], values[len - 1]);
  return low;
}

inline void insertion_sort(uint64_t* values, size_t len) {
  for (size_t next = 1; next < len; ++next) {
    const uint64_t value = values[next];
    size_t at = next;
    for (; at > 0 && values[at - 1] > value; --at) values[at] = values[at - 1];
    values[at] = value;
  }
}

template <class L>
void quicksort(uint64_t* values, size_t len) {
  if (len <= 32) return insertion_sort(values, len);
  const size_t pivot = partition(values, len);
  L::join([=] { quicksort<L>(values, pivot); },
          [=] { quicksort<L>(values + pivot + 1, len - pivot - 1); });
}

template <class L>
Sample forks(const Request& request) {
  const size_t count = request.count();
  auto compared = [&](auto call) {
    return checked(request.time, call(Sequential{}), [&] { return call(L{}); });
  };
  if (request.work == "fib") {
    return compared([&](auto library) { return fib<decltype(library)>(opaque(count)); });
  }
  if (request.work == "tree") {
    const Node tree(count);
    return compared([&](auto library) { return tree_sum<decltype(library)>(*opaque(&tree)); });
  }
  if (request.work == "leaves") {
    auto leaf = [&](uint64_t seed) {
      return [seed, steps = request.steps(count)] { return churn(opaque(seed), steps); };
    };
    return compared([&](auto library) { return both<decltype(library)>(leaf(1), leaf(2)); });
  }
  if (request.work == "search") {
    return compared([&](auto library) { return forest<decltype(library)>(0, opaque(count)); });
  }
  check(request.work == "quicksort", "there is no such work");
  const auto values = tabulate(count, [](size_t at) -> uint64_t { return scatter(at); });
  return sorting(request.time, values, [](auto& copy) { quicksort<L>(copy.data(), copy.size()); });
}
