"""Usage: backtest.py CASE.ini...

Replays the actions of CASE.steps.csv on CASE.candles.csv by the rules of docs/trading.md, and
compares every step and fill. It keeps real cash and coin, and finds quantities and liquidation
prices by bisection, so it shares no formula with Rondo.
"""

import configparser
import math
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

DEFAULTS = {
    "fee": "0.001",
    "slippage": "0.0002",
    "borrow_rate": "0.1",
    "margin": "0.05",
    "positions": "1,0",
    "position": "cash",
}
YEAR = pd.Timedelta(days=365.25)
events = Counter()


def root(function, low, high):
    rises = function(high) > 0
    assert rises != (function(low) > 0)
    for _ in range(70):
        middle = (low + high) / 2
        low, high = (low, middle) if (function(middle) > 0) == rises else (middle, high)
    return middle


class Account:
    def __init__(self, settings, price):
        self.fee, self.slippage, self.rate, self.margin = (
            float(settings[key]) for key in ("fee", "slippage", "borrow_rate", "margin")
        )
        start = float({"cash": 0, "coin": 1}.get(settings["position"], settings["position"]))
        self.cash, self.coin = 1000 * (1 - start), 1000 * start / price
        self.fees = self.interest = 0
        self.fills = []

    def worth(self, price):
        return self.cash + self.coin * price

    def position(self, price):
        return self.coin * price / self.worth(price) if self.coin else 0

    def quote(self, quantity, price):
        """The fill's price, the fee, and the cash that leaves the account."""
        if quantity > 0:
            price *= 1 + self.slippage
            spent = quantity * price / (1 - self.fee)
            return price, self.fee * spent, spent
        price *= 1 - self.slippage
        fee = self.fee * -quantity * price
        return price, fee, quantity * price + fee

    def fill(self, quantity, price):
        price, fee, spent = self.quote(quantity, price)
        self.cash -= spent
        self.coin += quantity
        self.fees += fee
        self.fills.append(("buy" if quantity > 0 else "sell", price, abs(quantity), fee))

    def trade(self, target, price):
        def excess(quantity):
            value = (self.coin + quantity) * price
            return value - target * (self.cash - self.quote(quantity, price)[2] + value)

        most = 100 * self.worth(price) / price
        self.fill(root(excess, -most, most) if target else -self.coin, price)
        if target == 1:
            assert abs(self.cash) < 1e-9 * self.worth(price)
            self.cash = 0

    def pay_interest(self, price, years):
        interest = (max(-self.cash, 0) + max(-self.coin, 0) * price) * self.rate * years
        self.cash -= interest
        self.interest += interest

    def spare(self, price):
        return self.worth(price) - self.margin * abs(self.coin) * price

    def liquidate(self, start, worst, when):
        if not self.coin or self.spare(worst) > 0:
            return False
        events[f"{'long' if self.coin > 0 else 'short'} liquidated {when}"] += 1
        self.fill(-self.coin, start if self.spare(start) <= 0 else root(self.spare, start, worst))
        return True

    def step(self, target, candle):
        """Returns the reward."""
        before, position = self.worth(candle.last_close), self.position(candle.last_close)
        if before == 0:
            return 0
        if target is not None and abs(position - target) <= 0.05 * abs(target):
            events["order within 5%"] += int(position != target)
            target = None
        self.pay_interest(candle.last_close, candle.years_closed)
        liquidated = self.liquidate(candle.open, candle.open, "at the open")
        if not liquidated:
            if target is not None:
                self.trade(target, candle.open)
            self.pay_interest(candle.open, candle.years_open)
            worst = candle.low if self.coin > 0 else candle.high
            liquidated = self.liquidate(candle.open, worst, "within a candle")
        if liquidated and self.cash < 0.001 * before:
            events["ruin"] += 1
            self.cash = 0
            return math.log(0.001)
        return math.log(self.worth(candle.close) / before)


def read_candles(path):
    candles = pd.read_csv(path)
    elapsed = pd.to_datetime(candles.time, unit="s").diff()
    if "open" in candles:
        trading = elapsed.clip(upper=elapsed.median())
    else:
        candles = candles.assign(open=candles.close, high=candles.close, low=candles.close)
        trading = elapsed * 0
    return candles.assign(
        last_close=candles.close.shift(),
        years_open=trading / YEAR,
        years_closed=(elapsed - trading) / YEAR,
    )


def check(path):
    parser = configparser.ConfigParser(DEFAULTS)
    parser.read(path)
    settings = parser["env"]
    targets = [None, *sorted(map(float, settings["positions"].split(",")), reverse=True)]
    steps = pd.read_csv(path.with_suffix(".steps.csv"))
    played = steps.join(read_candles(path.with_suffix(".candles.csv")), on="row")
    rows, fills = [], []
    for _, episode in played.groupby("episode"):
        account = Account(settings, episode.last_close.iloc[0])
        for candle in episode.itertuples():
            reward = account.step(targets[candle.action], candle)
            state = account.worth(candle.close), account.position(candle.close)
            rows.append((*state, account.fees, account.interest, len(account.fills), reward))
        fills += account.fills

    mine = pd.DataFrame(rows, columns=["worth", "position", "fees", "interest", "trades", "reward"])
    for name in mine:
        tolerance = 1e-6 if name == "reward" else 1e-9  # a reward has 32 bits
        np.testing.assert_allclose(
            steps[name], mine[name], rtol=tolerance, atol=1e-11, err_msg=f"{path}: {name}"
        )
    mine = pd.DataFrame(fills, columns=["side", "price", "quantity", "fee"])
    theirs = pd.read_csv(path.with_suffix(".fills.csv"))[mine.columns]
    pd.testing.assert_frame_equal(theirs, mine, check_dtype=False, rtol=1e-8, atol=1e-11)
    events["steps"] += len(steps)
    events["fills"] += len(fills)


for name in sys.argv[1:]:
    check(Path(name))
print(dict(events))
assert len(events) == 8 and min(events.values()) >= 5, "some rule was hardly used"
