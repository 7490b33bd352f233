#include "window.hpp"

#include <QFileDialog>
#include <QLineEdit>

#include "page.hpp"

Window::Window() : summary_(plainLabel("summary")), label_(named<QLineEdit>("label")) {
    setWindowTitle("rfms workbench");
    resize(900, 600);
    auto *controls = new QWidget;
    jobs_ = new JobBar(controls);
    pages_ = {newComparePage(*jobs_), newScreenPage(*jobs_)};

    auto *browse = new QPushButton("&Open...");
    browse->setShortcut(QKeySequence::Open);
    connect(browse, &QPushButton::clicked, this, [this] {
        const QString path =
            QFileDialog::getOpenFileName(this, {}, path_, "Tables (*.csv *.tsv *.gz);;All files (*)");
        if (!path.isEmpty()) open(path);
    });
    summary_->setText("Open a CSV file to begin.");
    label_->setPlaceholderText("the last");
    label_->setToolTip("Press Enter to read the file again with this label column.");
    connect(label_, &QLineEdit::returnPressed, this, [this] {
        if (!path_.isEmpty()) open(path_);
    });

    auto *file = new QHBoxLayout;
    file->addWidget(browse);
    file->addWidget(summary_, 1);
    file->addWidget(new QLabel("Label column"));
    file->addWidget(label_);
    auto *tabs = new QTabWidget;
    tabs->addTab(pages_[0], "Compare forests");
    tabs->addTab(pages_[1], "Screen features");
    auto *inner = new QVBoxLayout(controls);
    inner->setContentsMargins({});
    inner->addLayout(file);
    inner->addWidget(tabs, 1);
    auto *outer = new QVBoxLayout(this);
    outer->addWidget(controls, 1);
    outer->addWidget(jobs_);
}

void Window::open(const QString &path) {
    path_ = path;
    jobs_->run(
        [this, path, label = label_->text().toStdString()](const rfms::Monitor &monitor) -> JobBar::Finish {
            auto data = rfms::Dataset::read(path.toStdU16String(), {{"label", label}}, monitor);
            auto info = data.describe();
            return [this, path,
                    document = std::make_shared<const Document>(Document{std::move(data), std::move(info)})] {
                summary_->setText(QFileInfo(path).fileName() + ": " +
                                  QString::fromStdString(document->info.summary));
                for (Page *page : pages_) page->setDocument(document);
                return document->info.notes;
            };
        });
}
