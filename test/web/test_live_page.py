import contextlib
import http.server
import itertools
import signal
import threading
import time

import cv2
import pytest
from playwright.sync_api import expect

from support import media, pages
from support.browser import open_page, served, until
from surg_assist.results.types import State, Status
from surg_assist.web.live_app import live_app

pytestmark = pytest.mark.browser

ANSWERS = "#overlay *, #forecasts li, #triggers li, #phases li, #picture:visible"


def post_everything(board):
    board.post_tips(pages.sight(), latency=0.012)
    board.post_anticipation(*pages.anticipation())


def expect_blank(page, title, cause):
    expect(page.locator("#cause")).to_contain_text(title)
    expect(page.locator("#cause")).to_contain_text(cause)
    expect(page.locator(ANSWERS)).to_have_count(0)
    expect(page.locator("#state")).to_have_text(title)
    assert not any(map(str.isalnum, page.inner_text("#next") + page.inner_text("#phase")))


def in_source_pixels(page, selector):
    """The centre and the size of what is drawn, less its stroke."""
    script = """selector => [selector, "#picture"].map(
        (one) => document.querySelector(one).getBoundingClientRect().toJSON())"""
    box, picture = page.evaluate(script, selector)
    scale = pages.SIZE[0] / picture["width"]
    x = (box["x"] + box["width"] / 2 - picture["x"]) * scale - 0.5
    y = (box["y"] + box["height"] / 2 - picture["y"]) * scale - 0.5
    return x, y, box["width"] * scale, box["height"] * scale


def blue_at(page, x):
    return page.evaluate("x => picture.getContext('2d').getImageData(x, 9, 1, 1).data[2]", x)


def test_answers_are_drawn_and_every_other_state_blanks_them(browser):
    board = pages.new_board()
    post_everything(board)
    board.log_trigger(pages.prepare(pages.MARKUP), 600)
    board.warnings = [pages.MARKUP]
    with contextlib.ExitStack() as server:
        address = server.enter_context(pages.hosted(live_app(board, 10)))
        with open_page(browser, address) as page:
            expect(page.locator("#state")).to_have_text("OK")
            expect(page.locator(".tip text")).to_have_text("7 Grasper")
            assert in_source_pixels(page, ".tip .point")[:2] == pytest.approx((80, 90), abs=0.1)
            assert in_source_pixels(page, ".tip .shaft") == pytest.approx((40, 90, 80, 0), abs=0.1)
            axes = [2 * 5.991**0.5 * deviation for deviation in (2, 5)]
            assert in_source_pixels(page, ".tip .ellipse")[2:] == pytest.approx(axes, abs=0.1)
            row = page.locator("#forecasts li").text_content()
            for words in ("Curved scissors", "PREPARING", "1:15", "0:45 to 3:00+", "±4 s", "±31 s"):
                assert words in row
            expect(page.locator("#next-panel")).to_contain_text("Curved scissors 40%within 60 s")
            expect(page.locator("#phase")).to_have_text("Clipping cutting")
            expect(page.locator("#triggers")).to_have_text(f"10:00Prepare{pages.MARKUP}40%")
            expect(page.locator("#source")).to_have_text(pages.MARKUP)
            assert page.locator("img").count() == 1  # The logo.

            assert not board.is_wanted("mask")
            page.keyboard.press("m")
            until(lambda: blue_at(page, 300) > 120)
            assert blue_at(page, 20) == pytest.approx(60, abs=3)

            titles = {
                State.WARMING_UP: "Warming up",
                State.NO_INPUT: "No input",
                State.BAD_INPUT: "Bad input",
                State.NO_VIEW: "No view",
                State.FROZEN: "Picture frozen",
                State.INACTIVE: "Inactive",
                State.FAULT: "Fault",
            }
            for state, title in titles.items():
                board.blank_tips(Status(state, pages.MARKUP))
                board.blank_anticipation(Status(state, pages.MARKUP))
                expect_blank(page, title, pages.MARKUP)

            board.post_tips(pages.sight(), latency=0.012)
            expect(page.locator("#state")).to_have_text("Anticipation: Fault")
            post_everything(board)
            expect(page.locator("#state")).to_have_text("OK")
            server.close()
            expect_blank(page, "Connection lost", "doesn't answer")


class Camera(http.server.BaseHTTPRequestHandler):
    """The simulator as Motion JPEG, while the server's `running` is set."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            for index in itertools.cycle(range(10)):
                self.server.running.wait()
                jpeg = cv2.imencode(".jpg", media.rendering(index).image)[1].tobytes()
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
                self.wfile.write(head.encode() + jpeg + b"\r\n")
                time.sleep(0.1)

    def log_message(self, *_):
        pass


@pytest.fixture
def camera():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        server.running = threading.Event()
        server.running.set()
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_stopped_camera_blanks_the_page(browser, camera):
    url = f"http://surgeon:secret@127.0.0.1:{camera.server_port}/scope"
    with (
        served("view", url, "--tip-model", "tips") as (process, address),
        open_page(browser, address) as page,
    ):
        expect(page.locator(".tip").first).to_be_visible()
        expect(page.locator("#forecasts li")).to_have_count(len(media.INSTRUMENTS))
        expect(page.locator("#playback")).to_be_hidden()
        camera.running.clear()
        expect_blank(page, "No input", "")
        assert "secret" not in page.content()
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0


def test_a_file_can_be_paused_hurried_and_played_again(browser, tmp_path):
    slow = media.write_video(tmp_path / "slow.mp4", media.pictures(24), fps=3)
    with (
        served("view", slow, "--tip-model", "tips") as (_, address),
        open_page(browser, address) as page,
    ):
        expect(page.locator(".tip").first).to_be_visible()
        page.keyboard.press("Space")
        expect(page.locator("#state")).to_have_text("Paused")
        page.select_option("#speed", "8")
        page.wait_for_timeout(200)  # A frame may have been under way.
        reached = page.evaluate("progress.value")
        page.wait_for_timeout(400)
        assert page.evaluate("progress.value") == reached < 1
        assert page.request.get(f"{address}api/state").json()["playback"]["speed"] == 8
        page.click("#pause")
        expect_blank(page, "Ended", "the recording has ended")
        page.select_option("#speed", "0.25")
        page.click("#restart")
        expect(page.locator("#state")).to_have_text("OK")
        assert page.evaluate("progress.value") < 0.5
