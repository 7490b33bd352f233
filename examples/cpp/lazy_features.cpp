// Screens features that are computed on demand, then predicts from just those that were kept.
#include <algorithm>
#include <iostream>
#include <random>

#include <rfms.hpp>

using Signal = std::vector<double>;
constexpr size_t length = 128, classes = 3, features = length * length / 16;

// Stands in for a recording: noise, with a bump whose place depends on the class.
static Signal record(size_t label, std::mt19937 &random) {
    std::normal_distribution<double> noise;
    Signal signal(length);
    for (double &value : signal) value = noise(random);
    for (size_t time = 0; time < 8; ++time) signal[20 + 30 * label + time] += 2;
    return signal;
}

// Each feature is the sum over one window of the signal.
static double feature(const Signal &signal, size_t column) {
    const size_t start = column % length, end = std::min(length, start + 1 + column / length);
    double sum = 0;
    for (size_t time = start; time < end; ++time) sum += signal[time];
    return sum;
}

int main() try {
    std::mt19937 random(1);
    std::vector<Signal> signals;
    std::vector<size_t> labels;
    for (size_t row = 0; row < 300; ++row) {
        labels.push_back(row % classes);
        signals.push_back(record(labels.back(), random));
    }

    auto data = rfms::Dataset::from_columns(signals.size(), features,
                                            [&](size_t column, double *values, size_t rows) {
                                                for (size_t row = 0; row < rows; ++row)
                                                    values[row] = feature(signals[row], column);
                                            });
    data.set_labels(labels);

    const rfms::Ranking ranking =
        rfms::screen(data, {{"reduced-size", 12}}, [](const rfms::Progress &progress) {
            std::clog << progress.stage << ": " << progress.done << " of " << progress.total << '\n';
        });
    const rfms::Model model = rfms::train_on_columns(data, ranking.columns, {{"n-trees", 100}});
    const rfms::ModelInfo info = model.describe();

    rfms::Predictor predictor(model);
    int right = 0;
    for (size_t trial = 0; trial < 100; ++trial) {
        const Signal signal = record(trial % classes, random);
        std::vector<double> row;
        for (size_t column : info.needed) row.push_back(feature(signal, column));
        right += info.classes.integers[predictor.predict_needed(row).index] == int64_t(trial % classes);
    }
    std::cout << right << " of 100 new signals are right, from " << info.needed.size() << " features\n";
    return right >= 90 ? 0 : 1;
} catch (const rfms::Error &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
