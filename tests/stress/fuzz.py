"""Fuzz one reader: python -m tests.stress.fuzz hook|transcript|export SECONDS FOLDER

It needs atheris, which is no dependency: pip install --target DIR atheris, and put DIR on PYTHONPATH.
The smallest input for each fault is left in FOLDER. Once the fault is mended, it belongs in found/.
"""

import random
import sys
import traceback
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["imprint"]):
    from tests.stress.readers import READERS, samples
    from tests.stress.spoiling import spoiled


def main(kind: str, seconds: str, folder: Path) -> None:
    (corpus := folder / f"{kind}-corpus").mkdir(parents=True, exist_ok=True)
    for number, content in enumerate(samples(kind)):
        (corpus / str(number)).write_bytes(content)

    def run(content: bytes) -> None:
        try:
            READERS[kind](content, folder)
        except Exception as error:  # kept and not raised, so that one fault does not hide the next
            place = traceback.extract_tb(error.__traceback__)[-1]
            path = folder / f"{kind}-{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}"
            if not path.exists() or len(content) < path.stat().st_size:
                path.write_bytes(content)

    def mutate(content: bytes, most: int, seed: int) -> bytes:
        return spoiled(content, random.Random(seed))[:most] if seed % 3 else atheris.Mutate(content, most)

    options = [f"-max_total_time={seconds}", "-max_len=16000", "-timeout=10", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], str(corpus), *options], run, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
