from rondo_rl.common.callbacks import EvalCallback as MaskableEvalCallback

__all__ = ["MaskableEvalCallback"]
