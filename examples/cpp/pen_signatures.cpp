// Signs people in from pen traces. A screen picks 60 of 1,260 features, and a sign-in computes only those.
#include <array>
#include <cmath>
#include <iostream>
#include <random>

#include <rfms.hpp>

struct Point {
    double x, y;
};
using Trace = std::vector<Point>;

constexpr double pi = 3.14159265358979323846;
constexpr size_t trained = 40, enrolled = 20, genuine_each = 10, forged_each = 4, enrolment_rows = 5;

// Stands in for a tablet. A person's hand is a few waves, which they never draw quite alike. A forger gets
// the shape nearly right, but draws it slowly and with a tremor.
static Trace record(size_t person, bool is_forged, std::mt19937 &random) {
    std::mt19937 hand(static_cast<unsigned>(person));
    std::normal_distribution<double> habit, noise;
    std::array<double, 24> weights;
    for (double &weight : weights) weight = habit(hand) + (is_forged ? 0.3 : 0.2) * noise(random);
    Trace trace(static_cast<size_t>((is_forged ? 1.3 : 1) * (200 + 20 * habit(hand) + 8 * noise(random))));
    for (size_t at = 0; at < trace.size(); ++at) {
        const double time = static_cast<double>(at) / static_cast<double>(trace.size());
        const double tremor = is_forged ? 0.012 : 0.008;
        trace[at] = {8 * time + tremor * noise(random), tremor * noise(random)};
        for (size_t wave = 0; wave < weights.size() / 2; ++wave) {
            const double height = std::sin(pi * static_cast<double>(wave + 1) * time) / 3;
            trace[at].x += weights[2 * wave] * height;
            trace[at].y += weights[2 * wave + 1] * height;
        }
    }
    return trace;
}

// Each feature is the mean or the spread of one signal, in one of 1, 2, 4, 8, 16 or 32 parts of the trace.
constexpr size_t signals = 10, windows = 63, features = 2 * signals * windows;

static double signal(const Trace &trace, size_t which, size_t at) {
    const Point a = trace[at], b = trace[at + 1], c = trace[at + 2];
    const double dx = b.x - a.x, dy = b.y - a.y, ax = c.x - b.x - dx, ay = c.y - b.y - dy;
    const double speed = std::sqrt(dx * dx + dy * dy) + 1e-9;
    const double values[signals] = {a.x,        a.y,        dx, dy, speed,
                                    dx / speed, dy / speed, ax, ay, dx * ay - dy * ax};
    return values[which];
}

static double feature(const Trace &trace, size_t column) {
    const size_t window = column / (2 * signals) + 1, usable = trace.size() - 2;
    size_t parts = 1;
    while (2 * parts <= window) parts *= 2;
    const size_t first = (window - parts) * usable / parts, end = (window - parts + 1) * usable / parts;
    double sum = 0, squares = 0;
    for (size_t at = first; at < end; ++at) {
        const double value = signal(trace, column % signals, at);
        sum += value;
        squares += value * value;
    }
    const double count = static_cast<double>(end - first), mean = sum / count;
    return column / signals % 2 == 0 ? mean : std::sqrt(std::abs(squares / count - mean * mean));
}

static rfms::Model train_matcher(std::mt19937 &random) {
    std::vector<double> cells;
    std::vector<size_t> people, forged;
    for (size_t person = 0; person < trained; ++person) {
        for (size_t take = 0; take < genuine_each + forged_each; ++take) {
            const Trace trace = record(person, take >= genuine_each, random);
            for (size_t column = 0; column < features; ++column) cells.push_back(feature(trace, column));
            people.push_back(person);
            forged.push_back(take >= genuine_each);
        }
    }
    rfms::Dataset data(rfms::Matrix::row_major(cells.data(), people.size(), features));
    data.set_labels(people);
    data.set_forged(forged);
    return rfms::train(data,
                       {{"classifier", "matcher"}, {"screen", 60}, {"n-trees", 24}, {"estimate", false}});
}

int main() try {
    std::mt19937 random(1);
    const rfms::Model model = train_matcher(random);

    // From here on is what a product ships: the model, and the features that it needs.
    const rfms::Indexes kept = model.describe().needed;
    std::vector<double> cells;
    const auto rows_of = [&](size_t person, bool is_forged, size_t count) {
        cells.clear();
        for (size_t take = 0; take < count; ++take) {
            const Trace trace = record(trained + person, is_forged, random);
            for (const size_t column : kept) cells.push_back(feature(trace, column));
        }
        return rfms::Matrix::row_major(cells.data(), count, kept.size());
    };
    rfms::Gallery gallery(model);
    for (size_t person = 0; person < enrolled; ++person) {
        const rfms::Agreement agreement =
            gallery.enrol(std::to_string(person), rows_of(person, false, enrolment_rows));
        for (const size_t row : agreement.odd_rows)
            std::cout << person << ": signature " << row << " is odd\n";
    }

    size_t owners = 0, strangers = 0, forgers = 0;
    for (size_t person = 0; person < enrolled; ++person) {
        const auto signs_in = [&](const rfms::Matrix &rows) {
            return gallery.verify_rows(std::to_string(person), rows).accepted;
        };
        owners += signs_in(rows_of(person, false, 1));
        strangers += signs_in(rows_of(enrolled + person, false, 1));
        forgers += signs_in(rows_of(person, true, 1));
    }
    std::cout << "From " << kept.size() << " of " << features << " features, " << owners << " of " << enrolled
              << " owners sign in, and " << strangers << " strangers and " << forgers << " forgers.\n";
    return owners >= 16 && strangers <= 1 && forgers <= 6 ? 0 : 1;
} catch (const rfms::Error &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
