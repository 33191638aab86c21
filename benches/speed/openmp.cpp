// OpenMP's side of the team rows. It samples as `sample.rs` does, and prints the same line.
//
//     openmp barrier|loop|region THREADS MILLISECONDS

#include <omp.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>

namespace {

using Clock = std::chrono::steady_clock;

constexpr int kBatch = 1000;

// Returns the number of threads that took part.
int run_batch(const std::string& mode, int threads) {
  const bool barriers = mode == "barrier", loops = mode == "loop";
  int granted = 0;
  for (int region = 0; region < (barriers || loops ? 1 : kBatch); ++region) {
#pragma omp parallel num_threads(threads)
    {
      for (int round = 0; barriers && round < kBatch; ++round) {
#pragma omp barrier
      }
      for (int round = 0; loops && round < kBatch; ++round) {
#pragma omp for schedule(static)
        for (int index = 0; index < 64; ++index) asm volatile("" : : "r"(index) : "memory");
      }
      if (omp_get_thread_num() == 0) granted = omp_get_num_threads();
    }
  }
  return granted;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const std::string mode = argv[1];
  const int threads = std::atoi(argv[2]);
  const std::chrono::microseconds warm_up(500 * std::atol(argv[3]));

  long batches = 0;
  const auto start = Clock::now();
  for (; batches == 0 || Clock::now() - start < warm_up; batches += 2) {
    if (run_batch(mode, threads) != threads) return 1;
  }
  const std::clock_t cpu = std::clock();
  const auto wall = Clock::now();
  for (long batch = 0; batch < batches; ++batch) run_batch(mode, threads);
  const std::chrono::duration<double, std::nano> wall_nanos = Clock::now() - wall;
  const double cpu_nanos = (std::clock() - cpu) * (1e9 / CLOCKS_PER_SEC);
  const double count = static_cast<double>(batches) * kBatch;
  std::printf("%f %f\n", wall_nanos.count() / count, cpu_nanos / count);
}
