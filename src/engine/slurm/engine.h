/* engine.h - the engine that follows a Slurm. It decides when to poll. */
#pragma once

#include "engine/engine.h"

Engine *mirror_create(const EngineSetup *setup);
