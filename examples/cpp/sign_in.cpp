// Trains a matcher, enrols people whom it never saw, and measures how well it verifies them.
#include <iostream>
#include <numeric>

#include <rfms.hpp>

constexpr size_t trained = 200, enrolled = 30, rows_each = 6, width = 60;

static rfms::Dataset people(const rfms::Dataset &data, size_t first, size_t count) {
    rfms::Indexes rows(count * rows_each);
    std::iota(rows.begin(), rows.end(), first * rows_each);
    return data.select_rows(rows);
}

int main() try {
    // Stands in for your recordings. Each person's rows are together.
    const auto data = rfms::Dataset::synth(
        {{"n-classes", trained + enrolled}, {"n-samples-per-class", rows_each}, {"n-features-out", 200}});
    const rfms::Model model = rfms::train(
        people(data, 0, trained), {{"classifier", "matcher"}, {"screen", width}, {"estimate", false}});

    // A person's first row is their probe, and the rest enrol them.
    const std::vector<double> cells = model.needed_cells(people(data, trained, enrolled));
    const auto first_row = [&](size_t person) { return &cells[person * rows_each * width]; };
    rfms::Gallery gallery(model, {{"target-fmr", 0.01}});
    for (size_t person = 0; person < enrolled; ++person) {
        gallery.enrol(std::to_string(person),
                      rfms::Matrix::row_major(first_row(person) + width, rows_each - 1, width));
    }

    std::vector<double> mated, non_mated;
    size_t signed_in = 0;
    for (size_t person = 0; person < enrolled; ++person) {
        for (size_t claim = 0; claim < enrolled; ++claim) {
            const rfms::Decision decision = gallery.verify(std::to_string(claim), {first_row(person), width});
            (claim == person ? mated : non_mated).push_back(decision.score);
            signed_in += claim == person && decision.accepted;
        }
    }
    const double eer = rfms::Det(mated, non_mated).eer();
    std::cout << signed_in << " of " << enrolled << " people sign in; the equal error rate is " << eer
              << '\n';
    return eer < 0.05 ? 0 : 1;
} catch (const rfms::Error &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
