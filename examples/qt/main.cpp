#include <QApplication>

#include "window.hpp"

int main(int argc, char **argv) {
    QApplication application(argc, argv);
    Window window;
    window.show();
    if (application.arguments().size() > 1) window.open(application.arguments().at(1));
    return application.exec();
}
