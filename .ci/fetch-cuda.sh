#!/bin/sh
# Usage: fetch-cuda.sh DIRECTORY
# Installs nvcc, the CUDA runtime and cuBLAS from NVIDIA's wheels, as DIRECTORY/bin/nvcc and so on.
set -eu

WHEELS='nvidia-cuda-nvcc==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88
    nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 nvidia-cublas==13.1.0.3'

if [ $# != 1 ]; then
    echo "usage: fetch-cuda.sh DIRECTORY" >&2
    exit 2
fi
home=$1
[ "$(cat "$home/installed" 2>/dev/null)" != "$WHEELS" ] || exit 0

echo "Installing CUDA in $home"
python3 -m venv --clear "$home/venv"
# shellcheck disable=SC2086 # one word for each wheel
"$home/venv/bin/pip" install --quiet --disable-pip-version-check --no-deps --only-binary=:all: \
    --target "$home/venv/wheels" $WHEELS
for part in bin include lib nvvm; do ln -sfn "venv/wheels/nvidia/cu13/$part" "$home/$part"; done
ln -sf libcublas.so.13 "$home/lib/libcublas.so" # wheels cannot hold links
echo "$WHEELS" >"$home/installed"
