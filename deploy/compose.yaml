# One learner and its actors on one host. deploy/up.sh makes the keys and sets these variables:
#     RONDO_ARGS   the learner's preset or INI file, and settings
#     RONDO_RUN    the run's folder in the volume
#     RONDO_INPUT  the host's folder of INI files and data
name: rondo

x-confined: &confined
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-with-files: &with-files
  working_dir: /input
  volumes:
    - runs:/runs
    - {type: bind, source: "${RONDO_INPUT:-./presets}", target: /input, read_only: true}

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
    build: {context: .., dockerfile: deploy/Dockerfile, target: actor}
    command: ["--connect=tcp://learner:5555", --keys=/run/secrets]
    secrets: [actor.key, learner.pub]
    restart: on-failure:8

  # Not part of the stack: docker compose run --build --rm rondo eval /runs/snake
  rondo:
    <<: [*confined, *with-files]
    build: {context: .., dockerfile: deploy/Dockerfile, target: learner}
    entrypoint: [rondo]
    profiles: [tools]

volumes:
  runs:

secrets:
  learner.key: {file: ../keys/learner/learner.key}
  actors.allow: {file: ../keys/learner/actors.allow}
  actor.key: {file: ../keys/actor/actor.key}
  learner.pub: {file: ../keys/actor/learner.pub}
