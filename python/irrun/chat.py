"""Chats with a language model. Ctrl-C cuts a reply short, /new starts again, and Ctrl-D ends."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import suppress

from . import Error, Generator


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m irrun.chat", description=__doc__)
    add = parser.add_argument
    add("folder", help="from optimum-cli export openvino")
    add("--system", metavar="TEXT", help="a system message")
    add("--tokens", type=int, default=1024, metavar="N", help="the most in one reply (default %(default)s)")
    add("--temperature", type=float, help="default: always the likeliest token")
    add("--top-k", type=int, metavar="K", help="draw from the K likeliest tokens")
    add("--top-p", type=float, metavar="P", help="draw from the likeliest tokens that make up this share")
    add("--seed", type=int)
    add("--threads", type=int, default=0, metavar="N", help="default: one for each core")
    add("--precision", choices=["f32", "fast"], default="f32")
    return parser.parse_args()


def questions() -> Iterator[str]:
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            if line := input("> " if sys.stdin.isatty() else "").strip():
                yield line


def show(pieces: Iterator[str]) -> str:
    said = ""
    try:
        with suppress(KeyboardInterrupt):
            for piece in pieces:
                print(piece, end="", flush=True)
                said += piece
    finally:
        print(flush=True)
    return said


def converse(args: argparse.Namespace) -> None:
    model = Generator(args.folder, args.threads, args.precision)
    sampling = {name: getattr(args, name) for name in ("temperature", "top_k", "top_p", "seed")}
    messages = opening = [{"role": "system", "content": args.system}] if args.system else []
    model.chat([*opening, {"role": "user", "content": "?"}], args.tokens, **sampling)  # fails early
    for question in questions():
        if question == "/new":
            messages = opening
            continue
        asked = [*messages, {"role": "user", "content": question}]
        try:
            reply = show(model.chat(asked, args.tokens, **sampling))
        except Error as failure:
            if not sys.stdin.isatty():
                raise
            print(f"{failure}\nThat turn is dropped; /new starts again.", file=sys.stderr)
        else:
            messages = [*asked, {"role": "assistant", "content": reply}]


def main() -> None:
    args = options()
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  (it gives input() line editing)
    try:
        converse(args)
    except (Error, ImportError) as failure:
        sys.exit(f"irrun.chat: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
