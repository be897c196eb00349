"""The policies that PPO takes. Each stands for its name."""

CnnPolicy = "CnnPolicy"
MlpPolicy = "MlpPolicy"
MultiInputPolicy = "MultiInputPolicy"
