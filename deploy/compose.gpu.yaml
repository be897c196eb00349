# Gives the learner a GPU. The host needs the NVIDIA Container Toolkit.
#     docker compose -f compose.yaml -f compose.gpu.yaml up --build
services:
  learner:
    image: rondo-learner-gpu
    build:
      target: learner-gpu
      args:
        CUDA: ${RONDO_CUDA:-13.0.2}
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
