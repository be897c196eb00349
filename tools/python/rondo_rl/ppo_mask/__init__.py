from rondo_rl import MaskablePPO
from rondo_rl.ppo_mask.policies import CnnPolicy, MlpPolicy, MultiInputPolicy

__all__ = ["MaskablePPO", "CnnPolicy", "MlpPolicy", "MultiInputPolicy"]
