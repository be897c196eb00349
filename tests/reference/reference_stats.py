"""Writes tests/data/stats.json: SciPy's statistics of groups of scores, for test_stats.c."""

import json
from pathlib import Path

import numpy as np
from scipy import stats


def iqm(scores, axis=-1):
    return stats.trim_mean(scores, 0.25, axis=axis)


def estimate(scores, statistic, rng):
    count, value = len(scores), statistic(scores)
    result = stats.bootstrap((scores,), statistic, n_resamples=50_000, method="percentile", rng=rng)
    widening = stats.t.ppf(0.975, count - 1) / stats.norm.ppf(0.975) * (count / (count - 1)) ** 0.5
    return [value, *(value + widening * (end - value) for end in result.confidence_interval)]


def case(first, second, rng):
    has_ties = len({*first, *second}) < len(first) + len(second)
    method = stats.PermutationMethod(n_resamples=np.inf) if has_ties else "exact"
    test = stats.mannwhitneyu(first, second, method="asymptotic" if len(first) > 50 else method)
    return {
        "first": first.tolist(),
        "second": second.tolist(),
        "mean": estimate(first, np.mean, rng),
        "iqm": estimate(first, iqm, rng),
        "probability": test.statistic / len(first) / len(second),
        "p_value": test.pvalue,
    }


def main():
    rng = np.random.default_rng(0)
    sizes = [(2, 3), (3, 3), (5, 8), (10, 10), (23, 7)]
    groups = [(rng.normal(60, 20, a).round(3), rng.gamma(2, 20, b).round(3)) for a, b in sizes]
    groups.append(
        (np.minimum(rng.normal(500, 50, 7), 500), np.minimum(rng.normal(460, 50, 7), 500))
    )
    groups.append((rng.poisson(22, 70) * 1.0, rng.poisson(20, 60) * 1.0))
    cases = ",\n".join(json.dumps(case(first, second, rng)) for first, second in groups)
    (Path(__file__).parents[1] / "data" / "stats.json").write_text(f"[{cases}]\n")


if __name__ == "__main__":
    main()
