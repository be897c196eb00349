"""Usage: browser.py live|seeds|sweep|trading|drones

Trains in a new directory of that name, and checks the page in headless Chromium.
With SCREENSHOTS=/DIR, it keeps pictures: wide and narrow, light and dark.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from playwright.sync_api import expect, sync_playwright
from prometheus_client.parser import text_string_to_metric_families

# Playwright turns off Chromium's own calls. Should any be left, it finds no name and no proxy.
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
ODD = "=1+1 \"'\\ <!-- </script><script>alert(1)</script><img src=x>"
LIGHT = ["eval.episodes=4", "run.device=cpu", "run.threads=1"]
SNAKE = ["snake", *LIGHT, "algo.updates=1", "algo.batch=8", "net.hidden=16", "eval.max_steps=50"]

# An actor is named after its host, so this one gets a host name of its own.
RENAMED = (
    "import os, socket, sys; socket.sethostname(sys.argv[1]); os.execvp('actor', sys.argv[2:])"
)


def rondo(*words):
    return subprocess.run(["rondo", *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def card(page, title):
    return page.locator(".card", has=page.locator("h3", has_text=title)).first


def check_looks(page, name):
    assert page.locator("main script, main img:not([src^='data:'])").count() == 0
    markup = re.sub('"data:[^"]*"', "", page.inner_html("main"))
    assert not re.search(r"NaN|undefined|Infinity|\[object", markup)
    backgrounds = set()
    for width in (1360, 375):
        for scheme in ("light", "dark"):
            page.set_viewport_size({"width": width, "height": 900})
            page.emulate_media(color_scheme=scheme)
            page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=f"{folder}/{name}-{width}-{scheme}.png", full_page=True)
    assert len(backgrounds) == 2


def open_report(page, *runs):
    rondo("report", "--", *runs)
    url = Path("report.html").resolve().as_uri()
    page.goto(url)
    return url


def scrape(url):
    text = build_opener(ProxyHandler({})).open(url + "metrics").read().decode()
    return {f.samples[0].name: f.samples for f in text_string_to_metric_families(text) if f.samples}


def follow(page, url, learner, start_actor):
    page.goto(url)
    expect(page.locator(".state")).to_have_text("Waiting for actors")
    start_actor(["unshare", "-ru", sys.executable, "-c", RENAMED, ODD, "actor"])
    expect(page.locator(".state")).to_have_text("Training")
    expect(page.locator("h1")).to_have_text(ODD)
    assert page.title().startswith(ODD)
    expect(page.locator(".actors td").first).to_contain_text(ODD)
    expect(page.locator("#limit")).to_have_text(
        re.compile("The (learner|actors|network|eval|warm)")
    )
    for title in ("Training return", "Evaluation return", "Loss", "Steps a second", "Memory"):
        expect(card(page, title).locator("path.line").first).to_have_attribute("d", re.compile("L"))
    steps = page.locator(".tile b").first
    expect(steps).not_to_have_text(steps.inner_text())

    samples = scrape(url)
    assert samples["rondo_run_info"][0].labels["run"] == ODD
    assert samples["rondo_actor_threads"][0].labels["actor"].startswith(ODD)
    assert samples["rondo_steps_total"][0].value > 0
    assert samples["rondo_actor_segments_total"][0].value > 0
    check_looks(page, "live")

    learner.send_signal(signal.SIGINT)
    expect(page.locator(".state")).to_have_text("Ended or unreachable")
    expect(card(page, "Training return").locator("path.line")).to_have_count(1)


def live(page):
    address = f"ipc://@rondo-browser-{os.getpid()}"
    settings = [*SNAKE, "run.steps=1e10", "run.horizon=1e6", "eval.every=2e4", "run.log_rounds=20"]
    command = ["learner", *settings, "--run-dir", ODD, "--listen", address]
    learner = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    processes = [learner]

    def start_actor(words):
        processes.append(subprocess.Popen([*words, "--threads=1", "--connect", address]))

    try:
        start_actor(["actor"])
        url = next(line.split()[-1] for line in learner.stderr if "watch it at" in line)
        processes[1].kill()
        follow(page, url, learner, start_actor)
        return url
    finally:
        for process in processes:
            process.kill()
            process.wait()


def seeds(page):
    runs = ["seed-1", "seed-2", "seed-3", ODD]
    for seed, run in enumerate(runs):
        other = ["algo.batch=16"] if run == ODD else []
        rondo("train", *SNAKE, *other, "run.steps=2e4", f"run.seed={seed}", "--run-dir", run)
    Path("seed-3/summary.json").unlink()
    # The scores are replaced by ones whose mean and interval are plain to see.
    for run, score in zip(runs, (10, 20, 60, 5), strict=True):
        lines = [{"steps": 1000 * i, "mean_return": score * i} for i in (1, 2)]
        Path(run, "evaluations.jsonl").write_text("".join(json.dumps(x) + "\n" for x in lines))
    open_report(page, *runs)

    expect(page.locator(".runs td:first-child")).to_have_text(runs)
    expect(page.locator(".runs td:nth-child(3)").nth(2)).to_have_text("Unfinished")
    expect(page.locator("main > .table .words td")).to_have_text(["algo.batch", "8", "16"])
    evaluation = card(page, "Evaluation return")
    expect(evaluation.locator("path.line")).to_have_count(2)
    expect(evaluation.locator("path.band")).to_have_count(1)
    check_looks(page, "seeds")
    evaluation.locator("svg").hover(position={"x": 300, "y": 100})
    # scipy.stats.t.interval(0.95, 2, 60, scipy.stats.sem([20, 40, 120])) is -71.4 to 191.4.
    expect(page.locator(".tip div")).to_have_text([re.compile("60 -71.4 to 191$"), ODD + " 10"])

    rondo("compare", "-o", "compare.html", "-o", "compare.svg", "--", *runs)
    page.goto(Path("compare.html").resolve().as_uri())
    expect(page.locator(".scores td:first-child")).to_have_text(["A seed-1 and 2 more", "B " + ODD])
    expect(page.locator(".scores td:nth-child(3)")).to_have_text([re.compile(r"^60 \(-"), "10"])
    expect(page.locator(".conclusions")).to_contain_text("too few seeds")
    expect(page.locator(".note")).to_contain_text("seed 2 did not finish")
    expect(page.locator(".words td")).to_have_text(["algo.batch", "8", "16"])
    expect(card(page, "Against steps").locator("path.line")).to_have_count(4)  # with the legend's
    expect(card(page, "Against steps").locator("path.band")).to_have_count(1)
    check_looks(page, "compare")
    page.goto(Path("compare.svg").resolve().as_uri())
    expect(page.locator("parsererror, script, img")).to_have_count(0)
    expect(page.locator("text", has_text=ODD[-40:])).to_have_count(2)
    return Path.cwd().as_uri()


def sweep(page):
    tuned = ["--tune", "algo.lr=log:1e-4:1e-2", "--tune", "net.activation=tanh,relu"]
    short = [*SNAKE, "run.steps=512", "eval.every=100%", "--trials=3", "--seeds=2"]
    result = json.loads(rondo("sweep", *short, *tuned, "--run-dir", "tuned", "--json"))
    page.goto(Path("tuned/report.html").resolve().as_uri())
    expect(page.locator(".conclusions")).to_contain_text(f"Trial {result['best']} won")
    expect(page.locator(".trials td").nth(3)).to_have_text(result["settings"]["algo.lr"])
    fresh = sum(result["variants"][0]["best"]) / 2
    expect(page.locator(".scores td").nth(1)).to_contain_text(f"{fresh:.4g} (")
    expect(page.locator(".importance")).to_contain_text("Cannot tell")

    # The trials are replaced by more, whose scores follow the rate alone.
    lines = []
    for i in range(41):
        state, score = ("finished", i * 7 % 40) if i < 40 else ("failed", None)
        curve = {"steps": [512], "returns": [score]} if i < 40 else {"steps": [], "returns": []}
        run = {"variant": 0, "seed": 1, "state": state, "score": score, **curve}
        rate = f"{10 ** (-4 + (score or 0) / 20):.3g}"
        settings = {"algo.lr": rate, "net.activation": "tanh" if i % 3 else "relu"}
        lines.append({"trial": i, "state": state, "settings": settings, "runs": [run]})
    lines[-1]["error"] = ODD
    Path("tuned/trials.jsonl").write_text("".join(json.dumps(x) + "\n" for x in lines))
    open_report(page, "tuned")
    expect(page.locator(".conclusions")).to_contain_text("Trial 17 is the best so far")
    expect(page.locator(".note")).to_contain_text(ODD)
    expect(page.locator(".importance span")).to_have_text(["algo.lr", "net.activation"])
    expect(page.locator(".importance small").first).to_have_text(re.compile(r"^(9\d|100)%"))
    expect(card(page, "algo.lr").locator(".c0 circle")).to_have_count(40)
    expect(card(page, "algo.lr").locator(".cross")).to_have_count(1)
    check_looks(page, "sweep")
    return Path.cwd().as_uri()


def trading(page):
    candles = Path("<script>=1+1.csv")
    closes = [100 + (i * 7) % 13 + i / 100 for i in range(3000)]
    rows = [f"{1700000000 + 3600 * i},{c},{c + 1},{c - 1},{c},5\n" for i, c in enumerate(closes)]
    candles.write_text("time,open,high,low,close,volume\n" + "".join(rows))
    rondo("train", "trading", *LIGHT, "run.steps=1e4", f"env.data={candles}", "--run-dir", "market")
    strategies = json.loads(rondo("eval", "market", "--json"))["strategies"]
    url = open_report(page, "market")

    plot = page.evaluate("report.runs[0].trading.plot")
    for curve, name in (("worth", "policy"), ("held", "buy_and_hold")):
        assert abs(plot[curve][-1] / strategies[name]["net_worth"] - 1) < 1e-6
    assert abs(plot["prices"][-1] - closes[-1]) < 1e-3
    trades = strategies["policy"]["trades"]
    assert trades > 0 and min(trades, 70) <= len(plot["buys"] + plot["sells"]) <= trades
    expect(card(page, "Net worth").locator("path.line")).to_have_count(2)
    expect(card(page, "Price and trades").locator("path.mark").first).to_be_visible()
    assert candles.name in page.text_content("details")
    check_looks(page, "trading")

    rows = [f"{symbol},{row}" for symbol in ("BTC", "ETH") for row in rows[:1000]]
    Path("two.csv").write_text("symbol,time,open,high,low,close,volume\n" + "".join(rows))
    settings = "run.steps=1e4", "env.data=two.csv", "env.symbol=all", "env.positions=-1,1"
    rondo("train", "trading", *LIGHT, *settings, "--run-dir", "two")
    open_report(page, "two")
    for title in ("Net worth of all symbols", "Net worth of BTC", "Net worth of ETH"):
        expect(card(page, title).locator("path.line")).to_have_count(2)
    expect(page.locator("th", has_text="Liquidations")).to_have_count(3)
    check_looks(page, "symbols")
    return url


def drones(page):
    rondo("train", "uav", "run.steps=1", "eval.episodes=0", "run.device=cpu", "--run-dir", "drones")
    url = open_report(page, "drones")
    widths = page.locator("figure img").evaluate_all("all => all.map(one => one.naturalWidth)")
    assert len(widths) == 4 and min(widths) > 100
    check_looks(page, "drones")
    return url


def main():
    check = {one.__name__: one for one in (live, seeds, sweep, trading, drones)}[sys.argv[1]]
    os.mkdir(sys.argv[1])
    os.chdir(sys.argv[1])
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("chromium-browser")
        page = playwright.chromium.launch(executable_path=program, args=OFFLINE).new_page()
        faults, requests = [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda request: requests.append(request.url))
        try:
            url = check(page)
        finally:
            assert not faults, faults
        assert requests and all(request.startswith((url, "data:")) for request in requests), (
            requests
        )


if __name__ == "__main__":
    main()
