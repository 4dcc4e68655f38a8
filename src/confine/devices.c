#include "confine/devices.h"

#include "base/error.h"
#include "base/idset.h"
#include "confine/bpf.h"
#include "confine/cgroup.h"
#include "os/fd.h"

#include <fcntl.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum { NVIDIA_MAJOR = 195, MINOR_BITS = 20, MAX_EXEMPTIONS = 16384 };
enum { RESULT = BPF_REG_0, FIRST = BPF_REG_1, SECOND = BPF_REG_2, DEVICE = BPF_REG_6 };

/* Returns a GPU's device number, in the form of DEVICE. The driver may make its file later. */
static int number_of(const Devices *devices, unsigned gpu)
{
    dev_t device = devices->numbers[gpu] ? devices->numbers[gpu] : makedev(NVIDIA_MAJOR, gpu);
    return (int)(major(device) << MINOR_BITS | minor(device));
}

static Program *begin_program(void)
{
    Program *program = bpf_program_create();
    bpf_load_word(program, SECOND, FIRST, offsetof(struct bpf_cgroup_dev_ctx, access_type));
    bpf_compute(program, BPF_AND, SECOND, UINT16_MAX);
    bpf_return_if(program, BPF_JNE, SECOND, BPF_DEVCG_DEV_CHAR, true);
    bpf_load_word(program, DEVICE, FIRST, offsetof(struct bpf_cgroup_dev_ctx, major));
    bpf_load_word(program, SECOND, FIRST, offsetof(struct bpf_cgroup_dev_ctx, minor));
    bpf_compute(program, BPF_LSH, DEVICE, MINOR_BITS);
    bpf_combine(program, BPF_OR, DEVICE, SECOND);
    return program;
}

static int open_cgroup(const char *cgroup)
{
    return open(cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static int load_filter(const Devices *devices, const char *gpus)
{
    g_autoptr(Program) program = begin_program();
    for (unsigned gpu = 0; gpu < GPU_MINORS; gpu++)
        if (idset_contains(gpus, gpu))
            bpf_return_if(program, BPF_JEQ, DEVICE, number_of(devices, gpu), true);
    for (unsigned gpu = 0; gpu < GPU_MINORS; gpu++)
        if (devices->numbers[gpu])
            bpf_return_if(program, BPF_JEQ, DEVICE, number_of(devices, gpu), false);
    bpf_compute(program, BPF_SUB, DEVICE, NVIDIA_MAJOR << MINOR_BITS);
    bpf_return_if(program, BPF_JLT, DEVICE, GPU_MINORS, false);
    bpf_return(program, true);
    return bpf_load(program);
}

char *devices_find(Devices *devices)
{
    const char *folder = g_getenv("FATIA_TEST_DEVICES");
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(unsigned));
    *devices = (Devices){.exemptions = bpf_create_set(MAX_EXEMPTIONS), .fence = -1};
    for (unsigned gpu = 0; gpu < GPU_MINORS; gpu++) {
        g_autofree char *path = g_strdup_printf("%s/nvidia%u", folder ? folder : "/dev", gpu);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISCHR(status.st_mode)) {
            devices->numbers[gpu] = status.st_rdev;
            g_array_append_val(found, gpu);
        }
    }
    devices->no_gpus = load_filter(devices, NULL);
    return idset_format(found);
}

bool devices_filter(const Devices *devices, const char *cgroup, const char *gpus, GError **error)
{
    bool is_loaded = (!gpus || !*gpus) && devices->no_gpus >= 0;
    auto_fd filter = is_loaded ? dup(devices->no_gpus) : load_filter(devices, gpus);
    auto_fd target = open_cgroup(cgroup);
    return bpf_attach(filter, target) || fail_errno(error, "the kernel refused the device filter");
}

static Program *write_fence(const Devices *devices, const char *gpus, const GArray *exempt)
{
    Program *program = begin_program();
    bpf_call(program, BPF_FUNC_get_current_uid_gid);
    for (guint i = 0; i < exempt->len; i++)
        bpf_return_if(program, BPF_JEQ, RESULT, (int)g_array_index(exempt, uid_t, i), true);
    bpf_call(program, BPF_FUNC_get_current_cgroup_id);
    bpf_return_if_result_in(program, devices->exemptions, true);
    for (unsigned gpu = 0; gpu < GPU_MINORS; gpu++)
        if (idset_contains(gpus, gpu))
            bpf_return_if(program, BPF_JEQ, DEVICE, number_of(devices, gpu), false);
    bpf_return(program, true);
    return program;
}

bool devices_fence(Devices *devices, const char *gpus, const GArray *exempt, GError **error)
{
    if (!gpus) {
        fd_close(&devices->fence);
        return true;
    }
    g_autoptr(Program) program = write_fence(devices, gpus, exempt);
    auto_fd root = open_cgroup(cgroup_mount());
    int fence = bpf_link(program, root);
    fd_close(&devices->fence); /* The old fence was in force until now. */
    devices->fence = fence;
    return fence >= 0 || fail_errno(error, "the kernel refused the fence");
}

void devices_set_exemption(const Devices *devices, const char *cgroup, bool is_exempt)
{
    struct stat status; /* a cgroup's id is its inode number */
    if (devices->exemptions >= 0 && stat(cgroup, &status) == 0)
        bpf_set_member(devices->exemptions, status.st_ino, is_exempt);
}
