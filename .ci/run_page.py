"""Run a page's sh and python blocks in order, in the working folder: `run_page.py PAGE.md`.

docs/contributing.md states the rules.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path
from types import ModuleType

BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"# ([\w-]+\.(?:py|toml))\n")
SET_UP = re.compile(
    r"^(git clone|cd cell-kinetics|python3? run\.py|(python3? -m )?pip install|source \.venv).*",
    re.MULTILINE,
)


def run(page: Path) -> int:
    """Return the number of blocks that were run or saved."""
    text, count = page.read_text(encoding="utf-8"), 0
    session = sys.modules["__main__"] = ModuleType("__main__")
    sys.path.insert(0, "")
    for block in BLOCK.finditer(text):
        language, code = block[2], textwrap.dedent(block[3])
        line = text.count("\n", 0, block.start(3))
        if named := FILE.match(code):
            Path(named[1]).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile("\n" * line + code, page, "exec"), vars(session))
        elif language == "sh":
            if page.name == "README.md" and not (code := SET_UP.sub("", code)).strip():
                continue
            sys.stdout.flush()
            if subprocess.call(["bash", "-exo", "pipefail", "-c", code], stdin=subprocess.DEVNULL):
                sys.exit(f"{page.name}: the block at line {line} failed.")
        else:
            continue
        count += 1
    return count


if __name__ == "__main__":
    print(f"\n{run(Path(sys.argv[1]))} blocks")
