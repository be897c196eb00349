from rondo_rl.common.evaluation import evaluate_policy

__all__ = ["evaluate_policy"]
