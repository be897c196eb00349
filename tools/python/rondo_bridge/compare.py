"""The second half of the start-up check, in a second process: whether the same seeds give the same
episodes as in the first process, and whether copies of the environment share state.

Copies are made only in workers, so a crash harms nothing, and this process can go on to fork.
"""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np

from rondo_bridge import Refusal, copies, link, named_wrappers
from rondo_bridge.describe_vector import RESIZE
from rondo_bridge.makers import Maker
from rondo_bridge.player import CHECK_STEPS, Player, player_of
from rondo_bridge.workers import Died, Worker

ONE_COPY = "to train with one copy at a time, set run.shards=1 run.envs=1 eval.episodes=0"
RECHECKS = 3  # before a refusal, since unseeded randomness can look like shared state


class OtherSeeds(gymnasium.Wrapper):
    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return self.env.reset(seed=(seed or 0) ^ 1)


@contextlib.contextmanager
def global_generators_kept(keep: bool) -> Iterator[None]:
    states = (random.getstate(), np.random.get_state()) if keep else None
    yield
    if states:
        random.setstate(states[0])
        np.random.set_state(states[1])


def begin(make: Maker, seed: int = 0, seeds_globals: bool = False, reseeds: bool = False) -> Player:
    if seeds_globals:
        copies.seed_global_generators(0)
    player = player_of(OtherSeeds(make()) if reseeds else make())
    player.forget(seed)
    player.reset()
    return player


def finish(player: Player) -> str:
    copies.close(player.env)
    return player.seen.hexdigest()


def play_alone(make: Maker, **options: bool) -> str:
    player = begin(make, 0, **options)
    player.play(CHECK_STEPS)
    return finish(player)


def play_beside_a_copy(make: Maker, seeds_globals: bool) -> str:
    """Plays while another copy is made, plays other episodes, closes and is made again."""
    player = begin(make, 0, seeds_globals)
    with contextlib.closing(player.env):
        for seed in (1, 2):
            with global_generators_kept(seeds_globals):
                other = begin(make, seed)
            with contextlib.closing(other.env):
                for _ in range(CHECK_STEPS // 2):
                    player.step()
                    with global_generators_kept(seeds_globals):
                        other.step()
            link.heartbeat()
    return player.seen.hexdigest()


held: list[Player] = []  # by a worker, between two calls


def run_check(part: str, request: dict[str, Any], **options: Any) -> str:
    """What a worker does for the start-up check."""
    make = copies.copy_maker(training=True, **request)
    if part == "alone":
        return play_alone(make, **options)
    if part in ("company", "reseeded"):
        try:
            if part == "reseeded":
                return play_alone(make, reseeds=True)
            return play_beside_a_copy(make, **options)
        except (Exception, SystemExit):  # it played well alone, so the user need not see this
            return ""
    if part == "begin":
        held.append(begin(make, **options))
    elif part == "step":
        held[0].step()
    return finish(held.pop()) if part == "finish" and held else ""


def ask(worker: Worker, part: str, request: dict[str, Any], **options: Any) -> str:
    return worker.call(link.RUN_CHECK, {"part": part, "request": request, **options}).decode()


def play_apart(request: dict[str, Any]) -> str:
    """As play_beside_a_copy, with each copy in a process of its own."""
    workers = [Worker(), Worker()]
    try:
        for seed, worker in enumerate(workers):
            ask(worker, "begin", request, seed=seed)
        for worker in workers * CHECK_STEPS:
            ask(worker, "step", request)
        return [ask(worker, "finish", request) for worker in workers][0]
    except (Refusal, Died) as error:
        raise Refusal(f"a second copy cannot run beside the first; {ONE_COPY}: {error}") from None
    finally:
        for worker in workers:
            with contextlib.suppress(Refusal, Died):
                ask(worker, "finish", request)
            worker.end()


def ask_once(part: str, request: dict[str, Any]) -> str:
    worker = Worker()
    digest = ask(worker, part, request)
    worker.end()
    return digest


def check_apart(request: dict[str, Any], first: dict[str, Any]) -> None:
    if play_apart(request) == first["digest"] or first["doubt"]:
        return
    if all(ask_once("alone", request) == first["digest"] for _ in range(RECHECKS)):
        raise Refusal(
            "its copies disturb each other even from separate processes, as through a shared file "
            f"or server; give each its own, or, {ONE_COPY}"
        )


def compare_digests(first: dict[str, Any], digest: str) -> None:
    if digest == first["digest"]:
        # Every new copy plays the same sequence, so only one copy's episodes are all different.
        first["serial"] = bool(first["doubt"])
    elif not first["doubt"]:
        first["doubt"] = "it played differently in a second process"
    elif first["has_hooks"]:
        first["doubt"] = "the same seed and actions gave another episode"


def are_independent(worker: Worker, request: dict[str, Any], digest: str, doubted: bool) -> bool:
    """Seeds `random` and `np.random`, whose draws would otherwise look like shared state."""
    try:
        if doubted:
            digest = ask(worker, "alone", request, seeds_globals=True)
        return ask(worker, "company", request, seeds_globals=doubted) == digest
    except (Refusal, Died):
        return False


def compare(first: dict[str, Any], one_copy: bool, **request: Any) -> dict[str, Any]:
    """Completes `first`, which is what `describe` found."""
    wrapped = named_wrappers.KEY in request["settings"]
    if one_copy or (copies.is_rondos_own(request["name"]) and not wrapped):
        compare_digests(first, run_check("alone", request))
        return first
    worker = Worker()
    digest = ask(worker, "alone", request)
    compare_digests(first, digest)
    if not first["doubt"]:
        with contextlib.suppress(Died):  # a second copy is tried below
            first["seedless"] = ask(worker, "reseeded", request) == digest
            # With the hooks, one episode may lead to the next.
            first["serial"] = first["seedless"] and first["has_hooks"]
    if first["isolated"] is None:
        first["isolated"] = not are_independent(worker, request, digest, bool(first["doubt"]))
    worker.end()
    if first["isolated"]:
        if "vector_width" in first:
            raise Refusal(
                f"its environments may share state, so each needs a process; {RESIZE}, or set "
                "rondo_isolate = False if they do not"
            )
        first.pop("seeding", None)
        check_apart(request, first)
    return first
