// oneTBB's `parallel_pipeline` and flow graph.
#include <oneapi/tbb.h>

#include <deque>

#include "flow.hpp"

static void pipeline(Request& request) {
    using tbb::filter_mode, tbb::make_filter;
    request.time([&] {
        alignas(64) uint64_t next = 0;
        auto read = [&](tbb::flow_control& control) -> uint64_t {
            if (next < request.count) return request.stage(next++, 1);
            control.stop();
            return 0;
        };
        auto step = [&](uint64_t value) { return request.stage(value, 8); };
        auto write = [&](uint64_t value) { request.write(value); };
        tbb::parallel_pipeline(4 * request.threads,
                               make_filter<void, uint64_t>(filter_mode::serial_in_order, read) &
                                   make_filter<uint64_t, uint64_t>(filter_mode::parallel, step) &
                                   make_filter<uint64_t, void>(filter_mode::serial_in_order, write));
    });
}

static void graph(Request& request) {
    using namespace tbb::flow;
    tbb::flow::graph graph;
    std::deque<continue_node<continue_msg>> nodes;
    for (size_t at = 0; at < request.count; ++at) {
        nodes.emplace_back(graph, [&request, at](const continue_msg&) { request.visit(at); });
    }
    for (auto [from, to] : request.edges) make_edge(nodes[from], nodes[to]);
    request.time([&] {
        nodes[0].try_put(continue_msg());
        graph.wait_for_all();
    });
}

int main() {
    Request request;
    tbb::global_control limit(tbb::global_control::max_allowed_parallelism, request.threads);
    tbb::task_arena arena(request.threads);
    arena.execute([&] { request.work == "graph" ? graph(request) : pipeline(request); });
}
