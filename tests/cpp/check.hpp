// Checks and data for the C++ tests.
#pragma once

#include <cstdlib>
#include <iostream>

#include <rfms.hpp>

#define CHECK(...) check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_FAILS(status, words, ...) CHECK(fails(status, words, [&] { static_cast<void>(__VA_ARGS__); }))

inline void check(bool holds, const char *claim, const char *file, int line) {
    if (holds) return;
    std::cerr << file << ':' << line << ": false: " << claim << '\n';
    std::abort();
}

template <class Call> bool fails(rfms_status status, std::string_view words, Call call) {
    try {
        call();
    } catch (const rfms::Error &error) {
        std::cerr << "status " << error.status() << ": " << error.what() << '\n';
        return error.status() == status && std::string_view(error.what()).find(words) != words.npos;
    }
    return false;
}

inline rfms::Dataset generate(size_t classes, size_t rows_each, size_t columns) {
    return rfms::Dataset::synth(
        {{"n-classes", classes}, {"n-samples-per-class", rows_each}, {"n-features-out", columns}});
}

inline rfms::Indexes range(size_t first, size_t end, size_t step = 1) {
    rfms::Indexes indexes;
    for (size_t index = first; index < end; index += step) indexes.push_back(index);
    return indexes;
}
