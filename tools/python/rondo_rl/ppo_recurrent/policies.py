"""The policies that RecurrentPPO takes. Each stands for its name."""

CnnLstmPolicy = "CnnLstmPolicy"
MlpLstmPolicy = "MlpLstmPolicy"
MultiInputLstmPolicy = "MultiInputLstmPolicy"
