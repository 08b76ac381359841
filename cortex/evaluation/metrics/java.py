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
from functools import cache
from pathlib import Path

import numpy as np
from pycocoevalcap.tokenizer import ptbtokenizer

from cortex.errors import CortexError

JARS = Path(ptbtokenizer.__file__).parent.parent
INSTALL = "needs Java. Install it, for example with `apt install default-jre-headless` or `brew install openjdk`"
OPTIONS = ("-Duser.language=en", "-Duser.country=US", "-Dfile.encoding=UTF-8")
METEOR_COLUMNS = 23
LAST_JAVA_FOR_SPICE = 14  # later ones have no JavaScript engine


def has_java() -> bool:
    return bool(version())


def version() -> str:
    """As `java -version` states it; empty where no Java runs."""
    program = shutil.which("java")
    return _version_of(program) if program else ""


@cache
def _version_of(program: str) -> str:
    """To be on the PATH is not enough: macOS ships a `java` that only says how to install one."""
    try:
        answer = subprocess.run([program, "-version"], capture_output=True, text=True, errors="replace", check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return next((line for line in answer.stderr.splitlines() if "version" in line), "found")


def one_line(caption: str) -> str:
    if not caption.isprintable():
        caption = "".join(character if character.isprintable() else " " for character in caption)
    return " ".join(caption.replace("|||", " ").split())


def tokenize(captions: Sequence[str]) -> list[str]:
    """Stanford's PTB tokenizer, then pycocoevalcap's removal of punctuation."""
    jar = JARS / "tokenizer" / ptbtokenizer.STANFORD_CORENLP_3_4_1_JAR
    arguments = ["-cp", str(jar), "edu.stanford.nlp.process.PTBTokenizer", "-preserveLines", "-lowerCase"]
    text = "".join(f"{one_line(caption)}\n" for caption in captions)
    lines = _run("The tokenizer", _command("The tokenizer", arguments), text).split("\n")[:-1]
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
        """(pairs, columns): METEOR's own counts for each pair."""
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
                    answers[line] = np.array(process.stdout.readline().split(), float).reshape(METEOR_COLUMNS)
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
        process, cls._process = cls._process, None
        if process:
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
    command = _command("SPICE", ["-Xmx8G", "-jar", str(JARS / "spice" / "spice-1.0.jar")])
    found = re.search(r'version "(?:1\.)?(\d+)', version())
    if found and int(found[1]) > LAST_JAVA_FOR_SPICE:
        raise CortexError(f"SPICE needs Java 8 to 14, whose script engine it uses, and this is Java {found[1]}.")
    if not any((JARS / "spice" / "lib").glob("stanford-corenlp-*models.jar")):
        raise CortexError(
            "SPICE needs Stanford CoreNLP 3.6.0. Download it once with: "
            'python -c "from pycocoevalcap.spice.spice import Spice; Spice()"'
        )
    items = [{"image_id": n, "test": candidates[n], "refs": list(references[n])} for n in range(len(candidates))]
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "in.json"), Path(folder, "out.json")
        source.write_text(json.dumps(items))
        _run("SPICE", [*command, str(source), "-out", str(target), "-silent"], "")
        results = {int(item["image_id"]): item["scores"]["All"]["f"] for item in json.loads(target.read_text())}
    return np.array([results[n] or 0 for n in range(len(items))], float)


def _command(program: str, arguments: Sequence[str]) -> list[str]:
    if not has_java():
        raise CortexError(f"{program} {INSTALL}.")
    return ["java", *OPTIONS, *arguments]


def _run(program: str, command: Sequence[str], text: str) -> str:
    done = subprocess.run(command, input=text, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        raise CortexError(f"{program} failed in Java: {' '.join(done.stderr.split())[:200]}")
    return done.stdout
