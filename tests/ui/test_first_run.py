from driver import wait_until
from PySide6.QtCore import QObject, QUrl, Slot
from PySide6.QtGui import QDesktopServices, QFileOpenEvent
from PySide6.QtWidgets import QApplication

from mil_viewer.ui.app import OpenRequests


class Browser(QObject):
    opened = None

    @Slot(QUrl)
    def open(self, url):
        self.opened = url.host()


def test_the_tour_shows_each_layer_once_and_again_when_asked(launch):
    user = launch()
    window, tour, layers = user.window, user.window.tour, []
    user.click(window.welcome.demo_button)
    wait_until(lambda: user.result and user.result.is_complete)
    while tour.isVisible():
        layers.append(window.overlays.heatmap.source.legend.title.split()[0])
        user.click(tour.forward)
    assert layers == ["Attention", "Probability", "Shapley", "Shapley"]
    window.close()

    user = launch()
    user.click(user.window.welcome.demo_button)
    wait_until(lambda: user.result)
    assert not user.window.tour.isVisible()
    user.command("tour")
    wait_until(user.window.tour.isVisible)


def test_the_welcome_screen_leads_to_public_slides(user):
    QDesktopServices.setUrlHandler("https", browser := Browser(), "open")
    user.click(user.window.welcome.public_slides)
    QDesktopServices.unsetUrlHandler("https")
    assert browser.opened.startswith("camelyon")


def test_a_file_that_the_desktop_hands_over_is_opened(user, node):
    requests = OpenRequests(user.window)
    QApplication.sendEvent(QApplication.instance(), QFileOpenEvent(str(node)))
    user.wait_for(node, analysed=False)
    QApplication.instance().removeEventFilter(requests)
    assert user.window.windowTitle().startswith(node.name)
