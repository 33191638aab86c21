// The work of `flow/work.rs`, for its contestants in C++.
#pragma once

#include <chrono>
#include <cstdint>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

[[gnu::noinline]] inline uint64_t churn(uint64_t value, uint64_t steps) {
    for (uint64_t step = 0; step < steps; ++step) value = (value ^ value >> 29) * 0x9E3779B97F4A7C15;
    return value;
}

// A row, as it comes on standard input.
struct Request {
    struct alignas(64) Value {
        uint64_t value = 0;
    };

    std::string work;
    size_t threads, count;
    uint64_t steps;
    std::vector<std::pair<size_t, size_t>> edges;
    std::vector<long> inputs;
    std::vector<Value> values;
    bool sleeps;
    // Its writes must not slow the threads that read the rest.
    alignas(64) uint64_t digest = 0;

    Request() {
        std::cin >> work >> threads >> count >> steps;
        sleeps = work == "sleeping";
        if (work != "graph") return;
        inputs.assign(count, -1);
        values.resize(count);
        for (size_t from, to; std::cin >> from >> to;) {
            edges.emplace_back(from, to);
            inputs[to] = from;
        }
    }

    uint64_t stage(uint64_t value, uint64_t cost) const {
        if (!sleeps) return churn(value, cost * steps);
        std::this_thread::sleep_for(std::chrono::milliseconds(std::max<uint64_t>(cost, 2)));
        return value;
    }

    void write(uint64_t value) { digest = (digest << 7 | digest >> 57) ^ stage(value, 1); }

    void visit(size_t at) {
        values[at].value = churn((inputs[at] < 0 ? 0 : values[inputs[at]].value) + at, steps);
    }

    // Calls `run` once to warm up and then for 50 ms, and prints a call's seconds and its result.
    template <class Run> void time(Run run) {
        using clock = std::chrono::steady_clock;
        run();
        double calls = 0;
        auto start = clock::now();
        for (; clock::now() - start < std::chrono::milliseconds(50); ++calls) {
            digest = 0;
            run();
        }
        std::chrono::duration<double> taken = clock::now() - start;
        for (auto& value : values) digest ^= value.value;
        std::cout << taken.count() / calls << ' ' << digest << '\n';
    }
};
