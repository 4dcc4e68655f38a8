#include "confine/bpf.h"

#include "os/fd.h"

#include <string.h>
#include <sys/syscall.h>

enum { RETURN_LENGTH = 2 }; /* instructions */

Program *bpf_program_create(void)
{
    return g_array_new(FALSE, FALSE, sizeof(struct bpf_insn));
}

static void emit(Program *program, int code, int target, int source, int offset, int number)
{
    g_array_append_vals(program, &(struct bpf_insn){code, target, source, (int16_t)offset, number},
                        1);
}

void bpf_load_word(Program *program, int target, int pointer, int offset)
{
    emit(program, BPF_LDX | BPF_MEM | BPF_W, target, pointer, offset, 0);
}

void bpf_compute(Program *program, int operation, int target, int number)
{
    emit(program, BPF_ALU | operation | BPF_K, target, 0, 0, number);
}

void bpf_combine(Program *program, int operation, int target, int source)
{
    emit(program, BPF_ALU | operation | BPF_X, target, source, 0, 0);
}

void bpf_call(Program *program, enum bpf_func_id function)
{
    emit(program, BPF_JMP | BPF_CALL, 0, 0, 0, (int)function);
}

void bpf_return(Program *program, bool allows)
{
    bpf_compute(program, BPF_MOV, BPF_REG_0, allows);
    emit(program, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

void bpf_return_if(Program *program, int comparison, int source, int number, bool allows)
{
    emit(program, BPF_JMP32 | comparison | BPF_K, source, 0, 1, number);
    emit(program, BPF_JMP | BPF_JA, 0, 0, RETURN_LENGTH, 0);
    bpf_return(program, allows);
}

void bpf_return_if_result_in(Program *program, int set, bool allows)
{
    int key = -(int)sizeof(uint64_t); /* on the stack */
    emit(program, BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, key, 0);
    emit(program, BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, set);
    emit(program, 0, 0, 0, 0, 0); /* that instruction's second half */
    emit(program, BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, BPF_REG_10, 0, 0);
    emit(program, BPF_ALU64 | BPF_ADD, BPF_REG_2, 0, 0, key);
    bpf_call(program, BPF_FUNC_map_lookup_elem);
    emit(program, BPF_JMP | BPF_JEQ, BPF_REG_0, 0, RETURN_LENGTH, 0);
    bpf_return(program, allows);
}

/* The kernel wants every byte that a command does not use to be zero, which an initialiser of a
 * union does not promise. */
#define CLEARED(name)                                                                              \
    union bpf_attr name;                                                                           \
    memset(&(name), 0, sizeof(name))

static int bpf(enum bpf_cmd command, union bpf_attr *call)
{
    return (int)syscall(SYS_bpf, command, call, sizeof *call);
}

int bpf_load(const Program *program)
{
    CLEARED(call);
    call.prog_type = BPF_PROG_TYPE_CGROUP_DEVICE;
    call.insn_cnt = program->len;
    call.insns = (uintptr_t)program->data;
    call.license = (uintptr_t) "Apache-2.0";
    return bpf(BPF_PROG_LOAD, &call);
}

bool bpf_attach(int loaded, int cgroup)
{
    CLEARED(call);
    call.target_fd = cgroup;
    call.attach_bpf_fd = loaded;
    call.attach_type = BPF_CGROUP_DEVICE;
    call.attach_flags = BPF_F_ALLOW_MULTI;
    return loaded >= 0 && bpf(BPF_PROG_ATTACH, &call) == 0;
}

int bpf_link(const Program *program, int cgroup)
{
    auto_fd loaded = bpf_load(program);
    CLEARED(call);
    call.link_create.prog_fd = loaded;
    call.link_create.target_fd = cgroup;
    call.link_create.attach_type = BPF_CGROUP_DEVICE;
    return loaded < 0 ? -1 : bpf(BPF_LINK_CREATE, &call);
}

int bpf_create_set(unsigned capacity)
{
    CLEARED(call);
    call.map_type = BPF_MAP_TYPE_HASH;
    call.key_size = call.value_size = sizeof(uint64_t);
    call.max_entries = capacity;
    call.map_flags = BPF_F_NO_PREALLOC;
    return bpf(BPF_MAP_CREATE, &call);
}

void bpf_set_member(int set, uint64_t member, bool is_member)
{
    CLEARED(call);
    call.map_fd = set;
    call.key = (uintptr_t)&member;
    call.value = is_member ? call.key : 0;
    bpf(is_member ? BPF_MAP_UPDATE_ELEM : BPF_MAP_DELETE_ELEM, &call);
}
