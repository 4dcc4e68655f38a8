#include "protocol/steps.h"

const Field hello_fields[] = {FIELD(Hello, monitor), FIELD(Hello, variables), {0}};

#define F(member) FIELD(StepRequest, member)
const Field step_request_fields[] = {
    F(name), F(tasks), F(cpus), F(gpus), F(is_exact), F(overlaps), F(is_interactive), {0},
};

const Field step_grant_fields[] = {FIELD(StepGrant, number), FIELD(StepGrant, gpus), {0}};
const Field stopping_fields[] = {FIELD(Stopping, stop), FIELD(Stopping, note), {0}};
const Field release_fields[] = {
    FIELD(Release, exit_code), FIELD(Release, exit_signal), FIELD(Release, is_cancelled), {0}};
