#include <QLineEdit>

#include "page.hpp"
#include "roc_plot.hpp"

namespace {

constexpr size_t folds = 5;

class ComparePage : public Page {
public:
    explicit ComparePage(JobBar &jobs) : Page(jobs, "compare", "Compare over five folds") {
        subset_->setMaximum(100);
        subset_->setSuffix(" %");
        threshold_->setRange(0, 1);
        threshold_->setSingleStep(0.05);
        threshold_->setSpecialValueText("auto");
        threshold_->setToolTip(
            "Where the rarer class's share of a node is above this, the improved forest grows "
            "past the limits.\nauto is the square root of that class's share of all rows.");
        positive_->setPlaceholderText("the rarer");
        settings_->addRow("&Trees", trees_);
        settings_->addRow("Maximum &depth", depth_);
        settings_->addRow("Minimum &rows in a leaf", leaf_);
        settings_->addRow("&Features in a tree", subset_);
        settings_->addRow("&Imbalance threshold", threshold_);
        settings_->addRow("&Positive class", positive_);

        table_->setRowCount(2);
        table_->setVerticalHeaderLabels({"Standard", "Improved"});
        table_->setFixedHeight(table_->horizontalHeader()->sizeHint().height() +
                               table_->verticalHeader()->length() + 2 * table_->frameWidth());
        results_->addWidget(table_);
        results_->addWidget(plot_, 1);
    }

private:
    JobBar::Work work(std::shared_ptr<const Document> document) override {
        return [this, document, trees = trees_->value(), depth = depth_->value(), leaf = leaf_->value(),
                subset = subset_->value() / 100.0, threshold = threshold_->value(),
                positive = positive_->text().toStdString()](const rfms::Monitor &monitor) -> JobBar::Finish {
            if (const size_t classes = document->info.labels.classes.names.size(); classes != 2) {
                throw std::runtime_error("the comparison needs two classes, and the labels have " +
                                         std::to_string(classes));
            }
            rfms::TrainOptions options{{"n-trees", trees},         {"max-depth", depth > 0 ? depth : -1},
                                       {"min-samples-leaf", leaf}, {"tree-features", subset},
                                       {"positive", positive},     {"imbalance-threshold", "off"}};
            const auto standard = rfms::evaluate(document->data, folds, options, monitor);
            options.set("imbalance-threshold", "auto");
            if (threshold > 0) options.set("imbalance-threshold", threshold);
            const auto improved = rfms::evaluate(document->data, folds, options, monitor);

            return [this, standard, improved] {
                rfms::Strings notes{"The positive class is \"" + improved.classes[improved.positive] + "\"."};
                showResult(0, QColor(0x00, 0x72, 0xb2), standard, notes);
                showResult(1, QColor(0xd5, 0x5e, 0x00), improved, notes);
                return notes;
            };
        };
    }

    void showResult(int row, const QColor &colour, const rfms::Evaluation &result, rfms::Strings &notes) {
        QStringList cells;
        for (double rate : {1 - result.rates.accuracy, result.tpr, result.tnr, result.roc_auc}) {
            cells << QString::number(rate, 'f', 3);
        }
        setRow(table_, row, cells);
        plot_->add(table_->verticalHeaderItem(row)->text(), colour, result);
        notes.insert(notes.end(), result.notes.begin(), result.notes.end());
    }

    void clearResults() override {
        table_->clearContents();
        plot_->clear();
    }

    QSpinBox *trees_ = spinBox("trees", 1, 100);
    QSpinBox *depth_ = spinBox("depth", 0, 4, "no limit");
    QSpinBox *leaf_ = spinBox("leaf", 1, 1);
    QSpinBox *subset_ = spinBox("subset", 1, 50);
    QDoubleSpinBox *threshold_ = named<QDoubleSpinBox>("threshold");
    QLineEdit *positive_ = named<QLineEdit>("positive");
    QTableWidget *table_ = resultTable("rates", {"Error", "TPR", "TNR", "ROC AUC"});
    RocPlot *plot_ = named<RocPlot>("roc");
};

} // namespace

Page *newComparePage(JobBar &jobs) { return new ComparePage(jobs); }
