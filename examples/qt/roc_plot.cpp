#include "roc_plot.hpp"

#include <QPainter>

void RocPlot::add(const QString &name, const QColor &colour, const rfms::Evaluation &evaluation) {
    QPolygonF points;
    points << QPointF(0, 0);
    for (const rfms::RocPoint &point : evaluation.roc) {
        // A large file has far more points than the plot has pixels.
        const QPointF next(point.false_positive_rate, point.true_positive_rate);
        if ((next - points.last()).manhattanLength() > 0.001) points << next;
    }
    curves_.push_back({name, colour, points, {1 - evaluation.tnr, evaluation.tpr}});
    update();
}

void RocPlot::clear() {
    curves_.clear();
    update();
}

void RocPlot::drawAxes(QPainter &painter, const QRectF &area) const {
    const qreal em = fontMetrics().height();
    const auto write = [&](qreal x, qreal y, const QString &text) {
        painter.drawText(QRectF(x, y, 0, 0), Qt::AlignCenter | Qt::TextDontClip, text);
    };
    painter.fillRect(area, palette().base());
    QColor faint = palette().text().color();
    faint.setAlpha(32);
    for (int step = 0; step <= 5; ++step) {
        const qreal x = area.left() + area.width() * step / 5, y = area.bottom() - area.height() * step / 5;
        painter.setPen(faint);
        painter.drawLine(QLineF(x, area.top(), x, area.bottom()));
        painter.drawLine(QLineF(area.left(), y, area.right(), y));
        painter.setPen(palette().text().color());
        const QString tick = QString::number(step / 5.0, 'f', 1);
        write(x, area.bottom() + em, tick);
        write(area.left() - 1.3 * em, y, tick);
    }
    write(area.center().x(), area.bottom() + 2.3 * em, "False positive rate (1 - TNR)");
    painter.rotate(-90);
    write(-area.center().y(), area.left() - 3.1 * em, "True positive rate");
    painter.resetTransform();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(palette().mid(), 1, Qt::DashLine));
    painter.drawLine(area.bottomLeft(), area.topRight());
}

void RocPlot::paintEvent(QPaintEvent *) {
    QPainter painter(this);
    const qreal em = fontMetrics().height();
    const QRectF area = QRectF(rect()).adjusted(4 * em, em, -em, -3 * em);
    drawAxes(painter, area);

    const QTransform toPixels(area.width(), 0, 0, -area.height(), area.left(), area.bottom());
    QPointF legend = area.bottomRight() - QPointF(8 * em, 1.5 * em * curves_.size());
    for (const Curve &curve : curves_) {
        painter.setPen(QPen(curve.colour, 2));
        painter.setBrush(curve.colour);
        painter.drawPolyline(toPixels.map(curve.points));
        painter.drawEllipse(toPixels.map(curve.decision), 4, 4);
        painter.drawLine(legend, legend + QPointF(1.5 * em, 0));
        painter.setPen(palette().text().color());
        painter.drawText(legend + QPointF(2 * em, 0.3 * em), curve.name);
        legend.ry() += 1.5 * em;
    }
}
