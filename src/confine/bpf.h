/* bpf.h - just enough of an assembler for cgroup device programs, which need no libbpf.
 *
 * Arithmetic and comparisons are on 32 bits. Each function that can fail sets errno. */
#pragma once

#include <glib.h>
#include <linux/bpf.h>
#include <stdbool.h>
#include <stdint.h>

typedef GArray Program; /* of struct bpf_insn */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Program, g_array_unref)

Program *bpf_program_create(void);

void bpf_load_word(Program *program, int target, int pointer, int offset);
void bpf_compute(Program *program, int operation, int target, int number);
void bpf_combine(Program *program, int operation, int target, int source);
void bpf_call(Program *program, enum bpf_func_id function);

void bpf_return(Program *program, bool allows);
void bpf_return_if(Program *program, int comparison, int source, int number, bool allows);

/* Makes the program return if all 64 bits of the last call's result are a member of `set`. */
void bpf_return_if_result_in(Program *program, int set, bool allows);

/* Loads a program into the kernel. Returns its descriptor, or -1. */
int bpf_load(const Program *program);

/* Attaches a loaded program for as long as the cgroup exists. */
bool bpf_attach(int loaded, int cgroup);

/* Attaches a program for as long as the returned descriptor is open. Returns -1 on failure. */
int bpf_link(const Program *program, int cgroup);

/* Creates a set of 64-bit numbers. Returns its descriptor, or -1. */
int bpf_create_set(unsigned capacity);
void bpf_set_member(int set, uint64_t member, bool is_member);
