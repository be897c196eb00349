#!/bin/sh
# Usage: check-cuda.sh NVCC INCLUDE_DIRECTORY LIBRARY_DIRECTORY
# Checks the CUDA toolkit that the Makefile found, and says what to install if it will not do. An
# argument is empty where nothing was found.
set -eu

if [ $# != 3 ]; then
    echo "usage: check-cuda.sh NVCC INCLUDE_DIRECTORY LIBRARY_DIRECTORY" >&2
    exit 2
fi
nvcc=$1 include=$2 lib=$3

refuse() {
    cat >&2 <<END
$1
Rondo needs nvcc, the CUDA runtime and cuBLAS, from CUDA 12 or 13. Any one of these installs them:
    from NVIDIA's apt repository (https://developer.nvidia.com/cuda-downloads):
        sudo apt-get install cuda-nvcc-13-0 cuda-cudart-dev-13-0 libcublas-dev-13-0
    on Ubuntu 24.04 or later:
        sudo apt-get install nvidia-cuda-toolkit
    without root:
        conda install -c conda-forge cuda-nvcc cuda-cudart-dev cuda-cudart-static libcublas-dev
CUDA 13 needs driver 580 or later and a card from Turing on. Otherwise take 12-9 in place of 13-0,
or add cuda-version=12.9. For a toolkit that is not on the PATH: make gpu NVCC=/path/to/bin/nvcc
END
    exit 1
}

version=$("$nvcc" --version 2>/dev/null | sed -n 's/.*release \([0-9][0-9.]*\),.*/\1/p')
[ -n "$version" ] || refuse "No CUDA toolkit was found."
[ "${version%%.*}" -ge 12 ] || refuse "$nvcc is from CUDA $version, which is too old."
[ -e "$include/cuda_runtime.h" ] || refuse "The toolkit of $nvcc lacks the CUDA runtime's headers."
for file in "$include/cublas_v2.h" "$lib/libcublas.so"; do
    [ -e "$file" ] || refuse "The toolkit of $nvcc lacks cuBLAS (${file##*/})."
done
[ -e "$lib/libcudart_static.a" ] || refuse "The toolkit of $nvcc lacks libcudart_static.a."
echo "Using CUDA $version: $nvcc"
