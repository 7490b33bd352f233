// Small makers of widgets. The names that they take let the tests find each one.
#pragma once

#include <QHeaderView>
#include <QLabel>
#include <QSpinBox>
#include <QTableWidget>

template <class Widget, class... Arguments> Widget *named(const char *name, const Arguments &...arguments) {
    auto *widget = new Widget(arguments...);
    widget->setObjectName(QLatin1String(name));
    return widget;
}

/// A label for text from a file, which Qt would otherwise render if it looked like HTML.
inline QLabel *plainLabel(const char *name) {
    auto *label = named<QLabel>(name);
    label->setTextFormat(Qt::PlainText);
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return label;
}

/// If there is a word for it, the least value is shown as that word.
inline QSpinBox *spinBox(const char *name, int least, int value, const QString &wordForLeast = {}) {
    auto *box = named<QSpinBox>(name);
    box->setRange(least, 100000);
    box->setValue(value);
    box->setSpecialValueText(wordForLeast);
    return box;
}

inline QTableWidget *resultTable(const char *name, const QStringList &headings) {
    auto *table = named<QTableWidget>(name, 0, int(headings.size()));
    table->setHorizontalHeaderLabels(headings);
    table->horizontalHeader()->setSectionResizeMode(QHeaderView::Stretch);
    table->setEditTriggers(QAbstractItemView::NoEditTriggers);
    table->setAlternatingRowColors(true);
    table->setShowGrid(false);
    return table;
}

inline void setRow(QTableWidget *table, int row, const QStringList &cells) {
    for (int column = 0; column < cells.size(); ++column) {
        auto *item = new QTableWidgetItem(cells[column]);
        item->setTextAlignment(Qt::AlignCenter);
        table->setItem(row, column, item);
    }
}
