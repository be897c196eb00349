# The targets are actor, actor-python, learner and learner-gpu. From the repository's root:
#     docker build -f deploy/Dockerfile --target actor -t rondo-actor .
ARG BASE=debian:bookworm-slim
# CUDA 13 needs driver 580 and a card from Turing on. For older ones: 12.9.1
ARG CUDA=13.0.2
# What Compose runs as actors: that stage, or an image that is built on actor or actor-python.
ARG ACTOR=actor

FROM ${BASE} AS compiler
COPY tools/make/packages.sh /opt/
RUN sh /opt/packages.sh install build

FROM compiler AS build
WORKDIR /src
COPY . .
RUN make CUDA=no CFLAGS=-O3 LDFLAGS=-s

# The user has a number, as Kubernetes needs one to tell that it is not root.
FROM ${BASE} AS runtime
COPY tools/make/packages.sh /opt/
RUN sh /opt/packages.sh install run && apt-get clean && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group rondo && install -d -o rondo -g rondo /runs
USER 10001:10001

FROM runtime AS actor
COPY --from=build /src/build/bin/actor /usr/local/bin/
ENTRYPOINT ["actor"]

# For Gymnasium environments. The virtual environment is the user's, so pip needs no root.
FROM actor AS actor-python
USER 0:0
RUN sh /opt/packages.sh install python opengl && apt-get clean && rm -rf /var/lib/apt/lists/* \
    && install -d -o rondo -g rondo /opt/venv
USER 10001:10001
RUN python3 -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir gymnasium numpy
ENV VIRTUAL_ENV=/opt/venv
ENTRYPOINT ["actor", "--python", "/opt/venv/bin/python"]

# `rondo eval` starts an actor, so the learners' images have all three programs.
FROM runtime AS learner
USER 0:0
RUN sh /opt/packages.sh install learner && apt-get clean && rm -rf /var/lib/apt/lists/*
USER 10001:10001
COPY --from=build /src/build/bin/ /usr/local/bin/
ENTRYPOINT ["learner"]

# The image may be older than the learner, so the program is replaced.
FROM ${ACTOR} AS compose-actor
COPY --from=actor /usr/local/bin/actor /usr/local/bin/

# `rondo eval` needs the packages that the actors have.
FROM compose-actor AS compose-rondo
USER 0:0
RUN sh /opt/packages.sh install learner && apt-get clean && rm -rf /var/lib/apt/lists/*
USER 10001:10001
COPY --from=build /src/build/bin/ /usr/local/bin/
ENTRYPOINT ["rondo"]

FROM nvidia/cuda:${CUDA}-devel-ubuntu24.04 AS build-gpu
COPY tools/make/packages.sh /opt/
RUN sh /opt/packages.sh install build gpu
WORKDIR /src
COPY . .
# Naming `cuda` makes a toolkit that cannot serve an error.
RUN make CFLAGS=-O3 LDFLAGS=-s all cuda

FROM nvidia/cuda:${CUDA}-runtime-ubuntu24.04 AS learner-gpu
COPY tools/make/packages.sh /opt/
RUN sh /opt/packages.sh install run learner && apt-get clean && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group rondo && install -d -o rondo -g rondo /runs
COPY --from=build-gpu /src/build/bin/ /usr/local/bin/
COPY --from=build-gpu /src/build/lib/rondo/ /usr/local/lib/rondo/
# Without cuBLAS the image would build, and fail only when it trains.
RUN ! ldd /usr/local/lib/rondo/librondo_cuda.so | grep 'not found'
USER 10001:10001
ENTRYPOINT ["learner"]
