// Prints the seconds that IPS4o takes to sort random integers, given the threads and their number.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <random>
#include <string>
#include <vector>

#include <ips4o.hpp>

int main(int count, char** arguments) {
    if (count != 3) return 2;
    std::vector<uint64_t> values(std::stoul(arguments[2]));
    std::chrono::duration<double> taken;
    // The first round starts the threads.
    for (int round = 0; round < 2; ++round) {
        std::generate(values.begin(), values.end(), std::mt19937_64(round));
        auto start = std::chrono::steady_clock::now();
        ips4o::parallel::sort(values.begin(), values.end(), std::less<>(), std::stoi(arguments[1]));
        taken = std::chrono::steady_clock::now() - start;
    }
    if (!std::is_sorted(values.begin(), values.end())) return 1;
    std::cout << taken.count() << '\n';
}
