"""Tune gcc's on/off flags as is usual: with Optuna, from -O3, by the median of three runs.

tuner.py tpe|random SECONDS SEED BUILD RUN

BUILD is a shell command that builds with the flags in $TUNED, and RUN one that runs the program.
It prints the best trial as JSON: its flags, the ratio that it claims, and the count of candidates.
"""

import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import time

import optuna

# These change results or the ABI, harden, or need a profile or a library.
LEFT_OUT = (
    "math", "cx-", "short-", "pack-struct", "data-races", "precision", "exceptions", "patching", "trapv", "wrapv",
    "signed-zeros", "signaling", "unwind", "harden", "stack-", "probabilities", "profile", "var-tracking",
    "graphite", "loop-nest", "opt-info", "optimization-record",
)


def switches():
    """Give each flag's name, and whether -O3 has it on."""
    listing = subprocess.check_output(["gcc", "-O3", "-Q", "--help=optimizers"], text=True)
    states = re.findall(r"-f([a-z0-9-]+)\s+\[(en|dis)abled\]", listing)
    return {name: state == "en" for name, state in states if not any(part in name for part in LEFT_OUT)}


def flags_of(choice, usual):
    changed = [("-f" if on else "-fno-") + name for name, on in choice.items() if on != usual[name]]
    return " ".join(["-O3"] + changed)


def try_flags(flags, build, run, timeout):
    """Give the median seconds and the output, or None if the build or the program fails."""
    if subprocess.run(build, shell=True, env={**os.environ, "TUNED": flags}, capture_output=True).returncode != 0:
        return None
    pinned = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))] + shlex.split(run)
    seconds = []
    for _ in range(3):
        began = time.monotonic()
        try:
            output = subprocess.run(pinned, capture_output=True, timeout=timeout, check=True).stdout
        except subprocess.SubprocessError:
            return None
        seconds.append(time.monotonic() - began)
    return statistics.median(seconds), output


def main(method, seconds, seed, build, run):
    deadline = time.monotonic() + float(seconds)
    usual = switches()
    plain_seconds, plain_output = try_flags("-O3", build, run, None)

    def ratio(trial):
        choice = {name: trial.suggest_categorical(name, [False, True]) for name in usual}
        outcome = try_flags(flags_of(choice, usual), build, run, 1 + 10 * plain_seconds)
        if outcome is None or outcome[1] != plain_output:
            return 10
        return outcome[0] / plain_seconds

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = {"tpe": optuna.samplers.TPESampler, "random": optuna.samplers.RandomSampler}[method]
    study = optuna.create_study(sampler=sampler(seed=int(seed)))
    study.enqueue_trial(usual)
    study.optimize(ratio, timeout=deadline - time.monotonic())
    print(json.dumps({"flags": flags_of(study.best_params, usual), "ratio": study.best_value, "candidates": len(study.trials)}))


main(*sys.argv[1:])
