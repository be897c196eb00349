"""The policies that TD3 takes. Each stands for its name."""

CnnPolicy = "CnnPolicy"
MlpPolicy = "MlpPolicy"
MultiInputPolicy = "MultiInputPolicy"
