// Timing one piece of work, as `common/sample.rs` and `common/work/check.rs` do.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <string>
#include <vector>

using std::size_t, std::uint32_t, std::uint64_t, std::vector;
using Clock = std::chrono::steady_clock;
using Nanos = std::chrono::duration<double, std::nano>;

inline void check(bool holds, const char* otherwise = "the result is not the sequential one") {
  if (holds) return;
  std::fprintf(stderr, "%s\n", otherwise);
  std::_Exit(1);
}

// Keeps the compiler from knowing the value, or from leaving it uncomputed.
template <class T>
T opaque(T value) {
  asm volatile("" : : "r"(&value) : "memory");
  return value;
}

// The mean nanoseconds of one call.
struct Sample {
  double wall, cpu;

  Sample per(double count) const { return {wall / count, cpu / count}; }
};

// The command line: THREADS MILLISECONDS PACE WORK NUMBER...
struct Request {
  int threads;
  Nanos time;
  double pace;
  std::string work;
  vector<double> numbers;

  Request(int argc, char** argv) {
    check(argc >= 5, "`cargo bench --bench speed` runs this program");
    threads = std::atoi(argv[1]);
    time = std::chrono::milliseconds(std::atol(argv[2]));
    pace = std::atof(argv[3]);
    work = argv[4];
    for (int at = 5; at < argc; ++at) numbers.push_back(std::atof(argv[at]));
  }

  size_t count(size_t at = 0) const { return numbers.at(at); }
  uint64_t steps(double micros) const { return micros * pace; }
};

inline void print(Sample sample) { std::printf("%f %f\n", sample.wall, sample.cpu); }

inline double cpu_nanos() {
  timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec * 1e9 + now.tv_nsec;
}

inline Nanos since(Clock::time_point start) { return Clock::now() - start; }

// Warms up for half of `time`, then times back-to-back calls for about `time`.
template <class Call>
Sample back_to_back(Nanos time, Call call) {
  const auto warm_up = Clock::now();
  long calls = 0;
  for (; calls == 0 || since(warm_up) < time / 2; ++calls) call();
  if (since(warm_up) < time) calls *= 2;
  const double cpu = cpu_nanos();
  const auto wall = Clock::now();
  for (long done = 0; done < calls; ++done) call();
  return Sample{since(wall).count(), cpu_nanos() - cpu}.per(calls);
}

// The median wall time of `call`, and the mean CPU time of a call and the `pause` before it.
template <class Pause, class Call>
Sample between_pauses(Nanos time, Pause pause, Call call) {
  auto run_for = [&](Nanos time) {
    const auto start = Clock::now();
    const double cpu = cpu_nanos();
    vector<double> walls;
    while (walls.size() < 3 || since(start) < time) {
      pause();
      const auto start = Clock::now();
      call();
      walls.push_back(since(start).count());
    }
    const double each = (cpu_nanos() - cpu) / walls.size();
    std::sort(walls.begin(), walls.end());
    return Sample{walls[walls.size() / 2], each};
  };
  run_for(time / 2);
  return run_for(time);
}

// Times `call`, with the destruction of its result, and checks the last one.
template <class T, class Call>
Sample checked(Nanos time, const T& expected, Call call) {
  std::optional<T> last;
  const Sample sample = back_to_back(time, [&] {
    last.reset();
    last = call();
    opaque(&last);
  });
  check(last == expected);
  return sample;
}

// Times `sort` on copies of `values`, without the copying, and checks the last one.
template <class Sort>
Sample sorting(Nanos time, vector<uint64_t> values, Sort sort) {
  vector<uint64_t> copy;
  auto run_for = [&](Nanos time) {
    Sample total{0, 0};
    long calls = 0;
    for (; calls == 0 || total.wall < time.count(); ++calls) {
      copy = values;
      const double cpu = cpu_nanos();
      const auto wall = Clock::now();
      sort(copy);
      total = {total.wall + since(wall).count(), total.cpu + cpu_nanos() - cpu};
    }
    return total.per(calls);
  };
  run_for(time / 2);
  const Sample sample = run_for(time);
  std::sort(values.begin(), values.end());
  check(copy == values);
  return sample;
}
