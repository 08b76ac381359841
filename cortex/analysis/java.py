"""Runs pycocoevalcap's Java programs through pipes, around the traps of its own wrappers.

Nothing is written inside the package, the locale is fixed, and each caption is one line without `|||`.
"""

from __future__ import annotations

import atexit
import json
import re
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pycocoevalcap.tokenizer import ptbtokenizer

from cortex.errors import CortexError

JARS = Path(ptbtokenizer.__file__).parent.parent
INSTALL = "needs Java. Install it, for example with `apt install default-jre-headless` or `brew install openjdk`"
OPTIONS = ("-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8")


def has_java() -> bool:
    return shutil.which("java") is not None


def version() -> str:
    answer = subprocess.run(_command("This", ["-version"]), capture_output=True, text=True, check=False)
    return next((line for line in answer.stderr.splitlines() if "version" in line), "found")


def one_line(caption: str) -> str:
    printable = "".join(c if c.isprintable() else " " for c in caption) if not caption.isprintable() else caption
    return " ".join(printable.replace("|||", " ").split())


def tokenize(captions: Sequence[str]) -> list[str]:
    """Stanford's PTB tokenizer, then pycocoevalcap's removal of punctuation."""
    jar = JARS / "tokenizer" / ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR
    arguments = ["-cp", str(jar), "edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    lines = _run("The tokenizer", arguments, "".join(f"{one_line(caption)}\n" for caption in captions)).split("\n")[:-1]
    if len(lines) != len(captions):
        raise CortexError(f"The tokenizer returned {len(lines)} lines for {len(captions)} captions.")
    dropped = set(ptbtokenizer.PUNCTUATIONS)
    return [" ".join(word for word in line.rstrip().split(" ") if word not in dropped) for line in lines]


class Meteor:
    """One METEOR process for the whole program, because it takes ten seconds to start."""

    _lock = threading.Lock()
    _process: subprocess.Popen[str] | None = None

    @classmethod
    def statistics(cls, candidates: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
        """(pairs, 23): METEOR's own counts for each pair."""
        lines = [
            " ||| ".join(["SCORE", *map(one_line, group), one_line(candidate)])
            for candidate, group in zip(candidates, references, strict=True)
        ]
        with cls._lock:
            process = cls._started()
            assert process.stdin and process.stdout
            answers = {}
            try:
                for line in dict.fromkeys(lines):
                    print(line, file=process.stdin, flush=True)
                    answers[line] = np.array(process.stdout.readline().split(), float).reshape(23)
            except (OSError, ValueError) as error:
                cls.stop()
                raise CortexError(
                    "METEOR stopped without an answer. It needs a working Java and 2 GB of memory."
                ) from error
            except BaseException:  # an answer is still in the pipe, and would go to the wrong pair
                cls.stop()
                raise
        return np.array([answers[line] for line in lines])

    @classmethod
    def stop(cls) -> None:
        if process := cls._process:
            cls._process = None
            process.kill()
            process.communicate()

    @classmethod
    def _started(cls) -> subprocess.Popen[str]:
        if cls._process is None:
            arguments = ["-Xmx2G", "-jar", "meteor-1.5.jar", "-", "-", "-stdio", "-l", "en", "-norm"]
            pipe, command = subprocess.PIPE, _command("METEOR", arguments)
            cls._process = subprocess.Popen(
                command, cwd=JARS / "meteor", stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, encoding="utf-8"
            )
        return cls._process


atexit.register(Meteor.stop)


def spice(candidates: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
    """(pairs,) F-scores."""
    _command("SPICE", [])
    found = re.search(r'version "(?:1\.)?(\d+)', version())
    if found and int(found[1]) >= 15:
        raise CortexError(f"SPICE needs Java 8 to 14, whose script engine it uses, and this is Java {found[1]}.")
    if not any((JARS / "spice" / "lib").glob("stanford-corenlp-*models.jar")):
        raise CortexError(
            "SPICE needs Stanford CoreNLP 3.6.0. Download it once with: "
            'python -c "from pycocoevalcap.spice.spice import Spice; Spice()"'
        )
    items = [
        {"image_id": n, "test": c, "refs": list(r)} for n, (c, r) in enumerate(zip(candidates, references, strict=True))
    ]
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.json"), Path(folder, "out.json")
        source.write_text(json.dumps(items))
        jar = str(JARS / "spice" / "spice-1.0.jar")
        _run("SPICE", ["-Xmx8G", "-jar", jar, str(source), "-out", str(target), "-silent"], "")
        results = {int(item["image_id"]): item["scores"]["All"]["f"] for item in json.loads(target.read_text())}
    return np.array([results[n] or 0 for n in range(len(items))], float)


def _command(program: str, arguments: Sequence[str]) -> list[str]:
    if not has_java():
        raise CortexError(f"{program} {INSTALL}.")
    return ["java", *OPTIONS, *arguments]


def _run(program: str, arguments: Sequence[str], text: str) -> str:
    done = subprocess.run(_command(program, arguments), input=text, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        raise CortexError(f"{program} failed in Java: {' '.join(done.stderr.split())[:200]}")
    return done.stdout
