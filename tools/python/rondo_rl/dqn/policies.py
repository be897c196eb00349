"""The policies that DQN takes. Each stands for its name."""

CnnPolicy = "CnnPolicy"
MlpPolicy = "MlpPolicy"
MultiInputPolicy = "MultiInputPolicy"
