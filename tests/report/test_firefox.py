"""The report in Firefox, which Playwright cannot drive unless it is its own build. Marionette is built in."""

import itertools
import json
import shutil
import socket
import subprocess
import time

import pytest
from PIL import Image

import hitmiss
import samples

WORK = """
const done = arguments[arguments.length - 1], byId = (id) => document.getElementById(id);
const until = async (isMet) => { while (!isMet()) await new Promise((wake) => setTimeout(wake, 20)); };
(async () => {
    await until(() => document.body.classList.contains("ready"));
    byId("threshold").value = "0.3";
    byId("threshold").dispatchEvent(new Event("change"));
    if (!byId("viewer").open) document.querySelector("#list .row").click();
    await until(() => document.querySelector("#stage image") && location.hash);
    const picture = document.querySelector("#stage image");
    await picture.decode();
    const width = picture.getBoundingClientRect().width;
    const before = byId("tally").textContent;
    if (!before) document.querySelector("#viewer [data-verdict=unsure]").click();
    const [errors, tally] = [document.querySelector("#kinds b").textContent, byId("tally").textContent];
    done({ errors, before, tally, width, address: location.hash });
})().catch((error) => done(String(error)));
"""


class Marionette:
    """Each message is its length, a colon, and JSON."""

    def __init__(self, connection):
        self.stream, self.numbers = connection.makefile("rwb"), itertools.count()
        self.receive()  # the greeting

    def receive(self):
        length = b"".join(itertools.takewhile(bytes.isdigit, iter(lambda: self.stream.read(1), None)))
        return json.loads(self.stream.read(int(length)))

    def __call__(self, command, **parameters):
        message = json.dumps([0, next(self.numbers), f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert error is None, error
        return result


@pytest.fixture
def firefox(tmp_path):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("this test needs firefox on the PATH")
    (profile := tmp_path / "profile").mkdir()
    # With port 0 it takes a free one, and writes that into its profile.
    (profile / "user.js").write_text('user_pref("marionette.port", 0);')
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            port, deadline = profile / "MarionetteActivePort", time.monotonic() + 180
            while not (port.exists() and port.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, "Firefox did not start"
                time.sleep(0.1)
            with socket.create_connection(("127.0.0.1", int(port.read_text())), timeout=180) as connection:
                driver = Marionette(connection)
                driver("NewSession")
                yield driver
        finally:
            process.terminate()


def test_the_list_the_viewer_and_the_verdicts_work(firefox, tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    for image in range(1, 13):
        Image.new("RGB", (256, 256), "green").save(folder / f"{image}.png")
    evaluation = hitmiss.detect(*samples.boxes(0), images=folder)
    evaluation.report(path := tmp_path / "report.html", embed="simple")

    firefox("Navigate", url=path.as_uri())
    seen = firefox("ExecuteAsyncScript", script=WORK, args=[])["value"]
    assert seen["errors"] == str(len(evaluation.at(0.3).errors())) and seen["address"].startswith(
        "#threshold=0.3&error="
    )
    assert seen["width"] > 200 and not seen["before"] and seen["tally"].startswith("1 verdict ")
    firefox("Refresh")
    again = firefox("ExecuteAsyncScript", script=WORK, args=[])["value"]
    assert again == seen | {"before": seen["tally"], "address": again["address"]}
