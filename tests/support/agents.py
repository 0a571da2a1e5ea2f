"""The real agents, in the test's home and against its scripted model."""

import json
import os
import subprocess

CODEX_CONFIG = """model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0
[analytics]
enabled = false
[features]
plugins = {plugins}
apps = false
"""
GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
    "model": {"name": "gemini-2.5-flash"},  # a named one, as choosing would take a request
    "tools": {"useRipgrep": False, "shell": {"enableInteractiveShell": False}},
}
_OPENCODE_OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "EXTERNAL_SKILLS")

OPTIONS = {
    "claude": [
        "--permission-mode",
        "manual",
        "--allowedTools",
        "Read,Edit,Bash,mcp__imprint,mcp__plugin_imprint_imprint",
    ],
    # The hooks are the test's own, in its own home, so nobody is there to approve them.
    "codex": ["--dangerously-bypass-hook-trust"],
    "gemini": ["--yolo"],
    "opencode": [],
}
_HEADLESS = {"claude": ["-p"], "codex": ["exec"], "gemini": [], "opencode": ["run"]}


class Agents:
    def __init__(self, programs, model, home, cwd):
        self.programs, self.model, self.cwd = programs, model, cwd
        self.home = home
        self.codex_config = home / ".codex/config.toml"
        self.codex_config.parent.mkdir()
        self.codex_config.write_text(CODEX_CONFIG.format(url=model.url, plugins="false"))

    def allow_plugins(self):
        self.codex_config.write_text(CODEX_CONFIG.format(url=self.model.url, plugins="true"))

    def add_gemini_and_opencode(self):
        (self.home / ".gemini").mkdir()
        (self.home / ".gemini/settings.json").write_text(
            f"// Mine.\n{json.dumps(GEMINI_SETTINGS, indent=2)}\n"
        )
        # Without these, opencode fetches its plugin library from npm.
        (self.home / ".config/opencode/node_modules").mkdir(parents=True)
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
        (self.home / ".config/opencode/package-lock.json").write_text(json.dumps(lock))

    def environment(self, program):
        proxied = {"HTTPS_PROXY": self.model.url, "NO_PROXY": "127.0.0.1", "PWD": str(self.cwd)}
        if program == "gemini":
            own = {"GEMINI_API_KEY": "dummy-key", "GOOGLE_GEMINI_BASE_URL": self.model.url}
            return os.environ | proxied | own | {"GEMINI_CLI_NO_RELAUNCH": "true"}
        if program == "opencode":
            provider = {"anthropic": {"options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy-key"}}}
            config = {"model": "anthropic/claude-haiku-4-5", "share": "disabled", "provider": provider}
            off = {f"OPENCODE_DISABLE_{name}": "1" for name in _OPENCODE_OFF}
            return os.environ | proxied | off | {"OPENCODE_CONFIG_CONTENT": json.dumps(config)}
        return os.environ | {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "dummy-key",
            "SCRIPTED_KEY": "dummy-key",
            "CLAUDE_CODE_TMPDIR": os.environ["TMPDIR"],
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_TELEMETRY": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_AUTOUPDATER": "1",
        }

    def run(self, program, *arguments):
        done = subprocess.run(
            [self.programs / program, *arguments],
            cwd=self.cwd,
            env=self.environment(program),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def ask(self, program, prompt, *steps, options=()):
        """One headless session. Returns the requests that the model got."""
        self.model.play(*steps)
        self.run(
            program,
            *_HEADLESS[program],
            *OPTIONS[program],
            *options,
            "-p" if program == "gemini" else "--",
            prompt,
        )
        assert not self.model.script
        assert not self.model.strays
        return self.model.requests
