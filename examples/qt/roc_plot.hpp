#pragma once

#include <QWidget>

#include <rfms.hpp>

/// ROC curves, each with a dot at the rates of its own labels.
class RocPlot : public QWidget {
public:
    RocPlot() { setMinimumSize(320, 260); }
    void add(const QString &name, const QColor &colour, const rfms::Evaluation &evaluation);
    void clear();

protected:
    void paintEvent(QPaintEvent *) override;

private:
    struct Curve {
        QString name;
        QColor colour;
        QPolygonF points;
        QPointF decision;
    };
    void drawAxes(QPainter &painter, const QRectF &area) const;

    std::vector<Curve> curves_;
};
