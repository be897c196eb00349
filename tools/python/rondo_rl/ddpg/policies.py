"""The policies that DDPG takes. Each stands for its name."""

CnnPolicy = "CnnPolicy"
MlpPolicy = "MlpPolicy"
MultiInputPolicy = "MultiInputPolicy"
