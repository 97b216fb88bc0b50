"""The `nestdesktop` command. Heavy imports wait until a command needs them."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from nestdesktop import __version__
from nestdesktop.base.errors import Cancelled, explain
from nestdesktop.base.paths import Paths

INTERRUPTED = 130


def _count(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 1000):
        raise argparse.ArgumentTypeError("give a number from 1 to 1000")
    return int(text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nestdesktop",
        description="An AI companion that lives on this computer. "
        "With no command, opens the window.",
    )
    parser.add_argument("--version", action="version", version=f"NESTdesktop {__version__}")
    json_help = "write only JSON to standard output"
    parser.add_argument("--json", action="store_true", help=json_help)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary)
        sub.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help=json_help)
        return sub

    setup = command("setup", "set up a companion without a window")
    setup.add_argument("--companion", required=True, metavar="NAME", help="the companion's name")
    setup.add_argument("--carrier", required=True, metavar="NAME", help="your name")
    setup.add_argument("--model", metavar="ID|FILE", help="the chat model")
    setup.add_argument("--embedder", metavar="ID|FILE", help="the model that finds memories")

    chat = command("chat", "send one message and print the reply")
    chat.add_argument("text", metavar="TEXT")
    chat.add_argument("--new", action="store_true", help="begin a new conversation")

    recall = command("recall", "rank memories for each line of standard input")
    recall.add_argument("--limit", type=_count, default=10, metavar="N", help="hits for each line")

    tool = command("tool", "call a tool as the carrier")
    which = tool.add_mutually_exclusive_group(required=True)
    which.add_argument("name", nargs="?", metavar="NAME")
    which.add_argument("--list", action="store_true", help="list the tools")
    tool.add_argument("arguments", nargs="?", default="{}", metavar="JSON")

    forget = command("forget", "erase memories for good")
    forget.add_argument("ids", nargs="+", type=int, metavar="ID")
    forget.add_argument(
        "--with-replies", action="store_true", help="also erase the replies that drew on them"
    )

    command("import", "import plain transcripts").add_argument("files", nargs="+", metavar="FILE")
    command("doctor", "check the companion and repair what can be rebuilt")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    options = build_parser().parse_args(argv)
    os.umask(0o077)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        if options.command is None:
            from nestdesktop.ui.launch import launch

            return launch(Paths.from_environment())
        from nestdesktop.cli.commands import run

        return run(options, Paths.from_environment())
    except (Cancelled, KeyboardInterrupt):
        print("Stopped.", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except Exception as error:
        print(explain(error), file=sys.stderr)
        return 1
