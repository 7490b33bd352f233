#include "job_bar.hpp"

#include <QBoxLayout>

#include "widgets.hpp"

JobBar::JobBar(QWidget *controls)
    : controls_(controls), status_(plainLabel("status")), progress_(named<QProgressBar>("progress")),
      stop_(named<QPushButton>("cancel", "Cancel")) {
    progress_->setFixedWidth(220);
    auto *layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(status_, 1);
    layout->addWidget(progress_);
    layout->addWidget(stop_);
    setMinimumHeight(stop_->sizeHint().height());
    connect(stop_, &QPushButton::clicked, this, [this] { cancel_.set(); });
    setBusy(false);
}

// Qt drops whatever the job has posted to this object by then.
JobBar::~JobBar() {
    cancel_.set();
    if (thread_.joinable()) thread_.join();
}

void JobBar::run(Work work) {
    if (thread_.joinable()) return;
    cancel_ = {};
    setBusy(true);
    showProgress("starting", -1);

    thread_ = std::thread([this, work = std::move(work), cancel = cancel_] {
        const auto post = [this](auto call) { QMetaObject::invokeMethod(this, call, Qt::QueuedConnection); };
        const auto report = [&](const rfms::Progress &progress) {
            const QString stage = QString::fromStdString(std::string(progress.stage));
            const int thousandths = progress.total ? int(1000.0 * progress.done / progress.total) : -1;
            post([this, stage, thousandths] { showProgress(stage, thousandths); });
        };
        Finish finish;
        try {
            finish = work({report, cancel});
        } catch (const std::exception &error) {
            finish = [message = std::string(error.what())] { return rfms::Strings{"Stopped: " + message}; };
        }
        post([this, finish] {
            thread_.join();
            setBusy(false);
            QStringList notes;
            for (const std::string &note : finish()) notes << QString::fromStdString(note);
            notes.removeDuplicates();
            status_->setText(notes.join('\n'));
        });
    });
}

// A maximum of 0 makes the bar show activity without an amount.
void JobBar::showProgress(const QString &stage, int thousandths) {
    status_->setText(stage.left(1).toUpper() + stage.mid(1) + "...");
    progress_->setMaximum(thousandths < 0 ? 0 : 1000);
    progress_->setValue(thousandths);
}

void JobBar::setBusy(bool busy) {
    controls_->setEnabled(!busy);
    progress_->setVisible(busy);
    stop_->setVisible(busy);
}
