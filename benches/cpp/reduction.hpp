// The work of `reduction.rs` and `levels.rs` in `common/work`.
#pragma once

#include <array>
#include <atomic>

#include "churn.hpp"
#include "sequential.hpp"

template <class L>
Sample sum(const Request& request) {
  const auto xs = random_below(request.count(), 9), ys = random_below(request.count(), 10);
  auto call = [&](auto library) {
    const uint32_t *x = opaque(xs.data()), *y = opaque(ys.data());
    return library.sum(xs.size(), [=](size_t at) { return x[at] * y[at]; });
  };
  return checked(request.time, call(Sequential{}), [&] { return call(L{}); });
}

template <class L>
Sample histogram(const Request& request) {
  const size_t bins = request.count();
  const auto indices = random_below(16'000'000, bins);
  auto call = [&](auto library) {
    return library.fold(
        indices.size(), [&] { return vector<size_t>(bins); },
        [&](auto& table, size_t at) { ++table[indices[at]]; },
        [&](auto& whole, auto& part) {
          for (size_t bin = 0; bin < bins; ++bin) whole[bin] += part[bin];
        });
  };
  return checked(request.time, call(Sequential{}), [&] { return call(L{}); });
}

constexpr size_t kDegree = 4;
using Edges = std::array<uint32_t, kDegree>;

template <class L>
vector<uint32_t> distances(const vector<Edges>& graph) {
  constexpr uint32_t kUnseen = UINT32_MAX;
  constexpr auto kRelaxed = std::memory_order_relaxed;
  vector<std::atomic<uint32_t>> found(graph.size());
  for (size_t at = 1; at < found.size(); ++at) found[at].store(kUnseen, kRelaxed);
  vector<uint32_t> frontier{0};
  for (uint32_t level = 1; !frontier.empty(); ++level) {
    auto expand = [&](auto& next, size_t at) {
      for (const uint32_t to : graph[frontier[at]]) {
        uint32_t seen = found[to].load(kRelaxed);
        if (seen == kUnseen && found[to].compare_exchange_strong(seen, level, kRelaxed)) {
          next.push_back(to);
        }
      }
    };
    auto append = [](auto& whole, auto& part) {
      whole.insert(whole.end(), part.begin(), part.end());
    };
    frontier = L::fold(frontier.size(), [] { return vector<uint32_t>(); }, expand, append);
  }
  return tabulate(found.size(), [&](size_t at) { return found[at].load(kRelaxed); });
}

template <class L>
Sample levels(const Request& request) {
  const size_t vertices = request.count();
  const auto graph = tabulate(vertices, [&](size_t from) {
    Edges edges;
    for (size_t at = 0; at < kDegree; ++at) edges[at] = scatter(from * kDegree + at) % vertices;
    return edges;
  });
  return checked(request.time, distances<Sequential>(graph), [&] { return distances<L>(graph); });
}
