// Screening, training, predicting and evaluating.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "check.hpp"

using namespace rfms;

static bool same(const Guess &a, const Guess &b) {
    return a.index == b.index && a.probability == b.probability;
}
static bool same(const std::vector<Guess> &a, const std::vector<Guess> &b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](auto x, auto y) { return same(x, y); });
}

static void a_ranking_is_the_c_record(const Dataset &data) {
    const ScreenOptions options{{"reduced-size", 6}, {"method", "paper"}, {"n-trees", 20}};
    const Ranking ranking = screen(data, options);
    rfms_ranking *record = nullptr;
    CHECK(rfms_screen(data.get(), options.get(), nullptr, &record, nullptr) == RFMS_OK);
    CHECK(record->count > 0 && ranking.columns == Indexes(record->columns, record->columns + record->count));
    CHECK(ranking.scores == std::vector<double>(record->scores, record->scores + record->count));
    CHECK(ranking.rounds.size() == record->round_count && ranking.stability.empty());
    CHECK(ranking.rounds.at(0).trees == 20 && ranking.rounds[0].scores.size() == record->rounds[0].count);
    rfms_ranking_free(record);
}

static void a_threshold_moves(const Dataset &data) {
    const Model model = train(data, {{"n-trees", 30}, {"target-tnr", 0.9}});
    const ModelInfo info = model.describe();
    CHECK(!info.tree_kinds.empty() && info.held_out_scores.size() == data.rows());
    const Model moved = Model::from_bytes(model.to_bytes()).with_target_tnr(0.5);
    CHECK(moved.describe().threshold < info.threshold);
    CHECK(moved.with_target_tpr(0.5).with_target_tnr(0.9).describe().threshold == info.threshold);
    CHECK(moved.with_balanced_accuracy().probabilities(data) == model.probabilities(data));
    const ModelInfo cheap = moved.retarget({{"cost-ratio", 3}, {"prevalence", 0.1}}).describe();
    CHECK(cheap.prevalence == 0.1 && cheap.precision_recall.back().true_positive_rate == 1);
    CHECK_FAILS(RFMS_ERROR_OPTION, "n-trees", moved.retarget({{"threshold", 0.2}, {"n-trees", 5}}));
}

static void an_explanation_sums_to_the_probability(const Dataset &data) {
    const Model model = train_on_columns(data, {7, 2, 11}, {{"n-trees", 10}});
    auto needed = model.needed_cells(data);
    CHECK(model.find_columns(data).columns == Indexes{7, 2, 11});
    const Explanation found = model.explain(data, 0, true);
    CHECK(found.rows == 200 && found.width == 4 && found.classes.back() == 0 && !found.html.empty());
    const double sum = std::accumulate(found.values.end() - 4, found.values.end(), 0.0);
    CHECK(std::abs(sum - model.probabilities(data)[2 * 199]) < 1e-12);
    CHECK(model.explain(Rows::needed(Matrix::row_major(needed, 3)), 0).values == found.values);
    CHECK(model.with_background(data.select_rows(range(0, 100, 1))).explain(data, 0).values[3] >
          found.values[3]);
    needed[4] = NAN;
    CHECK(model.missing_shares(Rows::needed(Matrix::row_major(needed, 3)))[1] == 1.0 / 3);
    model.save_onnx("model.onnx");
    CHECK(std::filesystem::file_size("model.onnx") > model.describe().nodes);
}

static void rows_with_times_are_tested_forward(const Dataset &data) {
    Dataset timed = data.select_rows(range(0, 200, 1));
    std::vector<double> times;
    for (size_t row = 0; row < 200; ++row) times.push_back(static_cast<double>(row % 10));
    timed.set_times(times);
    CHECK(evaluate(timed, 2, {{"n-trees", 10}}).rows == 140);
    CHECK(evaluate_on(data.select_rows(range(0, 200, 2)), data, {{"n-trees", 10}}).repeated_rows == 100);
}

static void every_way_to_predict_agrees(const Dataset &data) {
    const Model model = train_on_columns(data, {7, 2, 11}, {{"n-trees", 20}});
    const auto full = data.cells(), needed = model.needed_cells(data);
    CHECK(needed == data.select_columns(model.describe().needed).cells());
    const Matrix full_rows = Matrix::row_major(full, data.columns()),
                 needed_rows = Matrix::row_major(needed, 3);

    const auto guesses = model.predict(data, 2);
    const auto probabilities = model.probabilities(data);
    CHECK(guesses.size() == 2 * data.rows() && probabilities.size() == 2 * data.rows());
    CHECK(same(model.predict(full_rows, 2), guesses) && same(model.predict_needed(needed_rows, 2), guesses));
    CHECK(model.probabilities(full_rows) == probabilities);
    CHECK(model.probabilities_needed(needed_rows) == probabilities);

    Predictor predictor(Model::from_bytes(model.to_bytes()));
    for (size_t row = 0; row < data.rows(); ++row) {
        const Span<const double> wide(&full[row * data.columns()], data.columns()),
            narrow(&needed[row * 3], 3);
        std::array<double, 2> shares;
        std::array<Guess, 2> top;
        CHECK(same(predictor.predict(wide, shares, top), guesses[2 * row]) &&
              same(top[1], guesses[2 * row + 1]));
        CHECK(shares[0] == probabilities[2 * row] && shares[1] == probabilities[2 * row + 1]);
        CHECK(same(predictor.predict_needed(narrow), top[0]));
        CHECK(same(predictor.predict(std::vector<float>(wide.data, wide.data + wide.size)), top[0]));
        CHECK(same(predictor.predict_needed(std::vector<float>(narrow.data, narrow.data + 3)), top[0]));
    }
    CHECK_FAILS(RFMS_ERROR_ARGUMENT, "have 3 columns", model.predict(needed_rows));
}

static void a_saved_model_describes_its_training(const Dataset &data) {
    train(data, {{"n-trees", 20}, {"positive", 1}, {"target-tnr", 0.9}}).save("model.rfms");
    const ModelInfo info = Model::load("model.rfms").describe();
    CHECK(info.full_width == 30 && info.rows == 200 && info.trees == 20 && info.nodes > 20 && info.rank == 0);
    CHECK(info.classes.names == Strings{"0", "1"} && info.positive == 1);
    CHECK(info.threshold > 0 && info.threshold < 1 && !info.calibrated && info.estimate_folds == 0);
    CHECK(info.estimate.value().classes.size() == 2 && info.estimate->accuracy > 0.8);
    CHECK(info.importance_gain.size() == info.needed.size() && info.importance_permutation.empty());
    const auto key = std::find(info.option_keys.begin(), info.option_keys.end(), "target-tnr");
    CHECK(info.option_values.at(key - info.option_keys.begin()) == "0.9");
    CHECK_FAILS(RFMS_ERROR_FORMAT, "", Model::from_bytes({1, 2, 3}));
}

static void an_evaluation_counts_what_a_model_predicts(const Dataset &data) {
    const Dataset training = data.select_rows(range(0, 200, 2)), test = data.select_rows(range(1, 200, 2));
    const TrainOptions options{{"n-trees", 20}, {"positive", 1}};
    const auto guesses = train_on_columns(training, {0, 1}, options).predict(test);
    double right[2] = {};
    for (size_t row = 0; row < 100; ++row) right[row / 50] += guesses[row].index == row / 50;

    const Evaluation result = evaluate_on_columns(training, {0, 1}, test, options);
    CHECK(result.rows == 100 && result.classes == Strings{"0", "1"} && result.positive == 1);
    CHECK(std::abs(result.tnr - right[0] / 50) < 1e-12 && std::abs(result.tpr - right[1] / 50) < 1e-12);
    CHECK(result.rates.classes.at(1).recall == result.tpr && result.roc.back().true_positive_rate == 1);
    CHECK(evaluate_on(training, test, options).roc_auc > result.roc_auc);
    CHECK(evaluate(data, 4, options).rows == 200);
    CHECK_FAILS(RFMS_ERROR_ARGUMENT, "no columns", evaluate_on_columns(training, Indexes{}, test));
}

int main() {
    const Dataset data = generate(2, 100, 30);
    a_ranking_is_the_c_record(data);
    a_threshold_moves(data);
    an_explanation_sums_to_the_probability(data);
    rows_with_times_are_tested_forward(data);
    every_way_to_predict_agrees(data);
    a_saved_model_describes_its_training(data);
    an_evaluation_counts_what_a_model_predicts(data);
}
