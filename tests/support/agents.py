"""The real `claude` and `codex`, in the test's home and against its scripted model."""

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


OPTIONS = {
    "claude": [
        "--permission-mode",
        "manual",
        "--allowedTools",
        "Read,Edit,Bash,mcp__imprint,mcp__plugin_imprint_imprint",
    ],
    # The hooks are the test's own, in its own home, so nobody is there to approve them.
    "codex": ["--dangerously-bypass-hook-trust"],
}
_HEADLESS = {"claude": ["-p"], "codex": ["exec"]}


class Agents:
    def __init__(self, programs, model, home, cwd):
        self.programs, self.model, self.cwd = programs, model, cwd
        self.codex_config = home / ".codex/config.toml"
        self.codex_config.parent.mkdir()
        self.codex_config.write_text(CODEX_CONFIG.format(url=model.url, plugins="false"))

    def allow_plugins(self):
        self.codex_config.write_text(CODEX_CONFIG.format(url=self.model.url, plugins="true"))

    def environment(self):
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
            env=self.environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=180,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def ask(self, program, prompt, *steps):
        """One headless session. Returns the requests that the model got."""
        self.model.play(*steps)
        self.run(program, *_HEADLESS[program], *OPTIONS[program], "--", prompt)
        assert not self.model.script
        return self.model.requests
