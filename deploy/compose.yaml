# One learner and its actors on one host. deploy/up.sh makes the keys and sets these variables:
#     RONDO_ARGS         the learner's preset or INI file, and settings
#     RONDO_RUN          the run's folder in the volume
#     RONDO_INPUT        the host's folder of INI files, data, plug-ins and Python modules
#     RONDO_ACTOR_ARGS   more options for the actors, such as --allow-env
#     RONDO_ACTOR_IMAGE  an image with the packages that the environment needs
# Without up.sh: ./keys.sh ../keys && RONDO_ARGS='snake run.seed=7' docker compose up --build --scale actor=4
# Each run is a project of its own, since `up` replaces the containers of its project.
name: rondo-${RONDO_RUN:-snake}

x-confined: &confined
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-with-files: &with-files
  working_dir: /input
  volumes:
    - runs:/runs
    - &input {type: bind, source: "${RONDO_INPUT:-./presets}", target: /input, read_only: true}

x-from-actor-image: &from-actor-image
  context: ..
  dockerfile: deploy/Dockerfile
  args:
    ACTOR: ${RONDO_ACTOR_IMAGE:-actor}

services:
  learner:
    <<: [*confined, *with-files]
    build: {context: .., dockerfile: deploy/Dockerfile, target: learner}
    entrypoint:
      - learner
      - --listen=tcp://0.0.0.0:5555
      - --keys=/run/secrets
      - --run-dir=/runs/${RONDO_RUN:-snake}
    command: ${RONDO_ARGS:-snake}
    secrets: [learner.key, actors.allow]
    healthcheck:
      test: [CMD, learner, --healthcheck, "--listen=tcp://127.0.0.1:5555", --keys=/run/secrets]
      interval: 15s
      timeout: 10s
      start_period: 2m
    # A restart resumes. Docker cannot tell a crash from bad settings, hence the limit.
    restart: on-failure:8
    stop_grace_period: 3m # for the checkpoint
    ulimits:
      nofile: {soft: 65536, hard: 65536}

  # Actors wait for the learner by themselves, so they need no depends_on.
  actor:
    <<: *confined
    build: {<<: *from-actor-image, target: compose-actor}
    command: --connect=tcp://learner:5555 --keys=/run/secrets ${RONDO_ACTOR_ARGS:-}
    working_dir: /input
    volumes: [*input]
    secrets: [actor.key, learner.pub]
    restart: on-failure:8

  # Not part of the stack: docker compose run --build --rm rondo eval /runs/snake
  rondo:
    <<: [*confined, *with-files]
    build: {<<: *from-actor-image, target: compose-rondo}
    profiles: [tools]

# All runs share it, so the `down` of one may not delete it: docker volume create rondo_runs
volumes:
  runs: {name: rondo_runs, external: true}

secrets:
  learner.key: {file: ../keys/learner/learner.key}
  actors.allow: {file: ../keys/learner/actors.allow}
  actor.key: {file: ../keys/actor/actor.key}
  learner.pub: {file: ../keys/actor/learner.pub}
