#pragma once

#include <QFormLayout>

#include "job_bar.hpp"
#include "widgets.hpp"

/// An open file. A job shares it, so it lasts as long as the job does.
struct Document {
    rfms::Dataset data;
    rfms::DatasetInfo info;
};

/// One tab: settings and a button on the left, results on the right.
class Page : public QWidget {
public:
    void setDocument(std::shared_ptr<const Document> document) {
        document_ = std::move(document);
        start_->setEnabled(true);
        clearResults();
    }

protected:
    Page(JobBar &jobs, const char *name, const QString &action) : start_(named<QPushButton>(name, action)) {
        auto *side = new QVBoxLayout;
        side->addLayout(settings_);
        side->addWidget(start_);
        side->addStretch();
        auto *layout = new QHBoxLayout(this);
        layout->setSpacing(12);
        layout->addLayout(side);
        layout->addLayout(results_, 1);
        start_->setEnabled(false);
        connect(start_, &QPushButton::clicked, this, [this, &jobs] {
            clearResults();
            jobs.run(work(document_));
        });
    }

    /// The job for the settings as they are now.
    virtual JobBar::Work work(std::shared_ptr<const Document> document) = 0;
    virtual void clearResults() = 0;

    QFormLayout *const settings_ = new QFormLayout;
    QVBoxLayout *const results_ = new QVBoxLayout;

private:
    QPushButton *start_;
    std::shared_ptr<const Document> document_;
};

/// Cross-validates a standard forest and one with the imbalance rule, on the same folds and limits.
Page *newComparePage(JobBar &jobs);

/// Ranks the features.
Page *newScreenPage(JobBar &jobs);
