// Drives the Qt workbench as a user does. Given a path, it also saves a screenshot there.
#include <fstream>

#include <QApplication>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>
#include <QTableWidget>
#include <QTemporaryDir>
#include <QTest>

#include "check.hpp"
#include "window.hpp"

constexpr int patience_ms = 120000;

struct Bench : Window {
    explicit Bench(const QString &path) {
        show();
        open(path);
        finish();
    }
    template <class Widget> Widget &the(const char *name) {
        auto *widget = findChild<Widget *>(name);
        CHECK(widget != nullptr);
        return *widget;
    }
    void press(const char *button) { the<QPushButton>(button).click(); }
    bool busy() { return the<QPushButton>("cancel").isVisible(); }
    void finish() {
        CHECK(QTest::qWaitFor([&] { return !busy(); }, patience_ms));
    }
    void run(const char *button) {
        press(button);
        finish();
    }
    void start_a_long_job() {
        the<QSpinBox>("trees").setValue(100000);
        press("compare");
        CHECK(QTest::qWaitFor([&] { return status() == "Training..."; }, patience_ms));
    }
    QString status() { return the<QLabel>("status").text(); }
    QString cell(const char *table, int row, int column) {
        const QTableWidgetItem *item = the<QTableWidget>(table).item(row, column);
        return item ? item->text() : QString();
    }
    bool shows(int row, const rfms::Evaluation &result) {
        const auto has = [&](int column, double rate) {
            return cell("rates", row, column) == QString::number(rate, 'f', 3);
        };
        return has(0, 1 - result.rates.accuracy) && has(1, result.tpr) && has(2, result.tnr) &&
               has(3, result.roc_auc);
    }
};

// Two people among ten.
static void write_imbalanced(const char *path) {
    auto data =
        rfms::Dataset::synth({{"n-classes", 10}, {"n-samples-per-class", 100}, {"n-features-out", 16}});
    rfms::Strings labels(data.rows(), "other");
    std::fill_n(labels.begin(), 200, "target");
    data.set_labels(labels);
    data.write(path, "class");
}

static void compares_as_the_library_does(const QString &screenshot) {
    Bench bench("generated.csv");
    const QImage empty = bench.the<QWidget>("roc").grab().toImage();
    bench.run("compare");
    CHECK(bench.the<QWidget>("roc").grab().toImage() != empty);
    if (!screenshot.isEmpty()) CHECK(bench.grab().save(screenshot));

    bench.the<QSpinBox>("trees").setValue(20);
    bench.the<QSpinBox>("depth").setValue(3);
    bench.the<QSpinBox>("leaf").setValue(4);
    bench.the<QSpinBox>("subset").setValue(40);
    bench.the<QDoubleSpinBox>("threshold").setValue(0.25);
    bench.the<QLineEdit>("positive").setText("other");
    bench.run("compare");
    const auto data = rfms::Dataset::read("generated.csv");
    rfms::TrainOptions options{
        {"n-trees", 20}, {"max-depth", 3}, {"min-samples-leaf", 4}, {"tree-features", 0.4}};
    options.set("positive", "other");
    CHECK(bench.shows(0, rfms::evaluate(data, 5, options.set("imbalance-threshold", "off"))));
    CHECK(bench.shows(1, rfms::evaluate(data, 5, options.set("imbalance-threshold", 0.25))));
    CHECK(bench.cell("rates", 0, 3) != bench.cell("rates", 1, 3));

    bench.open("generated.csv");
    bench.finish();
    CHECK(bench.cell("rates", 0, 0).isEmpty());
}

static void ranks_features_and_keeps_names_as_text() {
    {
        std::ofstream file("markup.csv");
        file << "<i>kind</i>,noise,<b>größe</b>\n";
        for (int row = 0; row < 90; ++row)
            file << row % 3 << ',' << row * 37 % 11 << ',' << row % 3 * 10 + row % 7 << '\n';
    }
    Bench bench("markup.csv");
    bench.the<QLineEdit>("label").setText("<i>kind</i>");
    QTest::keyClick(&bench.the<QLineEdit>("label"), Qt::Key_Return);
    bench.finish();
    CHECK(bench.the<QLabel>("summary").text().contains("<i>kind</i>"));
    for (const char *label : {"summary", "status"})
        CHECK(bench.the<QLabel>(label).textFormat() == Qt::PlainText);

    bench.the<QSpinBox>("size").setValue(1);
    bench.run("screen");
    CHECK(bench.the<QTableWidget>("ranking").rowCount() == 1);
    CHECK(bench.cell("ranking", 0, 0) == "<b>größe</b>" && bench.cell("ranking", 0, 1) == "1");
    bench.run("compare");
    CHECK(bench.status().contains("needs two classes, and the labels have 3"));
}

static void says_why_a_file_does_not_open() {
    Bench bench("absent-é.csv");
    CHECK(bench.status().contains("absent-é.csv") && !bench.the<QPushButton>("compare").isEnabled());
}

static void cancels_and_runs_again() {
    Bench bench("generated.csv");
    bench.start_a_long_job();
    CHECK(!bench.the<QPushButton>("screen").isEnabled());
    bench.run("cancel");
    CHECK(bench.status().contains("cancel") && bench.cell("rates", 0, 0).isEmpty());
    bench.the<QSpinBox>("trees").setValue(5);
    bench.the<QSpinBox>("depth").setValue(0);
    bench.run("compare");
    CHECK(bench.status().contains("\"target\"") && !bench.cell("rates", 1, 0).isEmpty());
}

static void closes_during_a_job() {
    {
        Bench bench("generated.csv");
        bench.start_a_long_job();
        CHECK(bench.close());
    }
    QCoreApplication::processEvents();
}

int main(int argc, char **argv) {
    QApplication application(argc, argv);
    const QString screenshot = argc > 1 ? QDir().absoluteFilePath(application.arguments().at(1)) : QString();
    const QTemporaryDir folder;
    CHECK(QDir::setCurrent(folder.path()));
    write_imbalanced("generated.csv");
    compares_as_the_library_does(screenshot);
    ranks_features_and_keeps_names_as_text();
    says_why_a_file_does_not_open();
    cancels_and_runs_again();
    closes_during_a_job();
}
