"""Writes made-up candles with their indicators, as the `ta` package computes them.

Usage: python tests/reference/reference_indicators.py tests/data/indicators.txt

A line is: open high low close, the means over 7, 25 and 99 closes, Bollinger's middle, upper and
lower bands, parabolic SAR and RSI. An indicator that lacks candles is 0.
"""

import sys

import numpy as np
import pandas as pd
import ta

CANDLES = 160


def make_candles() -> pd.DataFrame:
    random = np.random.default_rng(1)
    close = 100 * np.exp(np.cumsum(random.normal(0, 0.02, CANDLES)))
    opening = np.append(100, close[:-1]) * np.exp(random.normal(0, 0.003, CANDLES))
    high = np.maximum(opening, close) * (1 + 0.01 * random.random(CANDLES))
    low = np.minimum(opening, close) * (1 - 0.01 * random.random(CANDLES))
    return pd.DataFrame({"open": opening, "high": high, "low": low, "close": close}).round(2)


def main(path: str) -> None:
    table = make_candles()
    close = table["close"]
    for length in (7, 25, 99):
        table[f"mean_{length}"] = ta.trend.sma_indicator(close, length)
    bands = ta.volatility.BollingerBands(close, window=20, window_dev=2)
    table["middle"] = bands.bollinger_mavg()
    table["upper"] = bands.bollinger_hband()
    table["lower"] = bands.bollinger_lband()
    table["sar"] = ta.trend.PSARIndicator(table["high"], table["low"], close, 0.02, 0.2).psar()
    table["rsi"] = ta.momentum.rsi(close, 14)
    np.savetxt(path, table.fillna(0).to_numpy(), fmt="%.9g")


if __name__ == "__main__":
    main(sys.argv[1])
