#pragma once

#include <vector>

#include <QWidget>

class JobBar;
class Page;
class QLabel;
class QLineEdit;

/// The workbench: a file, a tab for each thing to do with it, and the job under way.
class Window : public QWidget {
public:
    Window();
    /// Starts to read a file. If that fails, the file before it stays open.
    void open(const QString &path);

private:
    QLabel *summary_;
    QLineEdit *label_;
    JobBar *jobs_;
    std::vector<Page *> pages_;
    QString path_;
};
