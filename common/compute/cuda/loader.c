#include "common/compute/cuda/loader.h"

#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/base/host.h"
#include "common/compute/cuda/backend.h"

enum { PCI_VENDOR_NVIDIA = 0x10de, PCI_CLASS_DISPLAY = 0x03 };

// Returns 0 if there is no such attribute.
static unsigned long pci_attribute(const char *device, const char *name) {
    char line[32];
    FILE *file = fopen(path_join(device, name).text, "re");
    if (!file) return 0;
    bool has_line = fgets(line, sizeof line, file) != NULL;
    (void)fclose(file);
    return has_line ? strtoul(line, NULL, 16) : 0;
}

static bool card_on_bus(const char *bus) {
    DIR *devices = opendir(bus);
    if (!devices) return false;
    bool found = false;
    for (const struct dirent *entry; !found && (entry = readdir(devices));) {
        Path device = path_join(bus, entry->d_name);
        found = pci_attribute(device.text, "vendor") == PCI_VENDOR_NVIDIA &&
                pci_attribute(device.text, "class") >> 16 == PCI_CLASS_DISPLAY;
    }
    (void)closedir(devices);
    return found;
}

// A sandbox may hide the bus and show only the driver's node. WSL has neither.
bool cuda_card_present_under(const char *root) {
    return file_exists(path_join(root, "dev/nvidiactl").text) ||
           file_exists(path_join(root, "usr/lib/wsl/lib/nvidia-smi").text) ||
           card_on_bus(path_join(root, "sys/bus/pci/devices").text);
}

bool cuda_card_present(void) { return cuda_card_present_under("/"); }

static void explain_no_backend(Error *err) {
    error_set(err, EXIT_FAILED, "this build has no CUDA back end%s; `make gpu` builds one",
              cuda_card_present() ? ", although this machine has an NVIDIA card" : "");
}

static void explain_not_loaded(const char *reason, Error *err) {
    if (strstr(reason, "libcublas"))
        error_set(err, EXIT_FAILED,
                  "the cuBLAS library is missing (%s); install it (with pip, as rondo-rl[gpu]), or "
                  "add its directory to LD_LIBRARY_PATH",
                  reason);
    else
        error_set(err, EXIT_FAILED, "cannot load the CUDA back end: %s", reason);
}

Device *cuda_open_library(const char *path, const CudaOptions *options, Error *err) {
    if (!file_exists(path)) {
        explain_no_backend(err);
        return NULL;
    }
    // It is never unloaded, since the CUDA runtime keeps threads and exit handlers.
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        explain_not_loaded(dlerror(), err);
        return NULL;
    }
    const CudaBackend *backend = dlsym(library, CUDA_BACKEND_SYMBOL);
    if (backend && backend->version == CUDA_BACKEND_VERSION &&
        backend->device_size == sizeof(Device))
        return backend->open(options, err);
    error_set(err, EXIT_FAILED, "%s is from another version of Rondo; `make gpu` rebuilds it",
              path);
    return NULL;
}

Device *cuda_open(const CudaOptions *options, Error *err) {
    Path here = path_parent(host_program().text);
    Path installed = path_join(here.text, "librondo_cuda.so");
    Path built = path_join(path_parent(here.text).text, "lib/rondo/librondo_cuda.so");
    return cuda_open_library(file_exists(installed.text) ? installed.text : built.text, options,
                             err);
}
