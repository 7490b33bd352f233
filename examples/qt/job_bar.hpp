#pragma once

#include <thread>

#include <QProgressBar>
#include <QPushButton>

#include <rfms.hpp>

class QLabel;

/// Runs one job at a time off the UI thread, and shows its progress, its outcome and a button to cancel it.
class JobBar : public QWidget {
public:
    /// Shows a result, on the UI thread, and returns the notes for the user.
    using Finish = std::function<rfms::Strings()>;
    /// Runs on the job's thread, so it touches no widget and owns what it reads.
    using Work = std::function<Finish(const rfms::Monitor &)>;

    /// `controls` is disabled while a job runs.
    explicit JobBar(QWidget *controls);
    ~JobBar() override;

    void run(Work work);

private:
    void showProgress(const QString &stage, int thousandths);
    void setBusy(bool busy);

    QWidget *controls_;
    QLabel *status_;
    QProgressBar *progress_;
    QPushButton *stop_;
    rfms::Cancel cancel_;
    std::thread thread_;
};
