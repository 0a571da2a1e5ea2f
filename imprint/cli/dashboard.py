"""`imprint dashboard`."""

import os
import sys
import webbrowser

from imprint import api
from imprint.cli.options import Json, Project
from imprint.cli.output import emit, note, service
from imprint.client.service import Client, current_folder


def dashboard(*, project: Project = "", print_url: bool = False, json: Json = False) -> None:
    """Open the dashboard in a browser, signed in.

    The graph draws the 90 newest memories and 120 files and concepts; type part of a path to find an older
    file. The host, port, authentication, watched folders, embedder, filing and sync options are for
    `imprint config` alone.

    Parameters
    ----------
    print_url
        Print the link instead. It works once, within five minutes.
    """
    scope = api.Scope(project=project, cwd=current_folder())
    open_dashboard(service(), scope, print_url, json)


def open_dashboard(client: Client, scope: api.Scope, print_url: bool, as_json: bool) -> None:
    link = client.call("sign_in_link", scope, api.SignInLink)
    if print_url or as_json:
        emit(link, as_json, link.url)
    elif _has_screen() and webbrowser.open(link.url):
        note("The dashboard is open in your browser.")
    else:
        note("No browser could be opened. This link works once, within five minutes:")
        print(link.url)
    sys.stdout.flush()


def _has_screen() -> bool:
    """Without one, `webbrowser` would spend the link on a text browser."""
    return sys.platform == "darwin" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
