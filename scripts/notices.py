"""Writes THIRD-PARTY-NOTICES.txt: the licence files of every crate in the binary and the wheel."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTICE_NAME = re.compile(r"(licen[cs]e|copying|copyright|notice)", re.IGNORECASE)
#: Sources, which may have such a name too.
CODE_SUFFIXES = {".rs", ".py", ".sh", ".html", ".toml"}
#: Licences whose terms the notices give even for a crate that was published without its file.
STATED = {"MIT", "Apache-2.0", "Apache-2.0 WITH LLVM-exception"}


def output(*command):
    return subprocess.run(
        command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def linked_crates(manifest, platform, root_name=None):
    """The third-party crates under one package, or else under the workspace's default members."""
    flags = ["--locked", "--manifest-path", manifest, "--filter-platform", platform]
    metadata = json.loads(output("cargo", "metadata", "--format-version=1", *flags))
    packages = {package["id"]: package for package in metadata["packages"]}
    edges = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    pending = [key for key, package in packages.items() if package["name"] == root_name]
    pending, found = pending or metadata["workspace_default_members"], set()
    while pending:
        key = pending.pop()
        is_macro = any(
            "proc-macro" in target["kind"] for target in packages[key]["targets"]
        )
        if key not in found and not is_macro:
            found.add(key)
            pending += [
                edge["pkg"]
                for edge in edges[key]
                if any(use["kind"] is None for use in edge["dep_kinds"])
            ]
    return [packages[key] for key in found if packages[key]["source"]]


def notices_of(crate):
    """Its own, and those of any sources that it carries."""
    files = sorted(Path(crate["manifest_path"]).parent.rglob("*"))
    files = [
        it
        for it in files
        if NOTICE_NAME.match(it.name) and it.suffix not in CODE_SUFFIXES
    ]
    return [it.read_text("utf-8", "replace").strip() for it in files if it.is_file()]


def credit(crate):
    authors = ", ".join(author.partition(" <")[0] for author in crate["authors"])
    parts = [
        f"{crate['name']} {crate['version']}",
        crate["license"],
        authors,
        crate["repository"],
    ]
    return "; ".join(filter(None, parts))


def section(heading, body):
    return f"\n\n{'=' * 100}\n{heading}\n{'=' * 100}\n\n{body}\n"


def main():
    host = re.search(r"^host: (.*)$", output("rustc", "-vV"), re.MULTILINE)[1]
    # The Python module holds the whole command, and each holds the engine and the examples.
    crates = linked_crates("Cargo.toml", host, "hither-python")
    crates += linked_crates("guest/Cargo.toml", "wasm32-unknown-unknown")
    crates = dict(
        sorted(
            (credit(crate), crate) for crate in {it["id"]: it for it in crates}.values()
        )
    )
    texts, holders = {}, defaultdict(list)
    for line, crate in crates.items():
        notices = notices_of(crate)
        if not notices and STATED.isdisjoint(
            re.split(" OR |/", crate["license"] or "")
        ):
            sys.exit(
                f"{line}: it has no licence file. Add its terms to the preface, and to STATED."
            )
        for notice in notices:
            words = tuple(notice.split())
            texts.setdefault(words, notice)
            holders[words].append(crate["name"])
    page = (ROOT / "packaging/notices-preface.txt").read_text("utf-8")
    page += section(
        "Crates: name and version; licence; authors; source", "\n".join(crates)
    )
    for words, names in holders.items():
        page += section("From " + ", ".join(dict.fromkeys(names)), texts[words])
    (ROOT / "THIRD-PARTY-NOTICES.txt").write_text(page, "utf-8")


if __name__ == "__main__":
    main()
