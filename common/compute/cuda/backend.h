// All that librondo_cuda.so exports: one table, under the name CUDA_BACKEND_SYMBOL.
//
// All that it imports from the runtime, which is also what tests/cuda emulates:
//   cards    cudaDriverGetVersion, cudaGetDeviceCount, cudaGetDeviceProperties, cudaSetDevice
//   errors   cudaGetLastError, cudaGetErrorName, cudaGetErrorString
//   memory   cudaMemGetInfo, cudaMalloc, cudaFree, cudaHostAlloc, cudaFreeHost, cudaMemsetAsync,
//            cudaMemcpyAsync (never with pageable memory)
//   streams  cudaStreamCreateWithFlags, cudaStreamDestroy, cudaStreamSynchronize,
//            cudaStreamWaitEvent
//   events   cudaEventCreateWithFlags, cudaEventDestroy, cudaEventRecord, cudaEventQuery,
//            cudaEventSynchronize, cudaEventElapsedTime
//   graphs   cudaStreamBeginCapture, cudaStreamEndCapture, cudaGraphInstantiateWithFlags,
//            cudaGraphLaunch, cudaGraphDestroy, cudaGraphExecDestroy
//   kernels  cudaLaunchKernel; static __shared__ arrays, __syncthreads, shuffles and mma.cuh
// And from cuBLAS: cublasCreate, cublasDestroy, cublasSetStream, cublasSetWorkspace,
// cublasSetMathMode, cublasSgemm, cublasSgemmStridedBatched, cublasGetStatusName,
// cublasGetProperty.
#pragma once

#include "common/compute/cuda/loader.h"

#define CUDA_BACKEND_SYMBOL "rondo_cuda_backend"

// Raise it when anything in device.h or loader.h changes its layout or its meaning.
enum { CUDA_BACKEND_VERSION = 6 };

typedef struct {
    int version;
    size_t device_size; // catches a new operation for which nobody raised the version
    Device *(*open)(const CudaOptions *options, Error *err);
} CudaBackend;
