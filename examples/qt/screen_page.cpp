#include <QComboBox>

#include "page.hpp"

namespace {

class ScreenPage : public Page {
public:
    explicit ScreenPage(JobBar &jobs) : Page(jobs, "screen", "Screen") {
        method_->addItems({"adaptive", "paper"});
        settings_->addRow("&Method", method_);
        settings_->addRow("Features to &keep", size_);
        results_->addWidget(table_);
    }

private:
    JobBar::Work work(std::shared_ptr<const Document> document) override {
        return [this, document, size = size_->value(), method = method_->currentText().toStdString()](
                   const rfms::Monitor &monitor) -> JobBar::Finish {
            rfms::ScreenOptions options{{"method", method}};
            if (size > 0) options.set("reduced-size", size);
            return [this, document, ranking = rfms::screen(document->data, options, monitor)] {
                showRanking(ranking, document->info.schema.names);
                rfms::Strings notes = ranking.notes;
                notes.insert(notes.begin(), "Kept " + std::to_string(ranking.columns.size()) + " of " +
                                                std::to_string(document->data.columns()) + " features.");
                return notes;
            };
        };
    }

    void showRanking(const rfms::Ranking &ranking, const rfms::Strings &names) {
        table_->setRowCount(int(ranking.columns.size()));
        for (int rank = 0; rank < table_->rowCount(); ++rank) {
            const size_t column = ranking.columns[rank];
            const QString name = names.empty() ? QString() : QString::fromStdString(names[column]);
            setRow(table_, rank,
                   {name, QString::number(column), QString::number(ranking.scores[rank], 'g', 4)});
        }
    }

    void clearResults() override { table_->setRowCount(0); }

    QComboBox *method_ = named<QComboBox>("method");
    QSpinBox *size_ = spinBox("size", 0, 0, "auto");
    QTableWidget *table_ = resultTable("ranking", {"Feature", "Column", "Score"});
};

} // namespace

Page *newScreenPage(JobBar &jobs) { return new ScreenPage(jobs); }
