"""A key is never printed, is in no backup, and goes only to the address that it was set for."""

import shutil
import time
import tomllib

import pytest

from imprint.core.config_file import change_setting
from imprint.core.credentials import shown, without_keys
from imprint.core.datadir import DataDir
from imprint.sinks.journal.packing import content_of
from tests.support.listener import Listener

KEY = "made-up"
PROVIDERS = ("anthropic", "openai", "openrouter")
CREDENTIALS = {
    **{f"{name}_api_key": f"{KEY}-{name}" for name in PROVIDERS},
    "llamacpp_url": f"http://me:{KEY}@127.0.0.1:1/v1?key={KEY}",
    "sync_options.aws_endpoint": f"http://me:{KEY}@127.0.0.1:1",
    "sync_options.aws_secret_access_key": f"{KEY}-aws",
    "sync_options.google_service_account": f"{KEY}-google",
}
S3 = {"aws_access_key_id": f"{KEY}-id", "aws_secret_access_key": f"{KEY}-secret", "aws_region": "us-east-1"}


@pytest.fixture
def own():
    with Listener(401) as server:
        yield server


@pytest.fixture
def other():
    with Listener(401) as server:
        yield server


def config_set(imprint, values):
    done = [imprint.run("config", "set", name, value) for name, value in values.items()]
    return "".join(one.stdout + one.stderr for one in done)


def ask(imprint, provider):
    config_set(imprint, {"llm_provider_order": provider})
    imprint.run("save", "We chose Clerk over Auth0.")
    return imprint.json("recall", "why Clerk")["skipped"]


def holding_a_key(folder):
    return [path for path in folder.rglob("*") if path.is_file() and KEY.encode() in content_of(path)]


def test_no_command_and_no_page_prints_a_key(imprint, monkeypatch):
    assert imprint.run("config", "get", "anthropic_api_key").stdout.startswith("No key is set")
    printed = config_set(imprint, CREDENTIALS | {"sync_options.aws_region": "eu-west-1"})
    for name, value in CREDENTIALS.items():
        printed += str([imprint.json("config", "set", name, value), imprint.json("config", "get", name)])
    printed += ask(imprint, "llamacpp") + imprint.run("sync", "s3://team/memory", code=1).stderr
    for command in ("config", "config get sync_options", "flow status"):
        printed += imprint.run(*command.split()).stdout + str(imprint.json(*command.split()))
    printed += str([imprint.doctor(), imprint.call("settings")])
    assert KEY not in printed
    assert holding_a_key(imprint.data) == [imprint.client.data.config]
    for name in ("anthropic_api_key", "sync_options.aws_secret_access_key"):
        assert imprint.run("config", "get", name).stdout == "A key is set.\n"
    assert imprint.run("config", "get", "sync_options.aws_region").stdout == "eu-west-1\n"
    assert imprint.json("config", "get", "secret")["value"] == (imprint.data / "secret").read_text()
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}-variable")
    assert imprint.json("config", "get", "OPENAI_API_KEY")["value"] == "(hidden)"


@pytest.mark.parametrize(
    "line",
    [
        f"openai_api_key = {KEY}",
        f'openai_api_key = ["{KEY}"]',
        f'sync_options = "{KEY}"',
        f'[weights]\nopenai_api_key = "{KEY}"',
    ],
)
def test_a_bad_config_is_neither_quoted_nor_backed_up_with_its_key(imprint, line):
    imprint.up()
    imprint.client.data.config.write_text(line)
    refusal = imprint.run("config", code=1).stderr
    assert "config.toml" in refusal
    assert KEY not in refusal + str(imprint.doctor())
    imprint.call("backup")
    assert holding_a_key(imprint.data) == [imprint.client.data.config]


@pytest.mark.parametrize(
    ("address", "printed", "copied"),
    [
        ("https://me:p@ss@host/v1", "https://[REDACTED]@host/v1", "https://host/v1"),
        ("https://me:a/b#c@host:1/v1", "https://[REDACTED]@host:1/v1", "https://host:1/v1"),
        ("me:pass@host", "[REDACTED]@host", "host"),
        ("https://token@[::1]:1", "https://[REDACTED]@[::1]:1", "https://[::1]:1"),
        ("https://host/v1?key=a", "https://host/v1?[REDACTED]", "https://host/v1"),
        ("https://host:1/@team/v1",) * 3,
    ],
)
def test_an_address_loses_its_credentials_alone(address, printed, copied):
    assert shown({"llamacpp_url": address}) == {"llamacpp_url": printed}
    assert without_keys({"llamacpp_url": address}) == {"llamacpp_url": copied}


def test_a_backup_holds_no_key_and_a_restore_loses_none(imprint, home):
    config_set(imprint, CREDENTIALS | {"secret": f"{KEY}-port", "opt_in": "true"})
    config = imprint.client.data.config
    config.write_text(before := f'# was {KEY}\nantropic_api_key = "{KEY}"\n{config.read_text()}')
    imprint.run("backup", "--out", home / "copy")
    imprint.run("backup")
    imprint.run("backup", "restore", home / "copy", "--yes")
    assert len(imprint.json("backup", "list")["backups"]) == 2
    assert holding_a_key(home) == [config]
    assert config.read_text() == before
    assert tomllib.loads((home / "copy/config.toml").read_text()) == {
        "llamacpp_url": "http://127.0.0.1:1/v1",
        "opt_in": True,
        "sync_options": {"aws_endpoint": "http://127.0.0.1:1"},
    }


def test_a_start_takes_the_keys_out_of_older_backups(imprint):
    config_set(imprint, CREDENTIALS | {"opt_in": "true"})
    old, config = DataDir(imprint.json("backup")["path"]), imprint.client.data.config
    imprint.run("flow", "down")
    shutil.copy(config, old.config)
    shutil.copytree(old.path, old.path.with_suffix(".partial"))
    imprint.run("flow", "up")
    assert holding_a_key(imprint.data) == [config]
    assert "opt_in = true" in old.config.read_text()


def test_a_restored_address_gets_no_key_of_the_environment(imprint, home, other, monkeypatch):
    config_set(imprint, {"openai_base_url": other.url})
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    imprint.run("backup", "--out", home / "copy")
    imprint.client.data.config.unlink()
    imprint.run("backup", "restore", home / "copy", "--yes")
    assert "no key is set for this address" in ask(imprint, "openai")
    assert other.received
    assert KEY not in other.heard


@pytest.mark.parametrize("name", PROVIDERS)
def test_configure_moves_no_address_without_its_key(imprint, name, own, other):
    key, address = f"{name}_api_key", f"{name}_base_url"
    imprint.call("configure", values={key: KEY, address: own.url})
    for moved in ("", None, other.url, f"{other.url}#@{own.url.removeprefix('http://')}"):
        refused = imprint.post("/imprint/op/configure", {"values": {address: moved}})
        assert (refused.status_code, refused.json()["field"]) == (400, key)
    imprint.call("configure", values={address: f"{own.url}/"})
    ask(imprint, name)
    assert KEY in own.heard
    assert not imprint.call("configure", values={address: None, key: None})["keys"][key]


def test_the_settings_page_does_not_empty_the_address_of_a_key(browser, imprint, own):
    page = browser.open("/settings")
    page.locator("summary", has_text="compatible server").click()
    page.locator("#openai_api_key").fill(KEY)
    page.locator("#openai_base_url").fill(own.url)
    browser.press("Save", "#models")
    browser.shows("#toasts", "Saved")
    page.locator("#openai_base_url").fill("")
    browser.press("Save", "#models")
    browser.shows("#toasts", "needs its own key")
    browser.refused()
    assert imprint.json("config", "get", "openai_base_url")["value"] == own.url
    assert KEY not in page.content()


@pytest.mark.parametrize(("name", "order"), [("anthropic", 1), ("openai", -1), ("openrouter", 1)])
def test_a_key_and_its_address_are_set_in_either_order_and_leave_together(imprint, name, order, own, other):
    key, address = f"{name}_api_key", f"{name}_base_url"
    config_set(imprint, dict([(key, KEY), (address, own.url)][::order]))
    ask(imprint, name)
    assert KEY in own.heard
    assert f"Removed {key}" in config_set(imprint, {address: other.url})
    ask(imprint, name)
    assert KEY not in other.heard
    config_set(imprint, {"llm_provider_order": "off", key: KEY})
    assert f"Removed {key}" in imprint.run("config", "unset", address).stderr
    assert not holding_a_key(imprint.data)


@pytest.mark.parametrize("how", ["an hour ago", "by hand", "over HTTP"])
def test_a_key_for_the_providers_own_address_follows_no_later_one(imprint, how, other, monkeypatch):
    imprint.up()
    if how == "by hand":
        imprint.client.data.config.write_text(f'openai_api_key = "{KEY}"')
    elif how == "over HTTP":
        imprint.call("configure", values={"openai_api_key": KEY})
    else:
        with monkeypatch.context() as patch:
            then = time.time() - 3600
            patch.setattr(time, "time", lambda: then)
            change_setting(imprint.client.data, ["openai_api_key"], KEY)
    assert "Removed openai_api_key" in config_set(imprint, {"openai_base_url": other.url})


@pytest.mark.parametrize("route", ["variable", "edit"])
def test_a_key_in_the_file_is_withheld_from_an_address_from_elsewhere(
    imprint, route, own, other, monkeypatch
):
    (data := imprint.client.data).prepare()
    data.config.write_text(f'openai_api_key = "{KEY}"\nopenai_base_url = "{own.url}"\n')
    imprint.run("flow", "up")
    imprint.run("flow", "down")
    if route == "variable":
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
    else:
        data.config.write_text(data.config.read_text().replace(own.url, other.url))
    ask(imprint, "openai")
    assert other.received
    assert KEY not in other.heard
    assert "openai_api_key is not sent" in imprint.run("flow", "status").stdout
    config_set(imprint, {"openai_base_url": other.url, "openai_api_key": KEY})
    ask(imprint, "openai")
    assert KEY in other.heard


def test_a_key_can_be_set_for_the_environments_address(imprint, own, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", own.url)
    config_set(imprint, {"anthropic_api_key": KEY})
    ask(imprint, "anthropic")
    assert KEY in own.heard


@pytest.mark.parametrize("name", PROVIDERS)
def test_the_environments_keys_are_withheld_from_an_address_in_the_file(imprint, name, other, monkeypatch):
    monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
    for sdk in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(
            f"{sdk}_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nauthorization: {KEY}\nx-api-key: {KEY}"
        )
    assert "is not sent to this address" in config_set(imprint, {f"{name}_base_url": other.url})
    assert "address" in ask(imprint, name)
    assert "beats the file" not in config_set(imprint, {f"{name}_api_key": "its-own"})
    ask(imprint, name)
    assert "its-own" in other.heard
    assert KEY not in other.heard


@pytest.mark.parametrize("name", ["anthropic", "openai"])
def test_the_environments_keys_go_to_its_address_and_follow_no_redirect(imprint, name, other, monkeypatch):
    with Listener(307, location=other.url) as redirecting:
        monkeypatch.setenv(f"{name.upper()}_API_KEY", KEY)
        monkeypatch.setenv(f"{name.upper()}_BASE_URL", redirecting.url)
        monkeypatch.setenv(f"{name.upper()}_CUSTOM_HEADERS", "X-Gateway: pass")
        assert "follows no redirect" in ask(imprint, name)
        assert KEY in redirecting.heard
        assert redirecting.received[0]["x-gateway"] == "pass"
    assert not other.received


def sync(imprint):
    return imprint.run("sync", "s3://team/memory", code=1).stderr


def test_a_buckets_session_token_follows_no_redirect(imprint, other, monkeypatch):
    with Listener(307, location=other.url) as redirecting:
        monkeypatch.setenv("AWS_ENDPOINT_URL", redirecting.url)
        for name, value in (S3 | {"aws_session_token": KEY}).items():
            monkeypatch.setenv(name.upper(), value)
        assert "follow no redirect" in sync(imprint)
    assert not other.received


def test_the_keys_of_a_bucket_stay_with_their_endpoint(imprint, own, other, monkeypatch):
    for name in ("AWS_ENDPOINT", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"):
        monkeypatch.setenv(name, other.url)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"):
        monkeypatch.setenv(name, "ambient")
    config_set(imprint, {f"sync_options.{name}": v for name, v in (S3 | {"aws_endpoint": own.url}).items()})
    sync(imprint)
    assert KEY in own.heard
    assert "ambient" not in own.heard
    assert not other.received
    assert (
        "Removed sync_options.aws_secret"
        in imprint.run("config", "unset", "sync_options.aws_endpoint").stderr
    )
    sync(imprint)
    assert "ambient" in other.heard
    assert KEY not in other.heard
    config_set(imprint, {"sync_options.aws_endpoint": own.url})
    assert "names an endpoint but no key" in sync(imprint)
    assert "ambient" not in own.heard


def test_an_endpoint_from_the_environment_gets_no_key_from_the_file(imprint, other, monkeypatch):
    config_set(imprint, {f"sync_options.{name}": value for name, value in S3.items()})
    monkeypatch.setenv("AWS_ENDPOINT_URL", other.url)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "ambient")
    sync(imprint)
    assert other.received
    assert KEY not in other.heard
    assert "sync_options.aws_access_key_id is not sent" in imprint.run("flow", "status").stdout
