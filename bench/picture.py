"""python -m bench.picture: the README's picture, from `imprint demo --dashboard`."""

import shutil
import subprocess
import sys

from playwright.sync_api import sync_playwright

from bench.sandbox import CHECKOUT, throw_away_home


def main() -> None:
    command = [sys.executable, "-m", "imprint", "demo", "--dashboard", "--print-url"]
    with (
        throw_away_home(),
        sync_playwright() as playwright,
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo,
    ):
        try:
            assert demo.stdout
            chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = chromium.new_page(
                viewport={"width": 1280, "height": 760},
                device_scale_factor=1.5,
                color_scheme="dark",
                reduced_motion="reduce",
            )
            page.goto(demo.stdout.readline().strip())
            page.locator("#brief").wait_for()
            page.screenshot(path=CHECKOUT / "docs/dashboard.png")
        finally:
            demo.terminate()


if __name__ == "__main__":
    main()
