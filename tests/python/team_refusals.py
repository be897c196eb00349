"""Runs the start-up check on PettingZoo environments that Rondo cannot take, in one process."""

import math

from rondo_bridge import Refusal, link
from rondo_bridge.describe import describe

CASES = [
    ("pettingzoo:teams", {"fault": "sees"}, "equal observation spaces, and steady has Box(-100"),
    ("pettingzoo:teams", {"fault": "does"}, "but early has Discrete(5"),
    ("pettingzoo:teams", {"fault": "vanishes"}, "early has left `agents`, and was neither"),
    ("pettingzoo:teams", {"fault": "pays_the_dead"}, "early gets a reward after its episode"),
    ("pettingzoo:teams", {"fault": "stateless", "net.critic_state": "true"}, "needs state()"),
    ("pettingzoo:teams", {"colour": "1"}, "env.colour: it takes no such keyword argument"),
    ("pettingzoo:teams", {"agent_id": "maybe"}, "env.agent_id must be true or false"),
    ("pettingzoo:teams:Table", {"wrappers": "teams.Unmasked"}, "a wrapper drops the mask"),
    ("pettingzoo:teams", {"wrappers": "gymnasium.wrappers.ClipAction"}, "a Gymnasium environment"),
    ("pettingzoo:teams:absent", {}, "no function or class called absent"),
    ("pettingzoo:samples", {}, "called parallel_env or env or raw_env"),
    ("pettingzoo:samples:Quick", {}, "write gym:MODULE:FUNCTION"),
    (
        "pettingzoo:mpe2.simple_tag_v4",
        {},
        "adversary_0 has Box(-inf, inf, (16,), float32) but agent_0",
    ),
    ("gym:teams:Table", {}, "write pettingzoo:teams:Table"),
    ("gym:mpe2.simple_spread_v4", {}, "write pettingzoo:mpe2.simple_spread_v4"),
    ("gym:mpe2:simple_spread_v4", {}, "write pettingzoo:mpe2.simple_spread_v4"),
]

link.next_heartbeat = math.inf
for name, settings, words in CASES:
    try:
        describe(name, settings, draws=False)
    except Refusal as refusal:
        assert words in str(refusal), (name, settings, refusal)
    else:
        raise AssertionError(f"{name} with {settings} was not refused")
print("all refused")
