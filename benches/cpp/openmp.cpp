// OpenMP: `parallel for` for loops, with `dynamic` for uneven items, and tasks for the rest. Sorts
// are those of libstdc++'s parallel mode, which runs on OpenMP.

#include <omp.h>

#include <parallel/algorithm>

#include "work.hpp"

namespace {

struct OpenMp {
  template <class Body>
  static void for_each(size_t len, Body body) {
#pragma omp parallel for schedule(static) firstprivate(body)
    for (size_t at = 0; at < len; ++at) body(at);
  }

  template <class Body>
  static void for_each_uneven(size_t len, Body body) {
#pragma omp parallel for schedule(dynamic) firstprivate(body)
    for (size_t at = 0; at < len; ++at) body(at);
  }

  // A nested `parallel for` would run on one thread.
  template <class Body>
  static void for_each_inner(size_t len, Body body) {
#pragma omp taskloop firstprivate(body)
    for (size_t at = 0; at < len; ++at) body(at);
  }

  // Runs `op` where it can start tasks.
  template <class Op>
  static Sample enter(Op op) {
    Sample result;
#pragma omp parallel
#pragma omp single
    result = op();
    return result;
  }

  template <class A, class B>
  static void join(A a, B b) {
#pragma omp task firstprivate(b)
    b();
    a();
#pragma omp taskwait
  }

  static void count_in_tasks(vector<uint64_t>& cells) {
    for (uint64_t* cell = cells.data(); cell != cells.data() + cells.size(); ++cell) {
#pragma omp task firstprivate(cell)
      ++*cell;
    }
#pragma omp taskwait
  }

  template <class Term>
  static uint32_t sum(size_t len, Term term) {
    uint32_t total = 0;
#pragma omp parallel for schedule(static) reduction(+ : total) firstprivate(term)
    for (size_t at = 0; at < len; ++at) total += term(at);
    return total;
  }

  // An array `reduction` would put each thread's table on its stack.
  template <class Make, class Body, class Merge>
  static auto fold(size_t len, Make make, Body body, Merge merge) {
    std::optional<decltype(make())> whole;
#pragma omp parallel
    {
      auto part = make();
#pragma omp for schedule(static) nowait
      for (size_t at = 0; at < len; ++at) body(part, at);
#pragma omp critical
      gather(whole, part, merge);
    }
    return std::move(*whole);
  }

  static void sort(vector<uint64_t>& values, bool stable) {
    if (stable) {
      __gnu_parallel::stable_sort(values.begin(), values.end());
    } else {
      __gnu_parallel::sort(values.begin(), values.end());
    }
  }
};

// The operations in one timed call, as in `speed/libraries/primitive.rs`.
constexpr int kBatch = 1000;

template <class Operation>
void repeat(Operation operation) {
  for (int done = 0; done < kBatch; ++done) operation();
}

// Fails unless the team has as many threads as were asked for.
template <class Member>
void team(int threads, Member member) {
#pragma omp parallel
  {
    check(omp_get_num_threads() == threads, "the team is too small");
    member();
  }
}

void barrier() {
#pragma omp barrier
}

void team_loop() {
#pragma omp for schedule(static)
  for (size_t at = 0; at < 64; ++at) opaque(at);
}

void two_items() {
  OpenMp::for_each(2, [](size_t at) { opaque(at); });
}

Sample sample_any(const Request& request) {
  auto batches = [&](auto batch) { return back_to_back(request.time, batch).per(kBatch); };
  auto in_team = [&](auto step) {
    return batches([&] { team(request.threads, [&] { repeat(step); }); });
  };
  if (request.work == "barrier") return in_team([] { barrier(); });
  if (request.work == "team-loop") return in_team([] { team_loop(); });
  if (request.work == "two-items") return batches([] { repeat(two_items); });
  if (request.work == "region") {
    return batches([&] { repeat([&] { team(request.threads, [] {}); }); });
  }
  return sample<OpenMp>(request);
}

}  // namespace

int main(int argc, char** argv) {
  const Request request(argc, argv);
  omp_set_num_threads(request.threads);
  print(sample_any(request));
}
