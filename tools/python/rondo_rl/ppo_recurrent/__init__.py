from rondo_rl import RecurrentPPO
from rondo_rl.ppo_recurrent.policies import CnnLstmPolicy, MlpLstmPolicy, MultiInputLstmPolicy

__all__ = ["RecurrentPPO", "CnnLstmPolicy", "MlpLstmPolicy", "MultiInputLstmPolicy"]
