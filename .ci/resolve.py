"""On each platform and Python that the manual claims, an install takes only wheels, and all it can."""

import os
import runpy
import subprocess
import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

from packaging.requirements import Requirement

CHECKOUT = Path(__file__).parent.parent
DEPENDENCIES = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
CHOICE = runpy.run_path(str(CHECKOUT / "plugin/scripts/best_python.py"))
LEFT_OUT = {
    CHOICE["WHOLE"]: [],
    CHOICE["WITHOUT_ONNXRUNTIME"]: ["onnxruntime"],
    CHOICE["WITHOUT_LANCEDB"]: ["lancedb", "onnxruntime"],
}
PYTHONS = [(3, minor) for minor in range(11, 16)]
MACS = {"13.0": "22.6.0", "14.0": "23.6.0", "15.0": "24.6.0"}  # with Darwin's release
PLATFORMS = [
    *(("linux", machine, "6.1.0-13-generic", "") for machine in ("x86_64", "aarch64")),
    *(
        ("darwin", machine, release, macos)
        for machine in ("arm64", "x86_64")
        for macos, release in MACS.items()
    ),
]


def check(platform, version):
    system, machine, release, macos = platform
    python = "{}.{}".format(*version)
    name = f"{f'macOS {macos}' if macos else 'Linux'} on {machine}, Python {python}"
    # uv knows no platform_release for another platform, so the project's own markers are settled here.
    known = {
        "sys_platform": system,
        "platform_machine": machine,
        "platform_release": release,
        "python_version": python,
    }
    wanted = [
        f"{needed.name}{needed.specifier}"
        for needed in map(Requirement, DEPENDENCIES)
        if not needed.marker or needed.marker.evaluate(known)
    ]
    target = f"{machine.replace('arm64', 'aarch64')}-{'apple-darwin' if macos else 'manylinux_2_28'}"

    def resolve(*options):
        command = [
            sys.executable,
            "-m",
            "uv",
            "pip",
            "compile",
            "-",
            "--quiet",
            "--no-header",
            "--no-annotate",
        ]
        command += [
            "--python-platform",
            target,
            "--python-version",
            python,
            "--python",
            sys.executable,
            *options,
        ]
        environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos or "13.0"}
        return subprocess.run(
            command, input="\n".join(wanted), env=environment, capture_output=True, text=True
        )

    wheels, rank = resolve("--only-binary", ":all:"), CHOICE["rank"](version, system, machine, release)
    if rank == CHOICE["UNUSABLE"]:
        assert "google-re2" in wheels.stderr, f"{name} is passed over, and not for want of RE2"
        return f"{name}: RE2 has no wheel, so another Python is chosen"
    assert not wheels.returncode, f"{name}: {wheels.stderr}"
    # Unless it is told otherwise, an installer takes a newer release's source over an older one's wheel.
    assert not (built := set(resolve().stdout.split()) - set(wheels.stdout.split())), f"{name} builds {built}"
    left_out = [library for library in ("lancedb", "onnxruntime") if f"{library}==" not in wheels.stdout]
    assert left_out == LEFT_OUT[rank], f"{name} lacks {left_out}, which best_python.py does not expect"
    return f"{name}: {'without ' + ' and '.join(left_out) if left_out else 'whole'}"


cases = list(product(PLATFORMS, PYTHONS))
print(check(*cases[0]))  # it fills uv's cache for the others
with ThreadPoolExecutor(4) as pool:
    print(*pool.map(lambda case: check(*case), cases[1:]), sep="\n")
