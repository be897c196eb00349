MaskableActorCriticPolicy = "MlpPolicy"
MaskableActorCriticCnnPolicy = "CnnPolicy"
MaskableMultiInputActorCriticPolicy = "MultiInputPolicy"
