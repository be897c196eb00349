// Finds out whether a card can be used, and if not, what its owner should do about it.
#include "common/compute/cuda/card.cuh"

// What each toolkit needs. cuda.mk compiles for the same oldest card.
enum {
    TOOLKIT = CUDART_VERSION / 1000,
    OLDEST_DRIVER = TOOLKIT >= 13 ? 580 : 525,
    OLDEST_CAPABILITY = TOOLKIT >= 13 ? 75 : 60,
};
static_assert(TOOLKIT >= 12, "Rondo needs CUDA 12 or later");

static bool refused(cudaError_t status, Error *err) {
    return failure(err, "the NVIDIA driver does not work: %s (%s); see what nvidia-smi says",
                   cudaGetErrorString(status), cudaGetErrorName(status));
}

static bool count_cards(int *count, Error *err) {
    int driver = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess) driver = 0;
    cudaError_t status = cudaGetDeviceCount(count);
    (void)cudaGetLastError();

    // The runtime calls a missing driver insufficient too. The toolkit's stub is no driver either.
    bool insufficient = status == cudaErrorInsufficientDriver;
    if ((insufficient && driver == 0) || status == cudaErrorStubLibrary)
        return failure(err, "no NVIDIA driver is installed; CUDA %d needs version %d or later",
                       TOOLKIT, OLDEST_DRIVER);
    if (insufficient)
        return failure(err,
                       "the NVIDIA driver is too old: it serves CUDA %d.%d, and this build uses "
                       "CUDA %d; install version %d or later%s",
                       driver / 1000, driver % 1000 / 10, TOOLKIT, OLDEST_DRIVER,
                       driver / 1000 == 12 && TOOLKIT > 12 ? ", or build with CUDA 12" : "");
    if (status == cudaErrorNoDevice || (status == cudaSuccess && *count == 0))
        return failure(err, "the NVIDIA driver finds no card; see nvidia-smi and "
                            "CUDA_VISIBLE_DEVICES");
    return status == cudaSuccess || refused(status, err);
}

bool survey_card(cudaDeviceProp *properties, int index, Error *err) {
    int count = 0;
    if (!count_cards(&count, err)) return false;
    if (index < 0 || index >= count)
        return bad_input(err, "there is no card cuda:%d; this machine has %d, counted from cuda:0",
                         index, count);
    cudaError_t status = cudaGetDeviceProperties(properties, index);
    if (status != cudaSuccess) return refused(status, err);

    int capability = properties->major * 10 + properties->minor;
    if (capability >= OLDEST_CAPABILITY) return true;
    return failure(err,
                   "cuda:%d (%s) is too old for this build: it has compute capability %d.%d, and "
                   "%d.%d is needed%s",
                   index, properties->name, properties->major, properties->minor,
                   OLDEST_CAPABILITY / 10, OLDEST_CAPABILITY % 10,
                   capability >= 60 ? "; build with CUDA 12" : "");
}
