import csv
import json
from pathlib import Path

import numpy as np
import pytest
from rondo_rl import PPO, InputError
from rondo_rl.common.logger import Logger, configure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def test_every_format_has_what_was_recorded(capsys):
    logger = configure("log", ["stdout", "log", "json", "csv", "tensorboard"])
    for value in (1, 2, 6):
        logger.record_mean("mean", value)
    logger.dump(10)
    logger.record("mean", np.float32(0.5))
    logger.record("note", 'a, "b"\nc', exclude=("stdout", "log"))
    logger.record("count", np.int64(2**40), exclude="tensorboard")
    logger.dump(20)
    logger.close()

    rows = [{"mean": 3.0}, {"mean": 0.5, "note": 'a, "b"\nc', "count": 2**40}]
    assert [json.loads(line) for line in Path("log/progress.json").read_text().splitlines()] == rows
    with open("log/progress.csv", newline="") as file:
        table = list(csv.DictReader(file))
    assert table == [{key: str(row.get(key, "")) for key in rows[1]} for row in rows]
    text = "mean  3\n\ncount  1099511627776\nmean   0.5\n\n"
    assert capsys.readouterr().out == Path("log/log.txt").read_text() == text
    events = EventAccumulator("log").Reload()
    assert events.Tags()["scalars"] == ["mean"]
    assert [(event.step, event.value) for event in events.Scalars("mean")] == [(10, 3), (20, 0.5)]
    assert events.Tensors("note")[0].tensor_proto.string_val == [b'a, "b"\nc']


def test_a_second_logger_keeps_the_rows_of_the_first():
    for key in "ab":
        logger = configure("log", ["csv"])
        logger.record(key, 1)
        logger.dump()
    assert Path("log/progress.csv").read_text() == "a,b\n1,\n,1\n"


def test_what_cannot_be_logged_is_refused():
    with pytest.raises(InputError, match="picture is a ndarray"):
        Logger().record("picture", np.zeros((2, 2)))
    with pytest.raises(InputError, match="no log format 'xml'"):
        configure("log", ["xml"])


def test_what_a_callback_records_reaches_tensorboard_log(capsys):
    def record(locals_, globals_):
        model = locals_["self"]
        model.logger.record("own/twice", 2 * model.num_timesteps)
        return True

    model = PPO("MlpPolicy", "CartPole-v1", n_steps=64, tensorboard_log="logs", verbose=1)
    model.learn(128, callback=record)
    points = EventAccumulator("logs/PPO_1/callbacks").Reload().Scalars("own/twice")
    assert [(point.step, point.value) for point in points] == [(64, 128), (128, 256)]
    assert "own/twice  256" in capsys.readouterr().out
