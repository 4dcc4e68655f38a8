/* version.h - Fatia's version, and that of the Slurm whose commands it matches. */
#pragma once

#define FATIA_VERSION "0.1.0"
#define SLURM_VERSION "22.05.8"
