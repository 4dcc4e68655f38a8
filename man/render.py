#!/usr/bin/env python3
"""Usage: render.py BUILD FOLDER PAGE...

Writes man pages, such as fatia.1, below FOLDER. So that nothing is written twice, the scdoc files
beside this one are only frames, with lines that stand for text from elsewhere:

    ; summary PROGRAM     what its --help says that it does
    ; help PROGRAM        the rest of its --help, as a synopsis and a description
    ; commands            every command of fatia, by group, with its arguments and options
    ; docs PAGE[#TITLE]   a page of docs/, or the text of one section

A page without a frame is a Slurm command's, and takes slurm-command.1.scd with its name for @NAME@.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD, FOLDER = (Path(argument) for argument in sys.argv[1:3])


def ask(program: str, *arguments: str) -> str:
    path = next(BUILD.glob(f"*/{program}"))
    return subprocess.run([path, *arguments], check=True, capture_output=True, text=True).stdout


def escaped(text: str) -> str:
    return re.sub(r"[\\*_]", r"\\\g<0>", text)


def line_of(text: str) -> str:
    """Keeps a first character from being read as scdoc's markup."""
    return re.sub(r"^[-.#\[|\];:`]", r"\\\g<0>", text)


def literal(lines: list[str]) -> str:
    return "\n".join(["```", *(line.replace("\\", "\\\\") for line in lines), "```"])


def inline(markdown: str) -> str:
    def link(match: re.Match[str]) -> str:
        page = match[2].partition("#")[0].removeprefix("../")
        return f"{match[1]} (see {page})" if page and page != match[1].rstrip("/") else match[1]

    text = re.sub(r"\[([^]]+)\]\(([^)]+)\)", link, markdown).replace("**", "")
    parts = text.split("`")
    return "".join(f"*{escaped(at)}*" if i % 2 else escaped(at) for i, at in enumerate(parts))


def table(lines: list[str]) -> str:
    """A terminal is too narrow for these tables, so each row becomes an entry."""
    heads, _, *rows = (
        [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        for line in lines
    )
    entries = []
    for name, *cells in rows:
        said = [(heads[i], cell) for i, cell in enumerate(cells, 1) if cell]
        body = [
            cell
            if head == "Meaning" or (len(cells) == 1 and head != "Default")
            else f"{head}: {cell}"
            for head, cell in said
        ]
        indented = "++\n".join(line_of(inline(text)) for text in body)
        entries.append(f"{line_of(inline(name))}\n\t{indented}")
    return "\n\n".join(entries)


def blocks(markdown: str) -> Iterator[str]:
    for block in re.findall(r"^```.*?^```|(?:^[^\n]+\n)+", markdown, re.M | re.S):
        lines = block.splitlines()
        if block.startswith("```"):
            yield literal(lines[1:-1])
        elif block.startswith("|"):
            yield table(lines)
        elif block.startswith("### "):
            yield block[1:].strip().replace("`", "")
        elif block.startswith("## "):
            yield re.sub(r"`(.*?)`|\w+", lambda word: word[1] or word[0].upper(), block[1:].strip())
        elif re.match(r"- |1\. ", block):
            mark, items = block[0].replace("1", "."), re.split(r"^(?:-|\d+\.) ", block, flags=re.M)
            yield "\n".join(f"{mark} {inline(' '.join(item.split()))}" for item in items[1:])
        elif not block.startswith("# "):
            yield line_of(inline(" ".join(lines)))


def docs(place: str) -> str:
    page, _, title = place.partition("#")
    text = (HERE.parent / "docs" / page).read_text()
    if title:
        section = re.search(rf"^## {re.escape(title)}\n(.*?)(?=^## |\Z)", text, re.M | re.S)
        if not section:
            sys.exit(f"render.py: docs/{page} has no section '{title}'")
        text = section[1]
    return "\n\n".join(blocks(text))


def summary(program: str) -> str:
    does = re.split(r"[.:](?:\s|$)", ask(program, "--help").partition("\n")[2].strip())[0]
    return f"{program} - {escaped(does[0].lower() + does[1:])}"


def help_of(program: str) -> str:
    usage, _, rest = ask(program, "--help").partition("\n")
    paragraphs = [
        literal([line[2:] for line in part.splitlines()])
        if part.startswith(" ")
        else line_of(escaped(" ".join(part.split())))
        for part in rest.strip("\n").split("\n\n")
    ]
    synopsis = f"*{program}*{escaped(usage.partition(program)[2])}"
    return "\n\n".join(["# SYNOPSIS", synopsis, "# DESCRIPTION", *paragraphs])


def command(name: str) -> str:
    usage, does, *details = ask("fatia", "help", *name.split()).split("\n\n")[0].splitlines()
    lines = [escaped(does.strip())]
    for detail in details:
        syntax, meaning = re.split(r"  +", detail.strip(), maxsplit=1)
        lines.append(f"*{escaped(syntax)}*: {escaped(meaning)}")
    arguments = escaped(usage.removeprefix(f"fatia {name}"))
    return f"*fatia {name}*{arguments}\n\t" + "++\n".join(lines)


def commands() -> str:
    entries = []
    for heading, name in re.findall(r"^(\S.*):$|^  (\S+(?: \S+)?)  ", ask("fatia", "--help"), re.M):
        entries.append(f"## {heading}" if heading else command(name))
    return "\n\n".join(entries)


def expand(line: re.Match[str]) -> str:
    if line[1] == "commands":
        return commands()
    return {"summary": summary, "help": help_of, "docs": docs}[line[1]](line[2])


def render(page: str) -> None:
    name, _, section = page.rpartition(".")
    frame = HERE / f"{page}.scd"
    text = (frame if frame.exists() else HERE / "slurm-command.1.scd").read_text()
    source = re.sub(r"^; (\w+) ?(.*)", expand, text.replace("@NAME@", name), flags=re.M)
    roff = subprocess.run(["scdoc"], input=source.encode(), stdout=subprocess.PIPE, check=True)
    path = FOLDER / f"man{section}" / page
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(roff.stdout)


for wanted in sys.argv[3:]:
    render(wanted)
