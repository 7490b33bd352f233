// Progress, cancelling, column sources, and the exceptions that leave them.
#include <future>
#include <thread>

#include "check.hpp"

using namespace rfms;

// Not a std::exception, so only an untouched rethrow can deliver it.
struct Mine {
    size_t code;
};

template <class Call> static std::optional<size_t> code_from(Call call) {
    try {
        call();
    } catch (const Mine &mine) {
        return mine.code;
    }
    return std::nullopt;
}

static void progress_comes_on_the_calling_thread(const Dataset &data) {
    Strings stages;
    const auto caller = std::this_thread::get_id();
    train(data, {{"threads", 2}}, [&](const Progress &progress) {
        CHECK(std::this_thread::get_id() == caller);
        stages.emplace_back(progress.stage);
    });
    CHECK(stages.at(0) == "training" || stages.at(0) == "reading");
}

static void jobs_can_be_cancelled(const Dataset &data) {
    CHECK_FAILS(RFMS_CANCELLED, "cancel", train(data, {}, [](const Progress &) { return false; }));
    const Cancel cancel;
    const auto set_elsewhere = [cancel](const Progress &) { std::thread([&] { cancel.set(); }).join(); };
    CHECK_FAILS(RFMS_CANCELLED, "cancel", evaluate(data, 5, {}, {set_elsewhere, cancel}));
    CHECK_FAILS(RFMS_CANCELLED, "cancel", train(data, {}, cancel));
}

static void any_report_may_throw(const Dataset &data) {
    for (size_t fatal = 1;; ++fatal) {
        size_t reports = 0;
        const auto code = code_from([&] {
            train(data, {{"n-trees", 4}}, [&](const Progress &) {
                if (++reports == fatal) throw Mine{fatal};
            });
        });
        if (reports < fatal) return CHECK(!code && fatal > 1);
        CHECK(code == fatal && reports == fatal);
    }
}

static void a_callback_may_call_the_library(const Dataset &data) {
    const auto nested = [&](const Progress &) {
        CHECK(code_from([&] { train(data, {}, [](const Progress &) { throw Mine{1}; }); }) == 1u);
        throw Mine{2};
    };
    CHECK(code_from([&] { train(data, {}, nested); }) == 2u);
}

static void a_source_screens_like_its_matrix(const Dataset &data) {
    const auto read = [cells = data.cells(), width = data.columns()](size_t column, double *values,
                                                                     size_t rows) {
        for (size_t row = 0; row < rows; ++row) values[row] = cells[row * width + column];
    };
    // Only the subset is left to keep the lambda alive.
    Dataset lazy =
        Dataset::from_columns(data.rows(), data.columns(), read).select_rows(range(0, data.rows()));
    lazy.set_labels(data.describe().labels.indexes);
    const ScreenOptions options{{"reduced-size", 5}};
    CHECK(screen(lazy, options).scores == screen(data, options).scores);
}

static void each_thread_gets_its_own_exception(const Dataset &data) {
    static thread_local size_t own_code = 0;
    Dataset lazy =
        Dataset::from_columns(data.rows(), 10, [](size_t, double *, size_t) { throw Mine{own_code}; });
    lazy.set_labels(data.describe().labels.indexes);
    const auto job = [&](size_t code) {
        own_code = code;
        return code_from([&] { screen(lazy, {{"threads", 2}}); }) == code &&
               code_from([&] { evaluate(lazy, 2, {{"threads", 2}}); }) == code;
    };
    auto other = std::async(std::launch::async, job, 1);
    CHECK(job(2) && other.get());
}

int main() {
    const Dataset data = generate(3, 30, 40);
    progress_comes_on_the_calling_thread(data);
    jobs_can_be_cancelled(data);
    any_report_may_throw(data);
    a_callback_may_call_the_library(data);
    a_source_screens_like_its_matrix(data);
    each_thread_gets_its_own_exception(data);
}
