"""The report on six years of events, in Chromium; and its automations on days that they were not learned from."""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from pathlib import Path

import inputs
from accuracy import HOMES, LOGS
from processes import timed

sys.path.append(str(Path(__file__).parents[1] / "tests"))
_PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def size(folder, options):
    from browsers import Visit, chromium

    log, out = options.log or inputs.log("long.txt"), options.out or folder / "report.html"
    made = timed("-m", "hearthflow", "report", log, "--out", out)
    print(f"Made in {made.seconds:.0f} s and {made.megabytes:,.0f} MB; the file has {out.stat().st_size / 1e6:.1f} MB")
    with chromium() as browser:
        began = time.perf_counter()
        page = Visit(browser, out.absolute().as_uri()).page
        print(f"Loaded in {time.perf_counter() - began:.1f} s")
        for panel in "#light-1", "#room-1":
            page.locator(f"{panel} .timeline").scroll_into_view_if_needed()
            page.locator(f"{panel} .timeline .main-svg").first.wait_for()
            for words in "All", "Week", "Day":
                button, began = page.locator(panel).get_by_text(words, exact=True).element_handle(), time.perf_counter()
                button.evaluate(f"(own) => (own.click(), {_PAINTED})")
                print(f"{panel}, {words}: drawn in {time.perf_counter() - began:.2f} s")


@contextmanager
def history_of(replay):
    from hearthflow.comparison.passes import Passes
    from hearthflow.report.static.history import History
    from hearthflow.spool import Spool

    with ExitStack() as stack:
        passes = Passes(replay, stack.enter_context(replay.parsed(lambda *_: None)), lambda *_: None)
        yield History(passes, lambda: stack.enter_context(Spool()))


def automations(folder, options):
    """Those worth having by the first half of each log, tried on up to 90 days of the second."""
    import hearthflow as hf
    from hearthflow.report.static.automations import Trial, best_automations

    print("| Log | Worth having | Right and wrong, before | After |\n|---|---|---|---|")
    for log in (HOMES / name for name in LOGS):
        found = hf.inspect(log)
        start, end = map(datetime.fromisoformat, (found.start, found.end))
        middle = start + (end - start) / 2
        early, late = hf.Replay(log, until=middle), hf.Replay(log, start=middle, until=middle + timedelta(90))
        findings = early.run("lights", keep=False).summary.findings
        with history_of(early) as past, history_of(late) as future:
            chosen = [own for light in past.facts.lights for own in best_automations(light, findings, past)]
            before = [own for own in chosen if own.is_worth_having]
            after = [Trial(own.automation.light, future).run(own.automation) for own in before]
        counts = (f"{sum(own.right for own in all_)} and {sum(own.wrong for own in all_)}" for all_ in (before, after))
        print(f"| `{log.name.split('.')[0]}` | {len(before)} | {' | '.join(counts)} |", flush=True)


PARTS = {part.__name__: part for part in (size, automations)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    parser.add_argument("--log", type=Path, help="a log from make_log.py, in place of the usual one")
    parser.add_argument("--out", type=Path, help="where to keep the report")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as made_folder:
        for name in given.only or PARTS:
            PARTS[name](Path(made_folder), given)
