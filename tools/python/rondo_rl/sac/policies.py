"""The policies that SAC takes. Each stands for its name."""

CnnPolicy = "CnnPolicy"
MlpPolicy = "MlpPolicy"
MultiInputPolicy = "MultiInputPolicy"
