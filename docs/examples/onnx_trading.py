"""Prints a trading export's next order. Usage: onnx_trading.py MODEL.onnx CANDLES.csv

It is the order of `rondo predict --finished`, for a policy without a recurrent cell and an account
that has not traded within the window. It needs 300 + env.window finished candles, oldest first, at
the interval of the training.

The input `features` is the last env.window frames before scaling, so do not standardize them.
Number 17 is RSI / 100. Number 1 is the account's log return from the close before to this one:

    In this candle, it   Numbers 0, 2, 3, 4   Number 1 is the log of
    stayed in cash       1, 0, 0, 0           1
    stayed in coin       0, 0, 0, 1           close / the close before
    bought               0, 1, 0, 1           (1 - fee) * close / the fill's price
    sold                 1, 0, 1, 0           (1 - fee) * the fill's price / the close before

With env.positions, numbers 0 and 4 are the shares of cash and coin in the net worth. The export's
description lists each action's position, and the columns of env.features, from number 18 on, with
the form to give each in. One export serves all its symbols.
"""

import sys

import numpy as np
import onnxruntime
import pandas as pd
import ta

POSITION = 0  # the account now: the share of its net worth that is in coin
POSITIONS = [1, 0]  # env.positions, highest first


def against(a: pd.Series, b: pd.Series) -> pd.Series:
    return (2 * (a - b) / (abs(a) + abs(b))).fillna(0)


def frames(candles: pd.DataFrame, position: float) -> np.ndarray:
    first, high, low, close = (candles[name] for name in ("Open", "High", "Low", "Close"))
    volume = candles["Volume"]
    bands = ta.volatility.BollingerBands(close, 20, 2)
    lines = [close.rolling(n).mean() for n in (7, 25, 99)]
    lines += [bands.bollinger_mavg(), bands.bollinger_hband(), bands.bollinger_lband()]
    lines += [ta.trend.PSARIndicator(high, low, close, 0.02, 0.2).psar()]
    cash, coin = 1 - position, position * close / close.iloc[-1]
    worth = np.maximum(cash + coin, abs(coin) / 8)
    gain = np.log1p((coin / worth).shift() * close.pct_change())
    columns = [1 - coin / worth, gain, 0, 0, coin / worth]
    columns += [against(first, close.shift()), against(close, close.shift())]
    columns += [against(high, close), against(low, close)]
    columns += [against(volume, volume.rolling(20).mean())]
    columns += [against(line, close) for line in lines]
    columns += [ta.momentum.rsi(close, 14) / 100]
    return np.stack(np.broadcast_arrays(*columns), axis=1).astype(np.float32)


if __name__ == "__main__":
    session = onnxruntime.InferenceSession(sys.argv[1])
    window = session.get_inputs()[0].shape[1]  # with env.window=1 there is no such axis
    features = frames(pd.read_csv(sys.argv[2]), POSITION)[None, -window:]
    action = session.run(None, {"features": features})[0].item()
    target = [POSITION, *POSITIONS][action]
    holds = abs(target - POSITION) <= 0.05 * abs(target)
    print("hold" if holds else "buy" if target > POSITION else "sell")
