// Taskflow's graph and pipeline.
#include <taskflow/taskflow.hpp>
// It needs the header above.
#include <taskflow/algorithm/pipeline.hpp>

#include "flow.hpp"

static void pipeline(Request& request, tf::Executor& executor) {
    std::vector<Request::Value> lines(4 * request.threads);
    auto read = [&](tf::Pipeflow& flow) {
        if (flow.token() == request.count) return flow.stop();
        lines[flow.line()].value = request.stage(flow.token(), 1);
    };
    auto step = [&](tf::Pipeflow& flow) {
        lines[flow.line()].value = request.stage(lines[flow.line()].value, 8);
    };
    auto write = [&](tf::Pipeflow& flow) { request.write(lines[flow.line()].value); };
    tf::Pipeline stages(lines.size(), tf::Pipe{tf::PipeType::SERIAL, std::move(read)},
                        tf::Pipe{tf::PipeType::PARALLEL, std::move(step)},
                        tf::Pipe{tf::PipeType::SERIAL, std::move(write)});
    tf::Taskflow taskflow;
    taskflow.composed_of(stages);
    request.time([&] {
        stages.reset();
        executor.run(taskflow).wait();
    });
}

static void graph(Request& request, tf::Executor& executor) {
    tf::Taskflow taskflow;
    std::vector<tf::Task> nodes;
    for (size_t at = 0; at < request.count; ++at) {
        nodes.push_back(taskflow.emplace([&request, at] { request.visit(at); }));
    }
    for (auto [from, to] : request.edges) nodes[from].precede(nodes[to]);
    request.time([&] { executor.run(taskflow).wait(); });
}

int main() {
    Request request;
    tf::Executor executor(request.threads);
    request.work == "graph" ? graph(request, executor) : pipeline(request, executor);
}
